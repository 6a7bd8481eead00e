"""Did an exhibit's tests run what other code changes?"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.git.trees import Tree, lay_over
from exhibit_format.model.flip import BUGGY, EXPECT_TIMEOUT, FIXED
from exhibit_format.model.records import RunRecord, Trace
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip2.judge import contacts_with_change
from exhibit_format.rules.registry import rules_for
from verifier.reuse.results import runs_as_fix
from verifier.reuse.retester import PreparedCode, Retester
from verifier.trial.flip_runs import TRACING_SLOWDOWN
from verifier.trial.harness import Harness


@dataclass(frozen=True)
class ReachCheck:
    """`objection` says why the change did not run, if it did not. Only test code opened the `opened_by_tests`."""

    objection: str | None
    opened_by_tests: frozenset[str]
    traces: Sequence[Trace] = ()


def check_reach(retester: Retester, prepared: PreparedCode, passing: Sequence[RunRecord]) -> ReachCheck:
    """Trace the named tests on code that passed them in these runs, and hold it to the exhibit's rule for a fix."""
    harness = _as_fix(retester, prepared)
    claim, runs = runs_as_fix(retester.case, passing)
    traces: list[Trace] = []
    objection = None
    for side in (FIXED, BUGGY):  # a fix that only deletes leaves nothing to reach on its own side
        slowdown = 1 if side == BUGGY and claim.expect == EXPECT_TIMEOUT else TRACING_SLOWDOWN
        traces.append(harness.trace(side, claim.tests, slowdown=slowdown))
        judgement = rules_for(claim).judge(claim, harness.sides, Records(runs, tuple(traces)), harness.builds)
        objection = judgement.detail if judgement.reason == "vacuous" else None
        if not objection:
            break
    contacts = contacts_with_change(traces, harness.sides)
    used_by_product = {contact.path for contact in contacts if contact.how != "opened"}
    return ReachCheck(objection, frozenset(contact.path for contact in contacts) - used_by_product, traces)


def _as_fix(retester: Retester, prepared: PreparedCode) -> Harness:
    """Return a harness whose buggy side is the exhibit's, and whose fixed side is the prepared code."""
    harness = prepared.harness
    code = harness.sides.trees[BUGGY]
    buggy = retester.sides.trees[BUGGY]
    config = harness.sides.config
    if config and config not in buggy.files:  # the code has made the runner read a copy
        buggy = Tree(buggy.objects, lay_over(buggy.files, {config: code.files[config]}))
    sides = dataclasses.replace(harness.sides, trees={BUGGY: buggy, FIXED: code})
    builds = {}
    if harness.builds:
        build = harness.builds[BUGGY]
        builds = {BUGGY: retester.opened.contents.builds.get(BUGGY, build), FIXED: build}
    return dataclasses.replace(harness, sides=sides, builds=builds)
