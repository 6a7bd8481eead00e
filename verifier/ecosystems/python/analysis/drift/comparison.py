"""Compare what some tests depend on in two states of a project."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exhibit_format.model.records import Trace
from verifier.ecosystems.drift import Change, ChangeKind, Key, Node, Unknown
from verifier.ecosystems.python.analysis.drift.declarations import AS_SCRIPT, ON_IMPORT
from verifier.ecosystems.python.analysis.drift.graph import BlindSpot, Graph, GraphBuilder, Roots
from verifier.ecosystems.python.analysis.drift.project import Project
from verifier.ecosystems.python.analysis.drift.roots import find_test, key_of_test, traced_declarations
from verifier.ecosystems.python.analysis.drift.unknowns import UnsettledChanges
from verifier.support.wording import some_of

_ANNOTATIONS = "only its annotations differ"


@dataclass(frozen=True)
class Comparison:
    """The graphs of two states, and how they differ."""

    old: Graph
    new: Graph
    changed: list[Change]
    unknown: list[Unknown]


class _Difference(NamedTuple):
    node: Node
    kind: ChangeKind
    detail: str | None = None


def find_roots(project: Project, tests: Sequence[str], trace: Trace | None, *, qualified: bool) -> Roots:
    """Return where the graph starts: at the tests, and at what the trace saw them run and load.

    `qualified` says that the trace names each function together with its classes.
    """
    test_keys = []
    for key in map(key_of_test, tests):
        # A test that is no function, such as a doctest, stands for its whole file.
        test_keys.append(key if find_test(project, key) else Key(key.path))
    named = tuple(dict.fromkeys(test_keys))
    if trace is None:
        return Roots(named)

    ran: set[Key] = set()
    for path, names in trace.called.items():
        ran |= traced_declarations(project, path, names, qualified=qualified)
    loaded = {Key(path, ON_IMPORT if _is_source(project, path) else "") for path in trace.loaded}

    # A trace does not show whether a `__main__` block ran. It probably did if something that it uses did.
    builder = GraphBuilder(project, Roots(()))
    for path in trace.loaded:
        script = builder.node(Key(path, AS_SCRIPT)) if path.endswith(".py") else None
        if script and (path.endswith("__main__.py") or ran.intersection(script.uses)):
            ran.add(script.key)
    return Roots(named, tuple(sorted(ran)), tuple(sorted(loaded)))


def compare(old: Project, new: Project, roots: Roots, depth: int, is_test: Callable[[str], bool]) -> Comparison:
    """Return the graphs of both states, what changed in them, and what could not be followed."""
    old_builder = GraphBuilder(old, roots)
    new_builder = GraphBuilder(new, roots)
    before = old_builder.graph(depth)
    after = new_builder.graph(depth)
    keys = before.nodes.keys() | after.nodes.keys()
    old_routes = {key: route for key, route in before.routes(roots).items() if key in before.nodes}
    routes = after.routes(roots) | old_routes
    unreadable = _unreadable_files(old, new, [*keys, *roots.loaded])

    ran = {*roots.tests, *roots.ran}
    changed = []
    for key in sorted(keys):
        if key.path in unreadable:
            continue
        for node, kind, detail in _differences(old_builder.node(key), new_builder.node(key)):
            if kind == "rebound" and any(used.path in unreadable for used in node.uses):
                continue  # what a name stands for in a file that cannot be read is unknown
            if kind == "modified" and _only_annotations_differ(old, new, key):
                detail = _ANNOTATIONS
            changed.append(Change(key.path, key.symbol, node.kind, kind, routes[key], key in ran, detail))
    # First comes what ran and is nearest to a test. Changes to annotations alone come last.
    changed.sort(key=lambda change: (change.detail == _ANNOTATIONS, not change.ran, len(change.via)))

    blind_spots = before.blind_spots | after.blind_spots | _built_files(old, roots)
    blind_spots |= {BlindSpot(Key(path), problem, "python") for path, problem in unreadable.items()}
    unsettled = UnsettledChanges(old, new, roots, keys, old_builder.classes(before.nodes), is_test)
    return Comparison(before, after, changed, unsettled.unknowns(blind_spots, routes))


def _unreadable_files(old: Project, new: Project, keys: Collection[Key]) -> dict[str, str]:
    """Return the Python files of these keys that cannot be read in one of the states, each with the reason."""
    problems = {}
    for path in {key.path for key in keys if key.path.endswith(".py")}:
        problem = old.module(path).problem or new.module(path).problem
        if problem:
            problems[path] = problem
    return problems


def _built_files(project: Project, roots: Roots) -> set[BlindSpot]:
    """Return a blind spot for each file that a test loads and the source lacks, since only a build makes those."""
    missing = [key.path for key in roots.loaded if key.path not in project.tree.files]
    return {BlindSpot(Key(path), "the build makes it", "build") for path in missing if ".dist-info/" not in path}


def _only_annotations_differ(old: Project, new: Project, key: Key) -> bool:
    before, after = old.declaration(key), new.declaration(key)
    return bool(before and after and before.same_but_for_annotations(after))


def _is_source(project: Project, path: str) -> bool:
    return path.endswith(".py") and not project.module(path).problem


def _differences(old: Node | None, new: Node | None) -> Iterator[_Difference]:
    """Yield how one declaration differs between two states. One that changes its kind is removed and added."""
    if not old or not new or old.kind != new.kind:
        if old:
            yield _Difference(old, "removed")
        if new:
            yield _Difference(new, "added")
    elif old.digest != new.digest:
        yield _Difference(new, "modified")
    elif old.binds != new.binds:
        name = min(name for name, _ in old.binds.items() ^ new.binds.items())
        old_targets = set(old.binds.get(name, ()))
        new_targets = set(new.binds.get(name, ()))
        lost = some_of(old_targets - new_targets) or "nothing"
        gained = some_of(new_targets - old_targets) or "nothing"
        yield _Difference(new, "rebound", f"{name}: {lost} was replaced by {gained}")
