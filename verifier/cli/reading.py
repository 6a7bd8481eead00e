"""An exhibit laid out for reading in a terminal."""

import sys
from collections.abc import Sequence

from exhibit_format.model.flip import BUGGY
from exhibit_format.model.mission import AFTER, AGENT_LOG
from exhibit_format.rules.mission1.judge import MissionCase
from verifier.cli import screens
from verifier.cli.terminal import BAD, DOUBTFUL, FAINT, STRONG, paint, row, rows, say
from verifier.ecosystems.registry import SOURCE_SUFFIXES, describe_environment
from verifier.publish.inspection import Inspection
from verifier.publish.reports.catalogue import Catalogue, Line, tally
from verifier.publish.reports.commands import exhibit_command
from verifier.publish.reports.overview import is_thin, standing_of
from verifier.publish.reports.text import clipped, from_first_failure, lines_of
from verifier.source.diff import Comparison
from verifier.support.wording import HOW_TO_GET_ALL, counted, uncompared_text

_HEADLINE = "NOT REPLAYED"
_DIFF_STYLES = {"+": "32", "-": "31", "@": "36"}
_MAX_DIFF_LINES = 80
_MAX_LOG_LINES = 30
_MAX_LINE_LENGTH = 300
_MAX_FULL_LINE_LENGTH = 100_000
_MAX_NAME_WIDTH = 40
_MAX_CLAIM_WIDTH = 70


def show_inspection(inspection: Inspection, *, full: bool) -> None:
    """Print an exhibit: its claim, its signer, its diffs and its failure."""
    opened = inspection.opened
    case, predicate = opened.contents.case, opened.predicate
    screens.headline(_HEADLINE, predicate.claim.text)
    for line in predicate.claim.text.strip().splitlines()[1 : None if full else _MAX_LOG_LINES]:
        row("", line)
    row("record", f"the author's own runs gave {case.judgement.verdict}: {case.judgement.detail}")
    screens.show_case(case, predicate.source.states, opened.contents.objects)
    rows("cites", predicate.cites)
    screens.show_provenance(predicate.provenance or None)
    trusted = inspection.trusted
    row("signer", screens.signer_line(opened), "; ", "trusted" if trusted else paint("NOT trusted", BAD))
    why_not_trusted = standing_of(inspection).why
    if why_not_trusted:
        row("", why_not_trusted)
    screens.show_date(opened.trust.timestamps)
    screens.show_witnesses(opened.trust.witnesses)
    screens.show_ratings(inspection.ratings)
    row("packed", f"{predicate.created} by {predicate.producer}, {_environment(inspection)}")
    row("exhibit", opened.id)
    screens.show_concerns(inspection.concerns)
    screens.show_warnings(inspection.warnings)
    is_mission = isinstance(case, MissionCase)
    change = "Undoing the branch" if predicate.is_review else "The fix"
    _show_diffs("The agent's work" if is_mission else change, inspection.diffs(tests=False), full)
    _show_diffs("Its changes to test files" if is_mission else "The tests", inspection.diffs(tests=True), full)
    agent_log = inspection.evidence_text(AGENT_LOG) if is_mission else None
    if agent_log:
        _section("What the agent printed, which has no part in the grade")
        _show_lines(lines_of(agent_log), None if full else _MAX_LOG_LINES, {})
    failing_side = AFTER if is_mission and case.judgement.reason else BUGGY
    if log := inspection.log(failing_side):
        _section("The failure, from the author's log")
        _show_lines(lines_of(log if full else from_first_failure(log)), None if full else _MAX_LOG_LINES, {})
    command = exhibit_command(inspection, str(opened.archive.path))
    _show_how_to_verify(command, trusted=trusted, revoked=inspection.revoked)


