"""The `exf` command. It loads only the command that was asked for, and turns every error into a line and a code."""

import importlib
import keyword
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated, TextIO

import typer

from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from exhibit_format.version import PRODUCER
from verifier.cli import stdio, terminal
from verifier.cli.options import spread_groups
from verifier.keys.sources import refuse_pasted_secret
from verifier.support.errors import EXIT_CODES, NO_SPACE, Bug, explain_os_error, outcome_fields
from verifier.support.systems import IS_WINDOWS, require_linux

# Each name is a module of `verifier.cli.commands`, which has a function `command` or, for subcommands, a typer `app`.
COMMANDS = {
    "For authors": ("pack", "import", "keygen"),
    "For whoever receives an exhibit": ("verify", "show", "unpack", "shell", "page"),
    "Putting an exhibit to work": ("retest", "bisect", "drift", "strength"),
    "Witnesses and trust": ("witness", "attach", "timestamp", "trust"),
    "Many exhibits": ("mine", "batch", "collect", "extract", "ledger"),
    "For agents": ("investigate", "mission", "mcp"),
    "Publishing": ("export", "mirror"),
    "Setting up": ("demo", "doctor", "cache"),
}
_PANELS = {name: panel for panel, names in COMMANDS.items() for name in names}
_ONLY_ON_LINUX = ("demo", "investigate", "mcp")
_NOT_ON_WINDOWS = ("pack", "import", "unpack", "shell", "retest", "bisect", "drift", "strength", "batch", "mission")
_INTERRUPTED = 130
_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE
if sys.platform == "win32":
    _ENDINGS = (signal.SIGTERM, signal.SIGBREAK)
else:
    _ENDINGS = (signal.SIGTERM, signal.SIGHUP)
_CONTEXT = {"help_option_names": ["-h", "--help"]}


def main() -> None:
    """Run the command in `sys.argv`, and exit with its code."""
    stdio.leave_ascii_locale()
    stdio.prepare_streams()
    for ending in _ENDINGS:
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)  # so that clean-up runs, as it does for Ctrl-C
    sys.exit(run(sys.argv[1:]))


def run(argv: Sequence[str]) -> int:
    """Run one command, print its error if it has one, and return the exit code."""
    streams = (sys.stdout, sys.stderr)  # typer replaces them when a pipe closes
    try:
        refuse_pasted_secret(*argv)
        _refuse_on_other_system(argv)
        app = build_app(argv[0] if argv else None)
        code = app(list(argv or ["--help"]), "exf", standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0)
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except (Exception, SystemExit) as caught:
        if _is_closed_pipe(caught):
            return _leave_closed_pipe(streams)
        if isinstance(caught, SystemExit):
            raise
        error = _as_exhibit_error(caught, argv)
    try:
        with stdio.if_writable(sys.stdout):
            if "--json" in argv:
                terminal.print_json(outcome_fields(error))
        with stdio.if_writable(sys.stderr):
            terminal.print_error(error)
    except BrokenPipeError:
        return _leave_closed_pipe(streams)
    return EXIT_CODES[error.status]


def _refuse_on_other_system(argv: Sequence[str]) -> None:
    """Raise CannotRun if the command cannot work on this system. Its help can still be read."""
    if not argv or not set(argv).isdisjoint(_CONTEXT["help_option_names"]):
        return
    if argv[0] in _ONLY_ON_LINUX or (IS_WINDOWS and argv[0] in _NOT_ON_WINDOWS):
        require_linux(f"`exf {argv[0]}`")


def _is_closed_pipe(error: BaseException | None) -> bool:
    if isinstance(error, SystemExit):  # typer and rich answer a closed pipe with exit 1, which means "not proven"
        return _is_closed_pipe(error.__context__)
    if isinstance(error, ExceptionGroup):  # from the tasks of the MCP server
        return any(map(_is_closed_pipe, error.exceptions))
    return isinstance(error, BrokenPipeError)


def _leave_closed_pipe(streams: Sequence[TextIO]) -> int:
    """Flush whichever stream is still open, and return the exit code for a closed pipe."""
    for stream in streams:
        try:
            stream.flush()
        except OSError:
            stdio.discard(stream)
    return _CLOSED_PIPE


def build_app(wanted: str | None = None) -> typer.Typer:
    """Return the typer app. If `wanted` is a command, the app has only that one, so that no other is imported."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings=_CONTEXT)
    app.callback()(_root)
    names = [wanted] if wanted and wanted in _PANELS else list(_PANELS)
    for name in names:
        module_name = f"{name}_" if keyword.iskeyword(name) else name
        module = importlib.import_module(f"verifier.cli.commands.{module_name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=_PANELS[name])
        else:
            app.command(name, rich_help_panel=_PANELS[name])(spread_groups(module.command))
    return app


def _version(asked: bool) -> None:
    if asked:
        terminal.say(PRODUCER)
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Pack a bug fix into one signed file that a stranger can replay offline. Try `exf demo`."""


def _as_exhibit_error(error: Exception, argv: Sequence[str]) -> ExhibitError:
    """Return any exception as an error with a status and a reason. One that nobody expected is a `Bug`."""
    if isinstance(error, ExhibitError):
        return error
    if isinstance(error, typer.TyperException):
        command = f"exf {argv[0]}" if argv and argv[0] in _PANELS else "exf"
        hint = f"see `{command} --help`"
        if command == "exf pack" and "extra argument" in error.format_message():
            hint = f"name a commit with --fixed, a test with --test, and the file to write with -o; {hint}"
        return UsageError("bad-option", error.format_message(), hint)
    if isinstance(error, OSError) and error.filename in stdio.STREAM_NAMES:
        stream = stdio.STREAM_NAMES[error.filename]
        reason = "no-space" if error.errno in NO_SPACE else "system-error"
        return CannotRun(reason, f"{stream} cannot be written: {error.strerror}", "send it somewhere else")
    if explained := explain_os_error(error):
        return explained
    if os.environ.get("EXF_DEBUG"):
        traceback.print_exception(error)
    hint = "please report it, with what the same command prints when EXF_DEBUG=1 is set"
    return Bug("internal-error", f"{type(error).__name__}: {error}", hint)
