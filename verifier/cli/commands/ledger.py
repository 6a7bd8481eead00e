"""`exf ledger`: list the packs that proved nothing."""

import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import msgspec
from typer import Option

from exhibit_format.errors import UsageError
from verifier.cli import screens, terminal
from verifier.cli.options import Json
from verifier.collection.ledger import Entry, clear_ledger, ledger_folder, read_ledger
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted


def command(
    *,
    reason: Annotated[list[str] | None, Option(metavar="CODE", help="Only the entries with this reason.")] = None,
    clear: Annotated[bool, Option("--clear", help="Delete every entry and its records.")] = False,
    json: Json = False,
) -> None:
    """List your packs that proved nothing, and count them by reason. The ledger never leaves this machine."""
    if clear and reason:
        raise UsageError("bad-option", "--clear deletes the whole ledger, so it does not take --reason")
    entries, warnings = read_ledger()
    if clear:
        _clear(len(entries), json=json)
        return
    entries = [entry for entry in entries if not reason or entry.reason in reason]
    reasons = dict(Counter(entry.reason for entry in entries).most_common())
    uncertain = sum(entry.kind == "uncertain" for entry in entries)
    message = f"{counted(uncertain, 'UNCERTAIN pack')} and {counted(len(entries) - uncertain, 'failure')}"
    message += f" before the judge, in {ledger_folder()}"
    if json:
        listed = [msgspec.to_builtins(entry) | {"file": entry.record} for entry in entries]
        fields = {"folder": ledger_folder(), "count": len(entries), "reasons": reasons, "entries": listed}
        terminal.print_json(outcome_fields(None, message) | fields | {"warnings": warnings})
        return
    _show(entries)
    terminal.say(message)
    for code, count in reasons.items():
        terminal.say(f"  {count:>6,}  {code}")
    screens.show_warnings(warnings)


def _clear(count: int, *, json: bool) -> None:
    clear_ledger()
    message = f"deleted {counted(count, 'entry', 'entries')} from {ledger_folder()}"
    if json:
        terminal.print_json(outcome_fields(None, message) | {"folder": ledger_folder(), "deleted": count})
    else:
        terminal.say(message)


def _show(entries: Sequence[Entry]) -> None:
    for entry in entries:
        terminal.say(
            terminal.paint(entry.created, terminal.FAINT),
            "  ",
            terminal.paint(entry.reason, terminal.DOUBTFUL),
            "  ",
            entry.what,
        )
        terminal.rows("why", [entry.message] if entry.message else [])
        terminal.rows("record", [shlex.join(["exf", "show", str(entry.record)])] if entry.record else [])
    if entries:
        terminal.say()