def show_catalogue(catalogue: Catalogue, lines: Sequence[Line], *, full: bool) -> None:
    """Print a collection, with a line for each member."""
    collection, standing = catalogue.collection, catalogue.standing
    screens.headline(_HEADLINE, catalogue.title)
    counts = ", ".join(f"{each.count:,} {each.label}" for each in tally(line.outcome for line in lines))
    row("record", counted(len(lines), "member"), f", on their authors' word: {counts}" if lines else "")
    if reasons := tally(line.reason for line in lines):
        row("reasons", ", ".join(f"{each.count:,} {each.label}" for each in reasons))
    if rules := tally(line.rules for line in lines):
        row("rules", ", ".join(f"{each.count:,} under {each.label}" for each in rules))
    row("curator", collection.curator.fingerprint, "; ", "trusted" if standing.trusted else paint("NOT trusted", BAD))
    if standing.why:
        row("", standing.why)
    row("index", collection.index_id)
    say()
    width = min(max((len(line.label) for line in lines), default=0), _MAX_NAME_WIDTH)
    for line in lines:
        outcome = paint(line.outcome.ljust(10), _outcome_style(line))
        remarks = [line.reason, *line.cautions]
        if not line.trusted and not line.error:
            remarks.append("signer revoked" if line.revoked else "signer not trusted")
        said = "".join(f" ({remark})" for remark in remarks if remark)
        claim = line.claim if full else clipped(line.claim, _MAX_CLAIM_WIDTH)
        say("  ", line.label.ljust(width), "  ", outcome, " ", claim, paint(said, FAINT))
    command = catalogue.command(lines, str(collection.folder))
    trusted = standing.trusted and all(line.trusted or line.error for line in lines)
    _show_how_to_verify(command, trusted=trusted, revoked=catalogue.has_revoked_signer(lines))


def _show_how_to_verify(command: str, *, trusted: bool, revoked: bool) -> None:
    """Print the command that replays what was shown. A key that came from the file is offered only on a condition."""
    say()
    if revoked:
        say("Nothing was run. A signer's key is revoked, so this command refuses what it signed: ", command)
    elif trusted:
        say("Nothing was run. To see it for yourself: ", command)
    else:
        say("Nothing was run. If its signer confirms that this key is theirs, see it for yourself: ", command)


def print_document(text: str) -> None:
    """Print a report as UTF-8 whatever the locale, as it would be in a file. It has escaped its own text."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _environment(inspection: Inspection) -> str:
    """Return a phrase that says what environment the exhibit carries."""
    summary = describe_environment(inspection.opened.predicate.environment)
    if not summary:
        return "with no environment"
    carried = ", ".join([f"{summary.toolchain} {summary.version} on {summary.platform}", *summary.additions])
    dependencies = counted(summary.dependency_count, "dependency", "dependencies")
    if summary.dependency_tree and summary.dependency_tree.built:
        dependencies += " (some built or changed by the author)"
    thin = " (thin)" if is_thin(inspection) else ""
    return f"with {carried} and {dependencies}{thin}"


def _outcome_style(line: Line) -> str:
    if line.error:
        return BAD
    return DOUBTFUL if line.reason or line.cautions else STRONG


def _show_diffs(title: str, comparison: Comparison, full: bool) -> None:
    diffs = comparison.diffs
    if comparison.files:
        added = sum(each.added for each in diffs)
        removed = sum(each.removed for each in diffs)
        at_least = "at least " if comparison.left_out else ""
        _section(f"{title}: {counted(comparison.files, 'file')}, {at_least}+{added} -{removed}")
        code_first = sorted(diffs, key=lambda each: not each.path.endswith(SOURCE_SUFFIXES))
        lines = []
        for diff in code_first:
            lines += diff.text.removesuffix("\n").split("\n")
        _show_lines(lines, None if full else _MAX_DIFF_LINES, _DIFF_STYLES)
    if comparison.left_out:
        say("  ", paint(f"... {uncompared_text(comparison.left_out)}", FAINT))


def _section(title: str) -> None:
    say()
    say(paint(title, STRONG))


def _show_lines(lines: Sequence[str], limit: int | None, styles: dict[str, str]) -> None:
    """Print up to `limit` lines, each in the style for its first character."""
    for line in lines[:limit]:
        shown = clipped(line, _MAX_LINE_LENGTH if limit else _MAX_FULL_LINE_LENGTH)
        if not limit and len(line) > _MAX_FULL_LINE_LENGTH:
            shown += f" [{HOW_TO_GET_ALL}]"
        say("  ", paint(shown, styles[line[:1]]) if line[:1] in styles else shown)
    if limit and len(lines) > limit:
        say("  ", paint(f"... {counted(len(lines) - limit, 'more line')}; --full shows them", FAINT))
