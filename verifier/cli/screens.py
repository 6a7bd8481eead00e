"""The parts of a result that several commands print alike."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State, relation
from exhibit_format.model.mission import label_of
from exhibit_format.model.provenance import Provenance
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.results import describe
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.trust.policy import Stamp, Witness, count
from verifier.cli import terminal
from verifier.cli.terminal import BAD, DOUBTFUL, GOOD, STRONG, paint, row, rows, say
from verifier.ecosystems.registry import describe_environment
from verifier.support.timestamps import date_text
from verifier.support.wording import (
    abridged,
    access_text,
    clock_text,
    counted,
    emulation_text,
    kinship_text,
    standing_text,
)
from verifier.trial.basis import Basis, basis_of
from verifier.trial.concerns import Concern
from verifier.verify.ratings import Rating
from verifier.verify.verifying import Report

_MAX_HEADLINE_LENGTH = 200
_MAX_CONCERNS = 20
_VERDICT_STYLES = {
    **dict.fromkeys(("VERIFIED", "PASSES", "RESOLVED", "FOUND"), GOOD),
    **dict.fromkeys(("REJECTED", "UNTRUSTED", "FAILED"), BAD),
}
_ANSWER_STYLES = {"yes": GOOD, "no": BAD}


class _Answer(NamedTuple):
    """The answer to one of the four questions of a report."""

    word: str
    detail: str = ""


def headline(verdict: str, text: str) -> None:
    """Print a verdict, and the first line of a text."""
    style = _VERDICT_STYLES.get(verdict, DOUBTFUL)
    first, _, rest = text.strip().partition("\n")
    short = first[:_MAX_HEADLINE_LENGTH] + (" ..." if rest or len(first) > _MAX_HEADLINE_LENGTH else "")
    say(paint(verdict, style), "  ", paint(short, STRONG))


def show_case(
    case: FlipCase | MissionCase, states: Mapping[str, State], objects: ObjectStore, basis: Basis | None = None
) -> None:
    """Print a claim's tests, states and failures, or a mission's grade. `basis` is a replay's, if any."""
    if isinstance(case, MissionCase):
        show_grade(case)
        return
    rows("test" if len(case.claim.tests) == 1 else "tests", case.claim.tests, limit=3)
    kinship = relation(objects, states["buggy"], states["fixed"]) if "fixed" in states else None
    for side, state in states.items():
        name = f"commit {state.commit}" if state.commit else f"tree {state.tree}, no commit"
        row(side, name, f", {kinship_text(kinship)}" if kinship and side == "buggy" else "")
    # Some runners call every failed check a "failure", which the row's label says already.
    failures = [describe(failure).removeprefix("failure: ") for failure in case.judgement.failures.values()]
    rows("failure", dict.fromkeys(failures), limit=2)
    if case.records.also:
        passing, broken = case.further_tests()
        row("also", f"{counted(len(passing), 'further test')} pass on both sides, and the fix breaks {len(broken)}")
    show_basis(basis or basis_of(case))


def show_basis(basis: Basis) -> None:
    """Print the rules, the grade, the reach and the neighbours, and each waiver with what it set aside."""
    for label, text in basis.lines().items():
        row(label, text)
    _show_waivers(basis)


def show_basis_briefly(basis: Basis) -> None:
    """Print what `show_basis` does for a member of a collection, with all but the waivers in one line."""
    row("rules", basis.brief_text)
    _show_waivers(basis)


def _show_waivers(basis: Basis) -> None:
    for line in basis.waiver_lines():
        say("  ", paint("waived".ljust(10), DOUBTFUL), line)


def show_grade(case: MissionCase) -> None:
    """Print a mission's agent, and the outcome of each check."""
    agent, checks = case.claim.agent, case.judgement.checks
    row("agent", f"{agent.name}, {access_text(agent.network, agent.variables)}")
    for outcome in ("passed", "failed", "uncertain"):
        rows(outcome, (each.detail or label_of(each.check) for each in checks if each.outcome == outcome), limit=20)
    rows("violation", case.judgement.violations, limit=20)
    show_basis(basis_of(case))


