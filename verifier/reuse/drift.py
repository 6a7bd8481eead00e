"""From a verified exhibit and a later state of its project to what drifted."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.case import FlipCase
from verifier.ecosystems.python.analysis.drift.comparison import Change, Comparison, compare, find_roots
from verifier.ecosystems.python.analysis.drift.delta import Delta, apply_delta, digest_of, make_delta
from verifier.ecosystems.python.analysis.drift.graph import Node, Roots, Surveyor
from verifier.ecosystems.python.analysis.drift.project import Key, Layout, Project
from verifier.sandbox.context import Context
from verifier.source.intake import carry_submodules, open_repository, take_state
from verifier.support.errors import NotProven, outcome_fields
from verifier.support.wording import counted

DEFAULT_DEPTH = 3
Side = Literal["buggy", "fixed"]


class Excerpt(msgspec.Struct, frozen=True):
    """`source` is None when the declaration did not fit the budget."""

    path: str
    symbol: str
    bytes: int
    source: str | None


@dataclass(frozen=True)
class Drift:
    exhibit: str
    side: Side
    depth: int
    at: State
    comparison: Comparison
    excerpts: list[Excerpt] | None
    warnings: list[str]

    @property
    def outcome(self) -> Literal["changed", "unknown", "unchanged"]:
        if self.comparison.changed:
            return "changed"
        return "unknown" if any(each.suspects for each in self.comparison.unknown) else "unchanged"

    @property
    def message(self) -> str:
        things = f"{counted(len(self.comparison.old.nodes), 'thing')} that the tests depend on, to depth {self.depth}"
        return {
            "changed": f"{counted(len(self.comparison.changed), 'change')} among the {things}",
            "unknown": f"no change seen in the {things}, but code changed where references cannot be followed",
            "unchanged": f"no change in the {things}",
        }[self.outcome]

    @property
    def error(self) -> NotProven | None:
        reason = {"changed": "drifted", "unknown": "drift-unknown"}.get(self.outcome)
        return NotProven(reason, self.message, "`exf retest` tells whether the tests still pass") if reason else None

    def delta(self) -> Delta:
        old, new = self.comparison.old.nodes, self.comparison.new.nodes
        return make_delta(old, new, exhibit=self.exhibit, side=self.side, depth=self.depth)


class _Start(NamedTuple):
    case: FlipCase
    side: Side
    layout: Layout
    project: Project
    roots: Roots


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
    """`at` is a revision of `repo`, a folder or an sdist. With a `budget` in bytes, the result has excerpts."""
    start = _start(opened, side)
    state, tree = _read_state(repo, at, start.project.tree.objects, context)
    context.progress.step("Following references")
    now = Project(tree, start.layout)
    comparison = compare(start.project, now, start.roots, depth, start.case.sides.is_test_file)
    excerpts = None if budget is None else _excerpts(now, comparison.changed, budget)
    warnings = [] if start.roots.ran else ["no function is on record as having run, so only references were followed"]
    return Drift(opened.id, start.side, depth, state, comparison, excerpts, warnings)


def rebuild_graph(opened: Opened, delta: Delta) -> dict[Key, Node]:
    """The graph of the later state, out of the exhibit and a delta alone."""
    if delta.exhibit != opened.id:
        raise Rejected("delta-mismatch", "the delta was saved for another exhibit")
    start = _start(opened, delta.side)
    return apply_delta(Surveyor(start.project, start.roots).graph(delta.depth).nodes, delta)


def drift_fields(drift: Drift) -> dict[str, Any]:
    comparison = drift.comparison
    fields = outcome_fields(drift.error, drift.message) | {
        "id": drift.exhibit,
        "outcome": drift.outcome,
        "side": drift.side,
        "at": {"commit": drift.at.commit, "tree": drift.at.tree},
        "depth": drift.depth,
        "compared": len(comparison.old.nodes),
        "beyond_depth": len(comparison.old.beyond),
        "changed": msgspec.to_builtins(comparison.changed),
        "unknown": msgspec.to_builtins(comparison.unknown),
        "graphs": {"old": digest_of(comparison.old.nodes), "new": digest_of(comparison.new.nodes)},
        "warnings": drift.warnings,
    }
    return fields if drift.excerpts is None else fields | {"excerpts": msgspec.to_builtins(drift.excerpts)}


def _start(opened: Opened, wanted: Side | None) -> _Start:
    case, environment = opened.flip, opened.predicate.environment
    if case.judgement.reason or not isinstance(environment, PythonEnvironment):
        raise NotProven(case.judgement.reason or "not-run", case.judgement.detail)
    side: Side = wanted or ("fixed" if FIXED in case.sides.trees else "buggy")
    if side not in case.sides.trees:
        raise UsageError("missing-state", f"this exhibit has a {BUGGY} state only", "leave out --side")
    layout = Layout(environment.import_paths, environment.package_folders)
    project = Project(case.sides.trees[side], layout)
    trace = next((each for each in case.records.traces if each.side == side), None)
    qualified = tuple(map(int, environment.runtime.minor_version.split("."))) >= (3, 11)
    return _Start(case, side, layout, project, find_roots(project, case.claim.tests, trace, qualified=qualified))


def _read_state(repo: str | None, at: str, like: ObjectStore, context: Context) -> tuple[State, Tree]:
    context.progress.step("Reading the source")
    repository = open_repository(repo, context.cache, context.progress, wanted=[at])
    objects = ObjectStore(like.hash_format)
    try:
        state = take_state(at, repository, objects)
        submodules = carry_submodules(objects, [state], repository.root if repository else None)
        return state, read_tree(objects, state.tree, submodules)
    except Rejected as error:  # the exhibit is not at fault
        raise UsageError(error.reason, f"{at} cannot be read: {error.message}", error.hint) from None


def _excerpts(project: Project, changes: list[Change], budget: int) -> list[Excerpt]:
    """In the order of the changes, so what ran and what is nearest to the test has first call on the budget."""
    found = []
    for each in changes:
        if each.change != "removed" and project.declaration(Key(each.path, each.symbol)):
            source = project.module(each.path).source(each.symbol)
            size = len(source.encode(errors="replace"))
            fits = size <= budget
            found.append(Excerpt(each.path, each.symbol, size, source if fits else None))
            budget -= size if fits else 0
    return found
