"""Runs inside an instance's image, on the exhibit's own Python: standard library only, Python 3.6 and later.

Outcomes come from exf's probe, not from pytest's log, and only they are printed where the harness looks for results.
"""

import base64
import json
import os
import runpy
import shutil
import stat
import subprocess
import sys
import tempfile
import zlib
from typing import Any

_TOOLS = "/exf"
_WORK = "/testbed"
_HOME = "/home/user"
_USER_ID = 1000
_RESULTS = f"{_TOOLS}/results.json"
_MARKER = b">>>>>"  # begins each line by which the harness divides a log
_FAULTS = ("uncaught", "returned_false", "never_awaited")  # events of `pytest/2` that keep a test from passing


def setup() -> None:
    """Make the folders and the virtual environment, while the image is being built."""
    with open(f"{_TOOLS}/plan.json") as file:
        plan = json.load(file)
    for folder in ("/tmp", "/root", _HOME, f"{_TOOLS}/packages"):
        os.makedirs(folder, exist_ok=True)
    os.chmod("/tmp", 0o1777)
    for name, folder in plan["package_folders"].items():
        link = f"{_TOOLS}/packages/{name.replace('.', '/')}"
        os.makedirs(os.path.dirname(link), exist_ok=True)
        os.symlink(folder, link)
    runpy.run_path(f"{_TOOLS}/guest/virtualenv.py")["create"](plan)


def run() -> None:
    """Run the tests that the request on standard input names, and save their statuses."""
    _remove(_RESULTS)
    request = json.loads(zlib.decompress(base64.b64decode(sys.stdin.read())))
    if request["format"] not in (1, 2):
        sys.exit("this image was made by an older exf than the dataset; make it again")
    os.chdir(_WORK)
    _restore_test_files(request)
    for top in (_WORK, _HOME):
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != ".git"]
            for name in (".", *names):
                os.lchown(os.path.join(folder, name), _USER_ID, _USER_ID)
    with open(f"{_TOOLS}/passing.json") as file:
        passing = json.load(file)
    results = {}
    for session in request["sessions"]:
        results.update(statuses(session["select"], _run_session(request, session), passing))
    with open(_RESULTS, "w") as file:
        json.dump(results, file)


def report() -> None:
    """Print the saved statuses as the harness's log parser reads them, and exit with 1 if a test failed."""
    with open(_RESULTS) as file:
        results = json.load(file)
    for test, status in results.items():
        line = f"{status} {' '.join(test.splitlines()[:1])}\n"
        sys.stdout.buffer.write(line.encode().replace(_MARKER, b""))
    sys.exit(any(status in ("FAILED", "ERROR") for status in results.values()))


def pytest() -> None:
    """Become the ordinary user, and run pytest with exf's probe."""
    os.setgroups([])
    os.setgid(_USER_ID)
    os.setuid(_USER_ID)  # as when it was packed: root would pass every check of permissions
    del sys.argv[1]
    sys.path[:] = [folder for folder in sys.path if folder != _TOOLS]
    runpy.run_module("_exf.run_pytest", run_name="__main__")


def _copy_over(source: str, target: str) -> None:
    """Copy a folder's files and links into another, which may exist. Before 3.8, `shutil.copytree` cannot."""
    os.makedirs(target, exist_ok=True)
    for entry in os.scandir(source):
        if entry.is_dir(follow_symlinks=False):
            _copy_over(entry.path, f"{target}/{entry.name}")
        else:
            shutil.copy2(entry.path, f"{target}/{entry.name}", follow_symlinks=False)


def _restore_test_files(request: "dict[str, Any]") -> None:
    """Make the test files those of the exhibit's sides, by the lists that the host derived from them."""
    for folder, _, names in os.walk("."):
        path = os.path.normpath(os.path.join(folder, "conftest.py"))
        if "conftest.py" in names and path not in request["conftests"]:
            os.unlink(path)
    for path in request["reset"]:
        _remove(path)
    _copy_over(f"{_TOOLS}/base-tests", _WORK)
    for path in request["remove"]:
        _remove(path)
    for path, (mode, content) in request["write"].items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if stat.S_ISLNK(mode):
            os.symlink(base64.b64decode(content), os.fsencode(path))
            continue
        with open(path, "xb") as file:
            file.write(base64.b64decode(content))
        os.chmod(path, stat.S_IMODE(mode))


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _run_session(request: "dict[str, Any]", session: "dict[str, Any]") -> "list[dict[str, Any]]":
    """Run pytest once, print its log so that no line of it reads as a result, and return the probe's events."""
    scratch = tempfile.mkdtemp(dir=_TOOLS)
    places = {"work": _WORK, "outputs": scratch, "events": f"{scratch}/events", "packages": f"{_TOOLS}/packages"}
    with open(f"{scratch}/request.json", "w") as file:
        json.dump({**request["pytest"], **session, **places, "exact": True, "seed": 1, "trace": False}, file)
    open(places["events"], "x").close()
    for path in (scratch, places["events"]):
        os.chown(path, _USER_ID, _USER_ID)
    variables = {"HOME": _HOME, "TMPDIR": "/tmp", "USER": "user", "LOGNAME": "user", "LANG": "C.UTF-8", "TZ": "UTC"}
    variables.update(PATH=os.environ["PATH"], VIRTUAL_ENV=f"{_TOOLS}/venv")
    with open(f"{scratch}/log", "w+b") as log:
        subprocess.run(
            [sys.executable, __file__, "pytest", f"{scratch}/request.json"],
            cwd=os.path.join(_WORK, request["pytest"]["directory"]),
            env={**variables, **request["env"], "PYTHONHASHSEED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(0)
        sys.stdout.buffer.writelines(b"| %s |\n" % line.rstrip().replace(_MARKER, b"") for line in log)
    with open(places["events"], "rb") as events:
        return [json.loads(line) for line in events if line.endswith(b"\n")]


def statuses(tests: "list[str]", events: "list[dict[str, Any]]", passing: "list[dict[str, str]]") -> "dict[str, str]":
    """Return the harness's status for each test. `passing` has the phase outcomes that exf's judge calls a pass."""
    outcomes: dict[str, dict[str, str]] = {test: {} for test in tests}
    for event in events:
        phases = outcomes.get(event.get("id", ""), {})
        if event["event"] == "phase":
            phases[event["phase"]] = "failed" if event.get("raised") else event["outcome"]
        elif event["event"] in _FAULTS or (event["event"] == "subtest" and event.get("raised")):
            phases["fault"] = "failed"  # no passing combination has this key
    # The probe of `pytest/2` loads a file that imports a missing name, which plain pytest would not.
    unloadable = {event["id"] for event in events if event["event"] == "missing_import"}
    shared_file_is_unloadable = bool(unloadable - {test.partition("::")[0] for test in tests})
    for test, phases in outcomes.items():
        if shared_file_is_unloadable or test.partition("::")[0] in unloadable:
            phases["fault"] = "failed"
    return {test: _status(phases, passing) for test, phases in outcomes.items()}


def _status(phases: "dict[str, str]", passing: "list[dict[str, str]]") -> str:
    if phases in passing:
        return "PASSED"
    if set(phases.values()) == {"passed", "skipped"}:
        return "SKIPPED"
    return "FAILED" if "call" in phases else "ERROR"


if __name__ == "__main__":
    {"setup": setup, "run": run, "report": report, "pytest": pytest}[sys.argv[1]]()