def show_provenance(provenance: Provenance | None) -> None:
    """Print how an agent came to propose the test, if one did."""
    if not provenance:
        return
    if provenance.review_base:
        row("review", f"buggy is the branch, and fixed is its base, {provenance.review_base[:12]}, plus the test")
    row("agent", f"{provenance.agent[:64]}, {access_text(provenance.network, provenance.variables)}")
    rows(
        "attempts",
        (f"{number}: {(each.reason or 'admitted')[:64]}" for number, each in enumerate(provenance.attempts, 1)),
    )
    if provenance.model_labelled_intent:
        row("intent", f"{provenance.model_labelled_intent} (model-labelled; no part of the verdict)")


def show_warnings(warnings: Sequence[str]) -> None:
    for warning in dict.fromkeys(warnings):
        say("  ", paint("note".ljust(10), DOUBTFUL), warning)


def show_concerns(concerns: Sequence[Concern]) -> None:
    """Print each concern's code, and its sentence on what to look at."""
    for concern in concerns[:_MAX_CONCERNS]:
        say("  ", paint("concern".ljust(10), DOUBTFUL), paint(concern.code, STRONG), ": ", concern.message)
    if len(concerns) > _MAX_CONCERNS:
        row("", f"and {len(concerns) - _MAX_CONCERNS:,} more, which --json lists")


def show_witnesses(witnesses: Sequence[Witness]) -> None:
    """Print what the witnesses signed, the trusted ones first."""

    def line(witness: Witness) -> str:
        said = witness.attestation.testimony
        who = witness.name or witness.attestation.signer.fingerprint
        did = "checked its integrity only" if said.outcome == "intact" else f"{said.outcome} ({said.checked} replay)"
        how = clock_text(said.clock) + emulation_text(said.emulated)
        return f"{who}, {standing_text(witness.standing)}: {did} on {said.created[:10]}{how}"

    rows("witness", map(line, sorted(witnesses, key=lambda each: each.standing != "trusted")), limit=4)


def show_date(timestamps: Sequence[Stamp]) -> None:
    """Print the time that a token gives for the signature, if there is one, and whether it is trusted."""
    text = date_text(timestamps)
    if text:
        row("dated", text)


def show_ratings(ratings: Sequence[Rating]) -> None:
    """Print the signed scores of the tests' strength."""

    def line(rating: Rating) -> str:
        said = rating.signed.strength
        who = rating.name or rating.signed.signer.fingerprint
        return f"{who}, {standing_text(rating.standing)}: says {rating.score_text}, on {said.created[:10]}"

    rows("strength", map(line, ratings), limit=2)


def show_report(report: Report) -> None:
    """Print the result of verifying on one screen: the claim, and then the answers to four questions."""
    opened, error = report.opened, report.error
    if error and error.status == "usage":
        terminal.print_error(error)
        return
    headline(verdict_word(report), opened.predicate.claim.text if opened else str(report.path))
    if opened:
        show_case(opened.contents.case, opened.predicate.source.states, opened.contents.objects, report.basis)
        rows("cites", opened.predicate.cites)
        show_provenance(opened.predicate.provenance or None)
    if report.replay and report.replay.hash_seeds:
        row("seeds", "further runs with the hash seeds ", abridged(list(map(str, report.replay.hash_seeds))))
    show_date(report.timestamps)
    show_witnesses(report.witnesses)
    show_ratings(report.ratings)
    for question, answer in (
        ("Intact?", _intact(report)),
        ("Trusted?", _trusted(report)),
        ("Runnable?", _runnable(report)),
        ("Proven?", _proven(report)),
    ):
        style = _ANSWER_STYLES.get(answer.word, DOUBTFUL)
        detail = f": {answer.detail}" if answer.detail else ""
        say("  ", paint(question.ljust(10), STRONG), paint(answer.word, style), detail)
    show_concerns(report.concerns)
    show_warnings(report.warnings)
    if error:
        terminal.print_error(error)


