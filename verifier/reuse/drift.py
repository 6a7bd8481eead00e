"""Find what changed, in a later state of a project, among the code that an exhibit's tests depend on."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.reader import Opened
from verifier.ecosystems.drift import Differences, DriftAnalysis, Key, Node
from verifier.ecosystems.registry import capabilities_for
from verifier.reuse.drift_delta import Delta, Side, apply_delta, digest_of, make_delta
from verifier.sandbox.context import Context
from verifier.source.intake import carry_submodules, open_repository, take_state
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.wording import counted

DEFAULT_DEPTH = 3


class Excerpt(msgspec.Struct, frozen=True):
    """The later text of a declaration that changed. `source` is None when it did not fit the budget."""

    path: str
    symbol: str
    bytes: int
    source: str | None


@dataclass(frozen=True)
class Drift:
    """How the state `at` differs from one side of an exhibit."""

    exhibit: str
    side: Side
    depth: int
    at: State
    differences: Differences
    excerpts: list[Excerpt] | None
    warnings: list[str]

    @property
    def outcome(self) -> Literal["changed", "unknown", "unchanged"]:
        if self.differences.changed:
            return "changed"
        if any(unknown.suspects for unknown in self.differences.unknown):
            return "unknown"
        return "unchanged"

    @property
    def message(self) -> str:
        things = f"{counted(len(self.differences.old), 'thing')} that the tests depend on, to depth {self.depth}"
        if self.outcome == "changed":
            return f"{counted(len(self.differences.changed), 'change')} among the {things}"
        if self.outcome == "unknown":
            return f"no change seen in the {things}, but code changed where references cannot be followed"
        return f"no change in the {things}"

    @property
    def error(self) -> NotProven | None:
        """The error that the command reports, unless nothing changed."""
        if self.outcome == "unchanged":
            return None
        reason = "drifted" if self.outcome == "changed" else "drift-unknown"
        return NotProven(reason, self.message, "`exf retest` tells whether the tests still pass")

    def delta(self) -> Delta:
        """Return what turns the exhibit's graph into the later one."""
        differences = self.differences
        return make_delta(differences.old, differences.new, exhibit=self.exhibit, side=self.side, depth=self.depth)


def find_drift(
    opened: Opened,
    context: Context,
    *,
    repo: str | None = None,
    at: str = "HEAD",
    side: Side | None = None,
    depth: int = DEFAULT_DEPTH,
    budget: int | None = None,
) -> Drift:
    """Compare a side of the exhibit with `at`, which is a revision of `repo`, a folder or an sdist.

    With a `budget` in bytes, the result has excerpts.
    """
    if side is None:
        side = "fixed" if FIXED in opened.contents.states else "buggy"
    analysis = _analyse(opened, side)
    state, tree = _read_state(repo, at, ObjectStore(opened.contents.objects.hash_format), context)
    context.progress.step("Following references")
    differences = analysis.compare(tree, depth)
    excerpts = None if budget is None else _excerpts(differences, budget)
    warnings = []
    if not analysis.knows_what_ran:
        warnings.append("no function is on record as having run, so only references were followed")
    return Drift(opened.id, side, depth, state, differences, excerpts, warnings)


def rebuild_graph(opened: Opened, delta: Delta) -> dict[Key, Node]:
    """Return the graph of the later state, from the exhibit and a delta alone."""
    if delta.exhibit != opened.id:
        raise Rejected("delta-mismatch", "the delta was saved for another exhibit")
    return apply_delta(_analyse(opened, delta.side).graph(delta.depth), delta)


def drift_fields(drift: Drift) -> dict[str, Any]:
    """Return the fields of the command's JSON."""
    differences = drift.differences
    fields = outcome_fields(drift.error, drift.message) | {
        "id": drift.exhibit,
        "outcome": drift.outcome,
        "side": drift.side,
        "at": {"commit": drift.at.commit, "tree": drift.at.tree},
        "depth": drift.depth,
        "compared": len(differences.old),
        "beyond_depth": differences.beyond_depth,
        "changed": msgspec.to_builtins(differences.changed),
        "unknown": msgspec.to_builtins(differences.unknown),
        "graphs": {"old": digest_of(differences.old), "new": digest_of(differences.new)},
        "warnings": drift.warnings,
    }
    if drift.excerpts is not None:
        fields["excerpts"] = msgspec.to_builtins(drift.excerpts)
    return fields


def _analyse(opened: Opened, side: Side) -> DriftAnalysis:
    """Return what the tests depend on in one side of an exhibit that the judge admits."""
    case = opened.flip
    if case.judgement.reason:
        raise NotProven(case.judgement.reason, case.judgement.detail)
    if side not in case.sides.trees:
        raise UsageError("missing-state", f"this exhibit has a {BUGGY} state only", "leave out --side")
    trace = next((trace for trace in case.records.traces if trace.side == side), None)
    capabilities = capabilities_for(opened.predicate.environment)
    return capabilities.drift(case.sides.trees[side], case.claim.tests, trace, case.sides.is_test_file)


def _read_state(repo: str | None, at: str, objects: ObjectStore, context: Context) -> tuple[State, Tree]:
    context.progress.step("Reading the source")
    repository = open_repository(repo, context.cache, context.progress, wanted=[at])
    try:
        state = take_state(at, repository, objects)
        submodules = carry_submodules(objects, [state], repository.root if repository else None)
        return state, read_tree(objects, state.tree, submodules)
    except Rejected as error:  # the exhibit is not at fault
        raise UsageError(error.reason, f"{at} cannot be read: {error.message}", error.hint) from None


def _excerpts(differences: Differences, budget: int) -> list[Excerpt]:
    """Return an excerpt for each change, in order, so that the budget goes first to what ran nearest to the test."""
    excerpts = []
    for change in differences.changed:
        if change.change == "removed":
            continue
        source = differences.later_source(Key(change.path, change.symbol))
        if source is None:
            continue
        size = len(source.encode(errors="replace"))
        if size <= budget:
            budget -= size
        else:
            source = None
        excerpts.append(Excerpt(change.path, change.symbol, size, source))
    return excerpts
