"""The parts of a result that several commands print alike."""

from collections.abc import Mapping, Sequence

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State, relation
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.mission import label_of
from exhibit_format.model.provenance import Provenance
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip1.results import describe
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.trust.policy import Witness, count
from verifier.cli import terminal
from verifier.cli.terminal import BAD, DOUBTFUL, GOOD, STRONG, paint, row, rows, say
from verifier.support.wording import access_text, counted, kinship_text, standing_text
from verifier.verify.ratings import Rating
from verifier.verify.verifying import Report

_LONGEST_HEADLINE = 200
_GOOD_NEWS = ("VERIFIED", "PASSES", "RESOLVED", "FOUND")


def headline(verdict: str, text: str) -> None:
    style = GOOD if verdict in _GOOD_NEWS else BAD if verdict in ("REJECTED", "UNTRUSTED", "FAILED") else DOUBTFUL
    first, _, rest = text.strip().partition("\n")
    short = first[:_LONGEST_HEADLINE] + (" ..." if rest or len(first) > _LONGEST_HEADLINE else "")
    say(paint(verdict, style), "  ", paint(short, STRONG))


def show_case(case: FlipCase | MissionCase, states: Mapping[str, State], objects: ObjectStore) -> None:
    if isinstance(case, MissionCase):
        show_grade(case)
        return
    rows("test" if len(case.claim.tests) == 1 else "tests", case.claim.tests, most=3)
    kinship = relation(objects, states["buggy"], states["fixed"]) if "fixed" in states else None
    for side, state in states.items():
        name = f"commit {state.commit}" if state.commit else f"tree {state.tree}, no commit"
        row(side, name, f", {kinship_text(kinship)}" if kinship and side == "buggy" else "")
    rows("failure", dict.fromkeys(map(describe, case.judgement.failures.values())), most=2)
    if case.records.also:
        passing, broken = case.further_tests()
        row("also", f"{counted(len(passing), 'further test')} pass on both sides, and the fix breaks {len(broken)}")


def show_grade(case: MissionCase) -> None:
    agent, checks = case.claim.agent, case.judgement.checks
    row("agent", f"{agent.name}, {access_text(agent.network, agent.variables)}")
    for outcome in ("passed", "failed", "uncertain"):
        rows(outcome, (each.detail or label_of(each.check) for each in checks if each.outcome == outcome), most=20)
    rows("violation", case.judgement.violations, most=20)


def show_provenance(said: Provenance | None) -> None:
    if not said:
        return
    row("agent", f"{said.agent[:64]}, {access_text(said.network, said.variables)}")
    rows("attempts", (f"{number}: {(each.reason or 'admitted')[:64]}" for number, each in enumerate(said.attempts, 1)))
    if said.model_labelled_intent:
        row("intent", f"{said.model_labelled_intent} (model-labelled; no part of the verdict)")


def show_warnings(warnings: Sequence[str]) -> None:
    for warning in dict.fromkeys(warnings):
        say("  ", paint("note".ljust(10), DOUBTFUL), warning)


def show_witnesses(witnesses: Sequence[Witness]) -> None:
    def line(witness: Witness) -> str:
        said, who = witness.attestation.testimony, witness.name or witness.attestation.signer.fingerprint
        did = "checked its integrity only" if said.outcome == "intact" else f"{said.outcome} ({said.checked} replay)"
        return f"{who}, {standing_text(witness.standing)}: {did} on {said.created[:10]}"

    rows("witness", map(line, sorted(witnesses, key=lambda each: each.standing != "trusted")), most=4)


def show_ratings(ratings: Sequence[Rating]) -> None:
    def line(rating: Rating) -> str:
        said, who = rating.signed.strength, rating.name or rating.signed.signer.fingerprint
        return f"{who}, {standing_text(rating.standing)}: says {rating.score_text}, on {said.created[:10]}"

    rows("strength", map(line, ratings), most=2)


