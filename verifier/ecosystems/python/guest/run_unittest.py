"""Run a project's own entry point for its tests, in this process and under the probe of the run kind `unittest`."""

import os
import runpy
import sys
import traceback
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from . import tracer
from .channel import Channel
from .unittest_probe import UnittestProbe


def main() -> int:
    """Run the entry point, and return the probe's status. The entry point's own proves nothing."""
    tracer.pause()
    channel = Channel(sys.argv[1])
    probe = UnittestProbe(channel)
    ending: BaseException | None = None
    try:
        _run_entry_point(channel.request)
    except SystemExit as exit_request:
        ending = exit_request
        if isinstance(exit_request.code, str):
            print(exit_request.code, file=sys.stderr)
    except BaseException as error:
        ending = error
        traceback.print_exc()
    return probe.finish(ending)


def _run_entry_point(request: "dict[str, Any]") -> None:
    """Do what `python SCRIPT ARGUMENTS` or `python -m unittest ARGUMENTS` does."""
    if request["script"] is None:
        sys.argv = ["unittest", *request["arguments"]]
        sys.path.insert(0, os.getcwd())
        runpy.run_module("unittest", run_name="__main__", alter_sys=True)
        return
    script = os.path.join(request["work"], request["script"])
    sys.argv = [script, *request["arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    # Unlike runpy, the loader compiles leniently, which matters when the script holds tests of its own.
    loader = SourceFileLoader("__main__", script)
    module = ModuleType("__main__")
    module.__file__ = script
    module.__loader__ = loader
    sys.modules["__main__"] = module
    loader.exec_module(module)


if __name__ == "__main__":
    sys.exit(main())
