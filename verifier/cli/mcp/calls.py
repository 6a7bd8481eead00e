"""One call of a tool: the real command, in processes that end with the call."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from exhibit_format.errors import CannotRun, UsageError
from verifier.cli.mcp.replies import Reply, reply_of
from verifier.cli.mcp.settings import ServerSettings
from verifier.cli.mcp.tools import TOOLS, Request
from verifier.sandbox.processes import call_limited, never
from verifier.support import home
from verifier.support.errors import outcome_fields

_LEFT_OUT = ("statement", "record")  # one is long and repeats the rest; the other is a path outside the root


def answer(
    name: str, arguments: Mapping[str, Any], settings: ServerSettings, stop: Callable[[], bool] = never
) -> Reply:
    """Run one call of a tool, and return its reply. Raise `Stopped` once `stop` returns true."""
    try:
        request = read_request(name, arguments)
    except UsageError as error:
        return reply_of(outcome_fields(error))
    ended = call_limited(partial(_run, name, request, settings), settings.seconds, stop=stop)
    return ended.value or reply_of(outcome_fields(ended.error))


def read_request(name: str, arguments: Mapping[str, Any]) -> Request:
    """Return a client's arguments as the tool's request, or raise UsageError if they do not fit its schema."""
    try:
        return msgspec.convert(arguments, TOOLS[name])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError("bad-option", str(error), "see the tool's input schema") from None


def _run(name: str, request: Request, settings: ServerSettings) -> Reply:
    """Check a request's paths, and run its command.

    The checks run here, under the time limit, because a repository can make git wait for ever.
    """
    os.environ.update(settings.variables)
    argv = [sys.executable, "-P", "-m", "verifier", name, "--json", *request.arguments(settings.root)]
    if request.runs_code:
        argv.append(f"--sandbox={settings.sandbox}")
    if request.opens_exhibit:
        argv += settings.trust
        if settings.trust_time:
            argv.append(f"--trust-at={settings.trust_time}")
    # The command starts in the root, where a relative entry would let the client's modules in.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, os.getenv("PYTHONPATH", "").split(os.pathsep)))
    done = subprocess.run(argv, cwd=settings.root.folder, capture_output=True)
    try:
        fields = json.loads(done.stdout)
    except ValueError:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CannotRun("process-died", f"exf {name} ended with status {done.returncode}: {said}") from None
    return reply_of(_for_the_client(fields, settings.root.folder))


def _for_the_client(fields: dict[str, Any], root: Path) -> dict[str, Any]:
    """Return the fields with paths from the root, and with a log's text, since the client cannot open the cache."""
    log = fields.pop("log", None) or fields.get("details", {}).pop("log", None)
    if log and Path(log).is_relative_to(home.cache_folder()):
        fields["log"] = Path(log).read_bytes().decode(errors="replace")
    if fields.get("file"):
        fields["file"] = os.path.relpath(root / fields["file"], root)
    return {name: value for name, value in fields.items() if name not in _LEFT_OUT}