def show_report(report: Report) -> None:
    """One screen: the claim, then the four questions, each with its own answer."""
    opened, error = report.opened, report.error
    if error and error.status == "usage":
        terminal.complain(error)
        return
    headline(verdict_word(report), opened.predicate.claim.text if opened else str(report.path))
    if opened:
        show_case(opened.contents.case, opened.predicate.source.states, opened.contents.objects)
        rows("cites", opened.predicate.cites)
        show_provenance(opened.predicate.provenance or None)
    show_witnesses(report.witnesses)
    show_ratings(report.ratings)
    for question, answer in (
        ("Intact?", _intact(report)),
        ("Trusted?", _trusted(report)),
        ("Runnable?", _runnable(report)),
        ("Proven?", _proven(report)),
    ):
        word, detail = answer
        style = {"yes": GOOD, "no": BAD}.get(word, DOUBTFUL)
        say("  ", paint(question.ljust(10), STRONG), paint(word, style), f": {detail}" if detail else "")
    show_warnings(report.warnings)
    if error:
        terminal.complain(error)


def signer_line(opened: Opened) -> str:
    trust, fingerprint = opened.trust, opened.archive.signed.signer.fingerprint
    return f"signed by {trust.name}, {fingerprint}" if trust.name else f"signed by {fingerprint}"


def verdict_word(report: Report) -> str:
    if report.status not in ("ok", "not-proven") or not report.opened:
        return terminal.shouted(report.status)
    if report.replay:
        return report.replay.verdict
    verdict = report.opened.contents.case.judgement.verdict
    return verdict if verdict == "UNCERTAIN" else f"{verdict} on record"


def _intact(report: Report) -> tuple[str, str]:
    if report.status == "rejected":
        return "no", ""
    if not report.archive:
        return "not checked", ""
    if not report.opened:
        return "so far", "the signature and digests hold; the contents were not opened"
    return "yes", f"every byte is as signed; exhibit {report.opened.id[:16]}"


def _trusted(report: Report) -> tuple[str, str]:
    if report.status == "untrusted":
        return "no", ""
    if not report.opened:
        return "not checked", ""
    basis, witnesses = report.opened.trust.basis, count(report.opened.trust.witnesses)
    seen = f"; reproduced by {counted(witnesses, 'trusted witness', 'trusted witnesses')}" if witnesses else ""
    who = signer_line(report.opened) + (", whom you do not know" if basis != "trusted" else "") + seen
    return ("not asked" if basis == "any-signer" else "yes"), who


def _runnable(report: Report) -> tuple[str, str]:
    if replay := report.replay:
        if not replay.sandbox:
            return "yes", "nothing has to run; the grade follows from the trees"
        where = "with NO sandbox" if replay.sandbox == "none" else f"under {replay.sandbox}"
        environment = report.opened.predicate.environment if report.opened else None
        programs = environment.runtime.programs if isinstance(environment, PythonEnvironment) else ()
        runtime = ", ".join([f"Python {replay.python}", *programs])
        if replay.kind == "independent":
            return "yes", f"{where}, with your {runtime} and fresh builds; the wheels are the author's"
        return "yes", f"{where}; {runtime}, the wheels and the builds are the author's word"
    return ("no" if report.status == "cannot-run" else "not checked"), ""


def _proven(report: Report) -> tuple[str, str]:
    if not report.opened or report.status not in ("ok", "not-proven"):
        return "not checked", ""
    judgement = report.opened.contents.case.judgement
    if report.replay and report.replay.verdict == "FAILED":
        return "no", "the grade FAILED was reproduced here, without the agent"
    if judgement.reason or (report.replay and report.replay.divergence):
        return "no", ""
    if not report.replay:
        return "on record only", f"the author's records say that {judgement.detail}"
    if isinstance(report.opened.contents.case, MissionCase):
        return "yes", f"graded again here, without the agent: {judgement.detail}"
    runs = counted(report.replay.reruns, "run")
    if judgement.verdict == "PARTIAL":
        return "in part", f"the failure was reproduced here in {runs}; there is no fix"
    return "yes", f"reproduced here: it fails before the fix and passes after, in {runs} a side"
