"""`exf bisect`: find the commit that brought a failure in."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from verifier.cli import screens, terminal
from verifier.cli.options import EnvironmentSource, ExhibitFile, Json, Reruns, SandboxOption
from verifier.cli.progress import showing_progress
from verifier.cli.trust_options import CodeTrustOptions
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.support.wording import counted, emulation_note
from verifier.verify.verifying import open_verified

if TYPE_CHECKING:
    from verifier.reuse.bisect import Bisection
    from verifier.source.git import CommitSummary


def command(
    *,
    file: ExhibitFile,
    repo: Annotated[
        str | None, Option(metavar="PATH", help="A clone with the history.", show_default="this one")
    ] = None,
    good: Annotated[str, Option(metavar="REV", help="An older commit where the tests pass.", show_default=False)],
    bad: Annotated[
        str | None, Option(metavar="REV", help="A commit where they fail.", show_default="the exhibit's buggy one")
    ] = None,
    trust: CodeTrustOptions,
    reruns: Reruns = None,
    source: EnvironmentSource,
    sandbox: SandboxOption = "auto",
    json: Json = False,
) -> None:
    """Find the commit that brought an exhibit's failure in. Your checkout is left alone."""
    from verifier.reuse.bisect import bisect, open_history
    from verifier.reuse.retester import Retester

    opened = open_verified(file, trust.policy(), trust.now())
    with showing_progress() as progress:
        retester = Retester(opened, source.replay_options(reruns), Context(sandbox, progress))
        result = bisect(retester, open_history(repo), good, bad)
    message = _success_message(result, retester.reruns)
    if json:
        terminal.print_json(outcome_fields(result.error, message) | {"file": file, "id": opened.id} | _fields(result))
    else:
        screens.headline(result.outcome.upper(), _headline(result))
        terminal.row("exhibit", retester.case.claim.text.strip().partition("\n")[0])
        _show(result, message)
    if result.error:
        terminal.fail(result.error)


def _headline(result: "Bisection") -> str:
    if not result.culprit:
        return "No single commit is shown to have brought the failure in"
    return f"{result.culprit.oid[:12]} brought the failure in: {result.culprit.subject}"


def _success_message(result: "Bisection", reruns: int) -> str:
    culprit = result.culprit
    if not culprit:
        return ""
    parents = "its parent" if len(culprit.parents) == 1 else "each parent of this merge"
    return f"the failure shows at {culprit.oid[:12]} and the tests pass at {parents}, in {counted(reruns, 'run')} each"


def _fields(result: "Bisection") -> dict[str, Any]:
    steps = [
        {
            "commit": step.commit.oid,
            "subject": step.commit.subject,
            "mark": step.mark,
            "outcome": step.outcome.kind,
            "reason": step.outcome.reason,
            "message": step.outcome.message,
            "reruns": step.outcome.runs,
            "warnings": list(step.outcome.warnings),
        }
        for step in result.steps
    ]
    return {
        "outcome": result.outcome,
        "culprit": result.culprit.oid if result.culprit else None,
        "candidates": [commit.oid for commit in result.candidates],
        "good": result.good,
        "bad": result.bad,
        "commits": result.commits,
        "steps": steps,
        "emulated": result.emulated,
    }


def _show(result: "Bisection", message: str) -> None:
    tried = len({step.commit.oid for step in result.steps})
    span = f"{result.good[:12]}..{result.bad[:12]}"
    terminal.row("range", f"{span}, {counted(result.commits, 'commit')}; {tried} tried, with both ends")
    skipped = [step for step in result.steps if step.mark == "skipped"]
    terminal.rows("skipped", (f"{each.commit.oid[:12]} {each.outcome.reason or each.outcome.kind}" for each in skipped))
    if result.culprit:
        terminal.row("culprit", _line(result.culprit))
        terminal.row("result", message)
    else:
        terminal.rows("candidate", map(_line, result.candidates), limit=30)
    if result.emulated:
        screens.show_warnings([emulation_note(result.emulated)])


def _line(commit: "CommitSummary") -> str:
    return f"{commit.oid} {commit.date:%Y-%m-%d} {commit.subject}"