def signer_line(opened: Opened) -> str:
    trust, fingerprint = opened.trust, opened.archive.signed.signer.fingerprint
    return f"signed by {trust.name}, {fingerprint}" if trust.name else f"signed by {fingerprint}"


def verdict_word(report: Report) -> str:
    """Return the word for a report's headline. A verdict that was not replayed is marked `on record`."""
    if report.status not in ("ok", "not-proven") or not report.opened:
        return terminal.as_headline(report.status)
    if report.replay and report.replay.clock == "packed":
        return f"{report.replay.verdict} at the date of packing"
    if report.replay and report.replay.emulated:
        return f"{report.replay.verdict} by emulation"
    if report.replay:
        return report.replay.verdict
    verdict = report.opened.contents.case.judgement.verdict
    return verdict if verdict == "UNCERTAIN" else f"{verdict} on record"


def _intact(report: Report) -> _Answer:
    if report.status == "rejected":
        return _Answer("no")
    if not report.archive:
        return _Answer("not checked")
    if not report.opened:
        return _Answer("so far", "the signature and digests hold; the contents were not opened")
    return _Answer("yes", f"every byte is as signed; exhibit {report.opened.id[:16]}")


def _trusted(report: Report) -> _Answer:
    if report.status == "untrusted":
        return _Answer("no")
    if not report.opened:
        return _Answer("not checked")
    trust = report.opened.trust
    detail = signer_line(report.opened)
    if trust.basis != "trusted":
        detail += ", whom you do not know"
    if witnesses := count(trust.witnesses):
        detail += f"; reproduced by {counted(witnesses, 'trusted witness', 'trusted witnesses')}"
    return _Answer("not asked" if trust.basis == "any-signer" else "yes", detail)


def _runnable(report: Report) -> _Answer:
    replay = report.replay
    if not replay or not report.opened:
        return _Answer("no" if report.status == "cannot-run" else "not checked")
    summary = describe_environment(report.opened.predicate.environment)
    if not replay.sandbox or not summary:
        return _Answer("yes", "nothing has to run; the grade follows from the trees")
    where = "with NO sandbox" if replay.sandbox == "none" else f"under {replay.sandbox}"
    if replay.emulated:
        where += f", emulating {replay.emulated}"
    runtime = ", ".join([str(replay.toolchain), *summary.additions])
    of_author = "the dependencies and the services' commands" if summary.services else "the dependencies"
    if replay.kind == "independent":
        return _Answer("yes", f"{where}, with your {runtime} and fresh builds; {of_author} are the author's")
    if summary.base_blob:  # no build is packed with a toolchain that is a layer
        return _Answer("yes", f"{where}; {runtime} and the dependencies are the author's word")
    return _Answer("yes", f"{where}; {runtime}, the dependencies and the builds are the author's word")


def _proven(report: Report) -> _Answer:
    if not report.opened or report.status not in ("ok", "not-proven"):
        return _Answer("not checked")
    judgement = report.opened.contents.case.judgement
    clock = clock_text(report.replay.clock) if report.replay else ""
    if report.replay and report.replay.verdict == "FAILED":
        return _Answer("no", f"the grade FAILED was reproduced here, without the agent{clock}")
    if judgement.reason or (report.replay and report.replay.divergence):
        return _Answer("no")
    if not report.replay:
        return _Answer("on record only", f"the author's records say that {judgement.detail}")
    if isinstance(report.opened.contents.case, MissionCase):
        return _Answer("yes", f"graded again here, without the agent{clock}: {judgement.detail}")
    runs = counted(report.replay.reruns, "run")
    if judgement.verdict == "PARTIAL":
        return _Answer("in part", f"the failure was reproduced here in {runs}{clock}; there is no fix")
    word = "with waivers" if judgement.verdict == "QUALIFIED" else "yes"
    flip = "fails before the fix and passes after"
    if report.opened.predicate.is_review:
        flip = "fails on the branch and passes on its base"
    return _Answer(word, f"reproduced here: it {flip}, in {runs} a side{clock}")
