"""Start one of exf's probes inside Pyodide, as a job's virtual environment would start it on Linux."""

import base64
import json
import os
import runpy
import site
import sys
import traceback
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import event_loop, needs, sqlite3_names, ssl_names

if TYPE_CHECKING:
    from verifier.ecosystems import file_meaning
else:
    from . import file_meaning  # the page has a copy of that module in this package

_REQUEST = "/exf/request.json"
_TRACE_PLAN = "/exf/job/trace.json"


def main() -> int:
    """Run the module that the request names, and return the status with which a process would have ended."""
    channel = _import_channel().Channel(_REQUEST)
    request = channel.request
    # The probes look for Linux's ceilings by starting a thread, which never works here. The page sees its own ceilings.
    import_module("_exf.ceilings").CeilingWatch.ceiling_behind = lambda *_: None
    event_loop.install()
    sys.modules.update(ssl=ssl_names, sqlite3=sqlite3_names)
    needs.watch(channel.send, request["native_modules"])
    if request["module"] == "traced_run":
        _report_meaning(channel)

    os.chdir(request["start_in"])
    sys.argv = ["main.py", _REQUEST]
    sys.path[:] = [folder for folder in sys.path if folder] + request["import_paths"]
    if request["startup"]:
        import_module(f"_exf.{request['startup']}").start(_REQUEST)
    site.addsitedir(request["site_packages"])
    streams = (sys.stdout, sys.stderr)
    status = _run(request["module"])
    for stream in streams:
        if not stream.closed:
            stream.flush()
    if request["lists_imports"]:
        channel.send("imported", ids=_imported_files())
    return status


def _import_channel() -> Any:
    """Import the probes' channel, which wants `fcntl` only to move a descriptor. Pyodide has no such module."""
    stand_in: Any = SimpleNamespace(F_DUPFD_CLOEXEC=None, fcntl=lambda descriptor, _, new: os.dup2(descriptor, new))
    sys.modules["fcntl"] = stand_in
    try:
        return import_module("_exf.channel")
    finally:
        del sys.modules["fcntl"]


def _run(module: str) -> int:
    try:
        runpy.run_module(f"_exf.{module}", run_name="__main__")
    except SystemExit as exit_request:
        code = exit_request.code or 0
        return code if isinstance(code, int) else 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _report_meaning(channel: Any) -> None:
    """Say of each changed file that is not Python what kind it is, and whether it differs in meaning."""
    with open(_TRACE_PLAN, encoding="utf-8") as file:
        plan = json.load(file)
    for path, (own_text, other_text) in plan["other_files"].items():
        own = base64.b64decode(own_text)
        differs = other_text is None or file_meaning.differs_in_meaning(path, own, base64.b64decode(other_text))
        is_code = file_meaning.is_code(path, own)
        channel.send("meaning", path=path, differs=differs, is_code=is_code, is_prose=file_meaning.is_prose(path, own))


def _imported_files() -> list[str]:
    """Return the files of the modules that are loaded, which are worth compiling for later runs."""
    files = []
    for module in list(sys.modules.values()):
        # This goes around `__getattribute__`, by which a lazy module would load itself.
        if issubclass(type(module), type(sys)):
            path = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(path, str):
                files.append(path)
    return files
