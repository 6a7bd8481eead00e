"""Check a collection on the command line, with a line for each member and then a total."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from exhibit_format.errors import ExhibitError
from verifier.cli import screens, terminal
from verifier.cli.progress import showing_progress
from verifier.cli.summary import report_fields
from verifier.collection import Collection, Member, open_collection
from verifier.collection.checking import Tally, collection_fields
from verifier.sandbox.context import Context
from verifier.verify.verifying import Checks, Report

# Checks one member, and gives its report and any further fields of its result.
MemberCheck = Callable[[Collection, Member], tuple[Report, Mapping[str, Any]]]


def check_collection(
    folder: Path, checks: Checks, context: Context, check: MemberCheck, *, json: bool, since: str | None = None
) -> str:
    """Check and print each member of a collection, and return the worst status."""
    try:
        collection = open_collection(folder, checks.policy, checks.now, since=since)
    except ExhibitError as error:
        if json:
            terminal.print_json(collection_fields(folder, error))
        elif error.status != "usage":
            screens.headline(terminal.as_headline(error.status), str(folder))
        terminal.print_error(error)
        return error.status
    tally = Tally(collection)
    for number, member in enumerate(collection.members, 1):
        with _progress(context, checks, f"{member.label} ({number:,} of {len(collection.members):,})"):
            report, further = check(collection, member)
        tally.add(member, report)
        if json:
            terminal.print_json(report_fields(report) | {"member": member.id, "name": member.name, **further})
        else:
            _show_member(member, report, further)
    if json:
        terminal.print_json(tally.fields())
    else:
        _show_total(tally, since)
    return tally.status


@contextmanager
def _progress(context: Context, checks: Checks, text: str) -> Iterator[None]:
    if not checks.replay:  # each takes milliseconds, so the lines are the progress
        yield
        return
    with showing_progress() as context.progress:
        context.progress.step(text)
        yield


def _show_member(member: Member, report: Report, further: Mapping[str, Any]) -> None:
    claim = f": {report.opened.contents.case.claim.text}" if report.opened else ""
    screens.headline(screens.verdict_word(report), member.label + claim)
    if error := report.error:
        terminal.row("why", f"{error.reason}: {error.message}")
        terminal.rows("hint", [error.hint] if error.hint else [])
    if basis := report.basis:
        screens.show_basis_briefly(basis)
    screens.show_date(report.timestamps)
    screens.show_concerns(report.concerns)
    screens.show_warnings(report.warnings)
    if attestation := further.get("attestation"):
        grade = " the grade FAILED" if attestation["verdict"] == "FAILED" else ""
        terminal.row("signed", attestation["outcome"], grade)


def _show_total(tally: Tally, since: str | None) -> None:
    collection, trust = tally.collection, tally.collection.trust
    terminal.say()
    title = collection.title or str(collection.folder)
    screens.headline(
        "COLLECTION OK" if tally.status == "ok" else f"COLLECTION {terminal.as_headline(tally.status)}", title
    )
    terminal.row("members", tally.message)
    terminal.count_rows("reasons", tally.reasons)
    curator = ", ".join(filter(None, [trust.name, collection.curator.fingerprint]))
    terminal.row("curator", curator, "" if trust.basis == "trusted" else ", whom you do not know")
    screens.show_date(trust.timestamps)
    terminal.row("index", collection.index_id)
    terminal.row("history", f"extends {since}" if since else "not compared; keep the index's id for --since next time")
    screens.show_warnings(tally.warnings())
