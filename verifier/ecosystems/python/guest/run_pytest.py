"""Run pytest with the probe. The command line is built here, from structured fields."""

import gc
import os
import sys
import traceback
from functools import partial
from typing import Any

from . import failures, sessions, tracer
from .channel import Channel

_USAGE_ERROR = 4


def arguments(request: "dict[str, Any]") -> "list[str]":
    """Return pytest's options, without the files to run."""

    def absolute(path: str) -> str:
        return os.path.normpath(os.path.join(request["work"], path))

    if request["config"]:
        config = absolute(request["config"])
        root = os.path.dirname(config)
    else:
        # Naming an empty file keeps pytest from finding one that only one side has.
        config = os.path.join(request["outputs"], "pytest.ini")
        root = absolute(request["directory"])
        with open(config, "w") as file:
            file.write("[pytest]\n")
    return ["-c", config, f"--rootdir={root}", f"--confcutdir={root}", "--color=no", *request["args"]]


def _probe_for(channel: Channel) -> object:
    """Return the plugin of the run's kind. The probes import pytest, which the environment may lack."""
    if channel.request.get("record_version") == 2:
        from .probe2 import Probe2

        return Probe2(channel, tracer.resume)
    from .probe import Probe

    return Probe(channel, tracer.resume)


def _run_session(channel: Channel, files: "list[str]") -> int:
    """Run pytest on some of the files, and return its status. A process can do this only once."""
    request = channel.request
    request["files"] = files
    argv = [*arguments(request), *(os.path.join(request["work"], path) for path in files)]
    sys.argv = ["pytest", *argv]
    try:
        import pytest

        probe = _probe_for(channel)
        if sys.version_info >= (3, 7):
            gc.freeze()  # pytest's own modules live to the end, yet every full collection would walk them again
        return int(pytest.main(argv, plugins=[probe]))
    except Exception as error:
        traceback.print_exc()
        channel.send("collection", id="", outcome="failed", raised=failures.describe(error, channel))
        return _USAGE_ERROR


def main() -> int:
    tracer.pause()
    channel = Channel(sys.argv[1])
    pid = os.getpid()
    *earlier_groups, last_group = channel.request.get("file_groups") or [channel.request["files"]]
    statuses = [sessions.run_in_child(partial(_run_session, channel, files)) for files in earlier_groups]
    statuses.append(_run_session(channel, last_group))
    status = sessions.combined_status(statuses)
    if os.getpid() == pid:  # a test may have forked
        channel.send("end", status=status)
    return status


if __name__ == "__main__":
    sys.exit(main())
