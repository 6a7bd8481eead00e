"""An exhibit laid out for reading in a terminal."""

import re
import shlex
from collections.abc import Sequence

from exhibit_format.environment import PythonEnvironment
from exhibit_format.reader import Opened
from verifier.cli import screens
from verifier.cli.terminal import BAD, FAINT, STRONG, paint, row, say
from verifier.diff import FileDiff
from verifier.inspection import Inspection
from verifier.wording import counted

_DIFF_STYLES = {"+": "32", "-": "31", "@": "36"}
_DIFF_LINES, _LOG_LINES, _LINE_LENGTH = 80, 30, 300
_FAILURES_BEGIN = re.compile(r"^=+ (?:FAILURES|ERRORS) =+\n", re.MULTILINE)


def show_inspection(inspection: Inspection, *, full: bool) -> None:
    opened = inspection.opened
    case, predicate = opened.contents.case, opened.predicate
    screens.headline("UNVERIFIED", predicate.claim.text)
    for line in predicate.claim.text.strip().splitlines()[1 : None if full else _LOG_LINES]:
        row("", line)
    row("record", f"{case.judgement.verdict}, on the author's word: {case.judgement.detail}")
    screens.show_case(case, predicate.source.states, opened.contents.objects)
    trusted = not inspection.distrust and opened.trust.basis != "any-signer"
    row("signer", screens.signer_line(opened), "; ", "trusted" if trusted else paint("NOT trusted", BAD))
    if inspection.distrust and inspection.distrust.reason != "unknown-signer":
        row("", inspection.distrust.message)
    screens.show_witnesses(opened.trust.witnesses)
    row("packed", f"{predicate.created} by {predicate.producer}, {_environment(opened)}")
    row("exhibit", opened.id)
    screens.show_warnings(inspection.warnings)
    _show_diffs("The fix", inspection.diffs(tests=False), full)
    _show_diffs("The tests", inspection.diffs(tests=True), full)
    if log := inspection.log("buggy"):
        _section("The failure, from the author's log")
        _show_lines((log if full else _FAILURES_BEGIN.split(log, 1)[-1]).splitlines(), None if full else _LOG_LINES, {})
    signer = [] if trusted else ["--signer", "KEY.pub"]
    say()
    say("Nothing was run. To see it for yourself: ", shlex.join(["exf", "verify", str(opened.archive.path), *signer]))


def _environment(opened: Opened) -> str:
    if not isinstance(environment := opened.predicate.environment, PythonEnvironment):
        return "with no environment"
    runtime, thin = environment.runtime, " (thin)" * (len(opened.blobs) < len(opened.predicate.blobs))
    return f"with Python {runtime.version} on {runtime.platform} and {counted(len(environment.wheels), 'wheel')}{thin}"


def _show_diffs(title: str, diffs: Sequence[FileDiff], full: bool) -> None:
    if diffs:
        added, removed = sum(each.added for each in diffs), sum(each.removed for each in diffs)
        _section(f"{title}: {counted(len(diffs), 'file')}, +{added} -{removed}")
        code_first = sorted(diffs, key=lambda each: not each.path.endswith(".py"))
        lines = [line for each in code_first for line in each.text.removesuffix("\n").split("\n")]
        _show_lines(lines, None if full else _DIFF_LINES, _DIFF_STYLES)


def _section(title: str) -> None:
    say()
    say(paint(title, STRONG))


def _show_lines(lines: Sequence[str], most: int | None, styles: dict[str, str]) -> None:
    for line in lines[:most]:
        shown = line if most is None or len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + " ..."
        say("  ", paint(shown, styles[line[:1]]) if line[:1] in styles else shown)
    if most and len(lines) > most:
        say("  ", paint(f"... {counted(len(lines) - most, 'more line')}; --full shows them", FAINT))
