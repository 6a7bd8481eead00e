"""Put the probe into Go's package `testing`, by an overlay that leaves the toolchain's files as they are."""

import json
import re
from pathlib import Path

# By file: a pattern for the start of a function's body, and the statement to put there. No line changes its number.
_HOOKS = {
    "testing.go": {
        r"func \(m \*M\) Run\(\) \(code int\) \{": "defer exfRun(m)()",
        r"runExamples\(m\.deps\.MatchString, m\.examples\)": "; exfEnd()",
        r"func tRunner\(t \*T, fn func\(t \*T\)\) \{": "exfStart(&t.common, false)",
        r"func \(t \*T\) report\(\) \{": "exfFinish(&t.common, false)",
        r"func \(t \*T\) Parallel\(\) \{": "defer exfPause(&t.common)()",
        r"func \(c \*common\) log\(s string\) \{": "exfLog(c, s)",
        r"func \(c \*common\) Fail\(\) \{": "exfFail(c)",
        r"doPanic := func\(err any\) \{": "exfPanic(&t.common, err)",
    },
    "fuzz.go": {
        r"func fRunner\(f \*F, fn func\(\*F\)\) \{": "exfStart(&f.common, true)",
        r"func \(f \*F\) report\(\) \{": "exfFinish(&f.common, true)",
        r"doPanic := func\(err any\) \{": "exfPanic(&f.common, err)",
    },
    "run_example.go": {r"func runExample\(eg InternalExample\) \(ok bool\) \{": "exfStartExample(eg.Name)"},
    "example.go": {
        r"func \(eg \*InternalExample\) processRunResult\(.*\) \(passed bool\) \{": (
            "defer exfFinishExample(eg, stdout, finished, recovered, &passed)"
        )
    },
    "match.go": {
        r"func \(m \*matcher\) fullName\(.*\) \(name string, ok, partial bool\) \{": (
            "defer func() { ok = ok && !exf.leftOut[name] }()"
        )
    },
}


class UnknownTestingPackage(Exception):
    """A toolchain's package `testing` lacks a place for one of the hooks."""


def hooked_files(goroot: Path) -> dict[str, str]:
    """Return the files of the package `testing` that call the probe, by name."""
    files = {}
    for name, hooks in _HOOKS.items():
        path = goroot / "src" / "testing" / name
        source = path.read_text(encoding="utf-8") if path.is_file() else ""
        for pattern, statement in hooks.items():
            source, count = re.subn(pattern, rf"\g<0> {statement};", source)
            if count != 1:
                raise UnknownTestingPackage(name)
        files[name] = source
    return files


def write_overlay(goroot: Path, folder: Path) -> Path:
    """Write the probe and the hooked files into a folder, and return the file for `go build -overlay`."""
    files = hooked_files(goroot)
    files["exf_probe.go"] = Path(__file__).with_name("probe.go").read_text(encoding="utf-8")
    folder.mkdir(exist_ok=True)
    for name, source in files.items():
        (folder / name).write_text(source, encoding="utf-8")
    replacements = {str(goroot / "src" / "testing" / name): str(folder / name) for name in files}
    overlay = folder / "overlay.json"
    overlay.write_text(json.dumps({"Replace": replacements}))
    return overlay
