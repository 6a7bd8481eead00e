"""Whether a fix needs a build of its own, which the SWE-bench harness never makes."""

import re
from collections.abc import Iterable

from exhibit_format.git import paths
from exhibit_format.git.trees import Files, changed_paths

_VERSION_FILE = re.compile(r"(\w*_)?(version|about)(_\w*)?(\.pyi?|\.txt)?", re.IGNORECASE)
_NEVER_COMPILED = re.compile(r"(?!(setup|build|hatch_build)\.py$|CMakeLists\.txt$).*\.(pyi?|md|rst|txt)|[A-Z]+")
_METADATA_FILE = re.compile(r"(?P<project>.*?[^/-]+)(?:-[^/]*)?\.(?:dist|egg)-info/(?P<name>.*)")


def builds_differ(buggy: Files, fixed: Files, changed: Iterable[str]) -> bool:
    """Return whether what the buggy state's build made may be unfit for the fixed code, which `changed` these paths."""
    differing = changed_paths(_comparable(buggy), _comparable(fixed))
    # A compiler's output can differ from build to build, so it counts only if the fix touches a possible input.
    if all(_NEVER_COMPILED.fullmatch(paths.name(path)) for path in changed):
        return any(not path.endswith(".so") for path in differing)
    return bool(differing)


def _comparable(build: Files) -> Files:
    """Return a build without what differs between any two commits: the version, and the metadata that repeats it."""
    kept = {}
    for path, entry in build.items():
        metadata = _METADATA_FILE.fullmatch(path)
        if metadata:
            name = metadata["name"]
            if name == "entry_points.txt" or name.startswith("scripts/"):
                kept[f"{metadata['project']}.dist-info/{name}"] = entry
        elif not _VERSION_FILE.fullmatch(paths.name(path)):
            kept[path] = entry
    return kept
