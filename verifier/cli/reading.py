"""An exhibit laid out for reading in a terminal."""

import shlex
import sys
from collections.abc import Sequence

from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.flip import BUGGY
from exhibit_format.model.mission import AFTER, AGENT_LOG
from exhibit_format.rules.mission1.judge import MissionCase
from verifier.cli import screens
from verifier.cli.terminal import BAD, DOUBTFUL, FAINT, STRONG, paint, row, rows, say
from verifier.publish.inspection import Inspection
from verifier.publish.reports.catalogue import Catalogue, Line, tally
from verifier.publish.reports.overview import is_thin
from verifier.publish.reports.text import clipped, from_first_failure, lines_of
from verifier.source.diff import Comparison
from verifier.support.wording import HOW_TO_GET_ALL, counted, uncompared_text

_DIFF_STYLES = {"+": "32", "-": "31", "@": "36"}
_DIFF_LINES, _LOG_LINES, _LINE_LENGTH = 80, 30, 300
_FULL_LINE_LENGTH = 100_000
_NAME_WIDTH, _CLAIM_WIDTH = 40, 70


def show_inspection(inspection: Inspection, *, full: bool) -> None:
    opened = inspection.opened
    case, predicate = opened.contents.case, opened.predicate
    screens.headline("UNVERIFIED", predicate.claim.text)
    for line in predicate.claim.text.strip().splitlines()[1 : None if full else _LOG_LINES]:
        row("", line)
    row("record", f"{case.judgement.verdict}, on the author's word: {case.judgement.detail}")
    screens.show_case(case, predicate.source.states, opened.contents.objects)
    rows("cites", predicate.cites)
    screens.show_provenance(predicate.provenance or None)
    trusted = inspection.trusted
    row("signer", screens.signer_line(opened), "; ", "trusted" if trusted else paint("NOT trusted", BAD))
    if inspection.distrust and inspection.distrust.reason != "unknown-signer":
        row("", inspection.distrust.message)
    screens.show_witnesses(opened.trust.witnesses)
    screens.show_ratings(inspection.ratings)
    row("packed", f"{predicate.created} by {predicate.producer}, {_environment(inspection)}")
    row("exhibit", opened.id)
    screens.show_warnings(inspection.warnings)
    is_mission = isinstance(case, MissionCase)
    _show_diffs("The agent's work" if is_mission else "The fix", inspection.diffs(tests=False), full)
    _show_diffs("Its changes to test files" if is_mission else "The tests", inspection.diffs(tests=True), full)
    if said := inspection.evidence_text(AGENT_LOG) if is_mission else None:
        _section("What the agent printed, which has no part in the grade")
        _show_lines(lines_of(said), None if full else _LOG_LINES, {})
    if log := inspection.log(AFTER if is_mission and case.judgement.reason else BUGGY):
        _section("The failure, from the author's log")
        _show_lines(lines_of(log if full else from_first_failure(log)), None if full else _LOG_LINES, {})
    signer = [] if trusted else ["--signer", "KEY.pub"]
    say()
    say("Nothing was run. To see it for yourself: ", shlex.join(["exf", "verify", str(opened.archive.path), *signer]))


def show_catalogue(catalogue: Catalogue, lines: Sequence[Line], *, full: bool) -> None:
    collection, standing = catalogue.collection, catalogue.standing
    screens.headline("UNVERIFIED", catalogue.title)
    counts = ", ".join(f"{each.count:,} {each.label}" for each in tally(line.outcome for line in lines))
    row("record", counted(len(lines), "member"), f", on their authors' word: {counts}" if lines else "")
    if reasons := tally(line.reason for line in lines):
        row("reasons", ", ".join(f"{each.count:,} {each.label}" for each in reasons))
    row("curator", collection.curator.fingerprint, "; ", "trusted" if standing.trusted else paint("NOT trusted", BAD))
    if standing.why:
        row("", standing.why)
    row("index", collection.index_id)
    say()
    width = min(max((len(line.label) for line in lines), default=0), _NAME_WIDTH)
    for line in lines:
        outcome = paint(line.outcome.ljust(10), BAD if line.error else DOUBTFUL if line.reason else STRONG)
        remarks = [line.reason, "signer not trusted" if not line.trusted and not line.error else None]
        said = "".join(f" ({remark})" for remark in remarks if remark)
        claim = line.claim if full else clipped(line.claim, _CLAIM_WIDTH)
        say("  ", line.label.ljust(width), "  ", outcome, " ", claim, paint(said, FAINT))
    signer = [] if standing.trusted else ["--signer", "KEY.pub"]
    say()
    say("Nothing was run. To see it for yourself: ", shlex.join(["exf", "verify", str(collection.folder), *signer]))


def print_document(text: str) -> None:
    """For a report, which has made its own text safe. It is UTF-8 whatever the locale, as it is in a file."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _environment(inspection: Inspection) -> str:
    if not isinstance(environment := inspection.opened.predicate.environment, PythonEnvironment):
        return "with no environment"
    runtime, thin = environment.runtime, " (thin)" * is_thin(inspection)
    carried = ", ".join([f"Python {runtime.version} on {runtime.platform}", *runtime.programs])
    return f"with {carried} and {counted(len(environment.wheels), 'wheel')}{thin}"


def _show_diffs(title: str, comparison: Comparison, full: bool) -> None:
    diffs = comparison.diffs
    if comparison.files:
        added, removed = sum(each.added for each in diffs), sum(each.removed for each in diffs)
        at_least = "at least " if comparison.left_out else ""
        _section(f"{title}: {counted(comparison.files, 'file')}, {at_least}+{added} -{removed}")
        code_first = sorted(diffs, key=lambda each: not each.path.endswith(".py"))
        lines = [line for each in code_first for line in each.text.removesuffix("\n").split("\n")]
        _show_lines(lines, None if full else _DIFF_LINES, _DIFF_STYLES)
    if comparison.left_out:
        say("  ", paint(f"... {uncompared_text(comparison.left_out)}", FAINT))


def _section(title: str) -> None:
    say()
    say(paint(title, STRONG))


def _show_lines(lines: Sequence[str], most: int | None, styles: dict[str, str]) -> None:
    for line in lines[:most]:
        shown = clipped(line, _LINE_LENGTH if most else _FULL_LINE_LENGTH)
        if not most and len(line) > _FULL_LINE_LENGTH:
            shown += f" [{HOW_TO_GET_ALL}]"
        say("  ", paint(shown, styles[line[:1]]) if line[:1] in styles else shown)
    if most and len(lines) > most:
        say("  ", paint(f"... {counted(len(lines) - most, 'more line')}; --full shows them", FAINT))
