"""What is particular to a review, which looks for what a branch broke.

A review is an investigation with the states the other way round: the buggy state is the branch, and the fixed state is
the commit at which it left its base. So the same judge decides, and every verifier can replay the exhibit.
"""

import dataclasses
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.model.flip import BUGGY, FIXED, FLIP_RULES
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.registry import rules_for
from verifier.agents.investigation.briefing import Refusal
from verifier.agents.investigation.placing import with_test
from verifier.pack.packing import default_path
from verifier.pack.proof import Proof, prove, read_request
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.source.git import find_repository
from verifier.source.intake import Intake
from verifier.source.intake.worktree import uncommitted_paths
from verifier.support.progress import SILENT
from verifier.support.wording import some_of
from verifier.trial.concerns import concerns_of

SILENCE_HINT = "that does not show that the branch is sound. The buggy side is the branch, and the fixed side its base"

_CLAIM = """\
Regression, not a fix: the test passes on the base {base} and fails on the branch {branch}

A review found this. The buggy state is the branch. The fixed state is the commit at which it left its base,
plus the test. So "the fix" only undoes the branch, and the exhibit holds no repair."""

# The rules admit these, for a reader to weigh. Nobody has asked a review for a claim, so it stays silent on them.
_NO_FINDING = {
    "new-name": "the test may fail only because the branch removed or renamed something",
    "missing-module": "the test fails because a module is missing on the branch",
    "reads-source": "the test reads code as text",
}
# What the judge says of a test that failed in its body, when there is no fix: nothing, or one of these.
_FAILED_IN_SOME_WAY = (None, "wrong-failure", "vacuous")
_ON_BRANCH_ALONE = "with the branch's own dependencies, settings and test files"
_HINTS = {
    "empty-range": "check the branch out, or name it with --buggy",
    "missing-state": "a review needs the branch's history, so name a revision with --buggy",
}


def check_review(request: PackRequest) -> None:
    """Raise UsageError for options that do not go with a review."""
    if not request.base:
        raise UsageError("bad-option", "--review needs --base", "name what the branch started from, as in --base main")
    if request.claim is not None:
        raise UsageError("bad-option", "a review takes no --claim", "leave out --claim, or else --review and --base")
    if request.fixed is not None:
        raise UsageError("bad-option", "a review has no fix, so it takes no --fixed", "name the branch with --buggy")
    if request.waivers or request.rules == FLIP_RULES:
        message = f"a review speaks only when every rule holds, so it takes neither --waive nor --rules {FLIP_RULES}"
        raise UsageError("bad-option", message)


def read_review(request: PackRequest, context: Context) -> tuple[PackRequest, Intake]:
    """Return the request with a review's claim, and the states with the branch as the buggy one.

    The branch is read as a fix would be, so the date that bounds the dependencies is the later of the two.
    """
    try:
        intake = read_request(dataclasses.replace(request, buggy=None, fixed=request.buggy or "HEAD"), context)
    except UsageError as error:
        if error.reason not in _HINTS:
            raise
        raise UsageError(error.reason, error.message, _HINTS[error.reason]) from None
    repository = find_repository(intake.root) if intake.root and not request.buggy else None
    uncommitted = uncommitted_paths(repository) if repository else []
    if uncommitted:
        context.progress.note(f"uncommitted changes are not reviewed: {some_of(uncommitted)}")

    base, branch = intake.states[BUGGY], intake.states[FIXED]
    assert base.commit and branch.commit  # only commits have a merge base
    claim = _CLAIM.format(base=base.commit[:12], branch=branch.commit[:12])
    return dataclasses.replace(request, claim=claim), dataclasses.replace(intake, states={BUGGY: branch, FIXED: base})


def review_path(intake: Intake) -> Path:
    """Return a file name made of the project's name and the branch's commit, which no exhibit of a fix has."""
    path = default_path(dataclasses.replace(intake, name=intake.name or "branch", states={BUGGY: intake.states[BUGGY]}))
    return path.with_stem(f"{path.stem}-regression")


def objection_to_finding(
    request: PackRequest, intake: Intake, proof: Proof, test: bytes, context: Context
) -> Refusal | None:
    """Return why a test that the judge admitted still shows no regression, or None if it shows one."""
    [path] = request.tests
    for concern in concerns_of(proof.case, proof.draft.environment):
        if concern.code in _NO_FINDING:
            return Refusal(concern.code, f"{_NO_FINDING[concern.code]}, which is no finding", test)
        if concern.code == "not-analysed" and concern.path == path:
            return Refusal(concern.code, "the test is too large or unusual for exf to check what it relies on", test)
    return _objection_on_branch_alone(request, intake, proof, test, context)


def _objection_on_branch_alone(
    request: PackRequest, intake: Intake, proof: Proof, test: bytes, context: Context
) -> Refusal | None:
    """Run the first admitted test on the branch as it is, and return a refusal unless it fails there in the same way.

    Both sides of the proof had the base's settings and test files, and may have had its dependencies. A branch that
    moves to a new version of a library fails with the old one, and has broken nothing.
    """
    [path] = request.tests
    first_test = proof.case.claim.tests[0]
    context.progress.step("Running the test on the branch with its own dependencies")
    branch = with_test(dataclasses.replace(intake, states={BUGGY: intake.states[BUGGY]}), path, test)
    once = dataclasses.replace(
        request,
        tests=(first_test,),
        expect=request.expect or "AssertionError",
        reruns=1,
        also=(),
    )
    # Silently, or the live view would show this one run in place of the trial.
    alone = prove(once, branch, dataclasses.replace(context, progress=SILENT))
    reason = alone.case.judgement.reason
    if reason not in _FAILED_IN_SOME_WAY:
        assert reason
        return Refusal(reason, f"{_ON_BRANCH_ALONE}, {alone.message}", test)
    # Otherwise the base's dependencies could cause the one failure, and the test's own need of them the other.
    in_proof = _exception_on_branch(proof.case, first_test)
    on_its_own = _exception_on_branch(alone.case, first_test)
    if on_its_own != in_proof:
        message = f"{_ON_BRANCH_ALONE}, {first_test} fails with {on_its_own}, and not with {in_proof}"
        return Refusal("wrong-failure", message, test)
    return None


def _exception_on_branch(case: FlipCase, test: str) -> str | None:
    """Return the class of a test's failure in the first run on the branch, or None if it did not fail."""
    first_run = case.records.runs[BUGGY][0]
    failure = rules_for(case.claim).results_in(case.claim, case.sides, first_run, [test])[test].failure
    return failure.exception if failure else None
