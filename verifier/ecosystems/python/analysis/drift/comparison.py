"""Compare what some tests depend on in two states of a project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from exhibit_format.model.records import Trace
from exhibit_format.rules.python.test_files import TestFiles
from verifier.ecosystems.python.analysis.drift.declarations import AS_SCRIPT, ON_IMPORT, Kind
from verifier.ecosystems.python.analysis.drift.graph import BlindSpot, Graph, Node, Roots, Surveyor
from verifier.ecosystems.python.analysis.drift.project import Key, Project
from verifier.ecosystems.python.analysis.drift.roots import find_test, key_of_test, traced
from verifier.ecosystems.python.analysis.drift.unknowns import Suspects, Unknown
from verifier.support.wording import some_of

How = Literal["modified", "removed", "added", "rebound"]

_ANNOTATIONS = "only its annotations differ"


class Change(Struct, frozen=True):
    """`rebound` is a declaration that reads the same, but one of whose names now stands for something else."""

    path: str
    symbol: str
    kind: Kind
    change: How
    via: tuple[str, ...]
    ran: bool
    detail: str | None = None


@dataclass(frozen=True)
class Comparison:
    old: Graph
    new: Graph
    changed: list[Change]
    unknown: list[Unknown]


def find_roots(project: Project, tests: Sequence[str], trace: Trace | None, *, qualified: bool) -> Roots:
    named = dict.fromkeys(key if find_test(project, key) else Key(key.path) for key in map(key_of_test, tests))
    called, loaded = (trace.called, trace.loaded) if trace else ({}, ())
    ran = {key for path, names in called.items() for key in traced(project, path, names, qualified=qualified)}
    passive = {Key(path, ON_IMPORT if _is_source(project, path) else "") for path in loaded}
    surveyor = Surveyor(project, Roots(()))
    for path in loaded:
        script = surveyor.node(Key(path, AS_SCRIPT)) if path.endswith(".py") else None
        if script and (path.endswith("__main__.py") or ran.intersection(script.uses)):
            ran.add(script.key)
    return Roots(tuple(named), tuple(sorted(ran)), tuple(sorted(passive)))


def compare(old: Project, new: Project, roots: Roots, depth: int, is_test: TestFiles) -> Comparison:
    then, now = Surveyor(old, roots), Surveyor(new, roots)
    before, after = then.graph(depth), now.graph(depth)
    routes = after.routes(roots) | {key: route for key, route in before.routes(roots).items() if key in before.nodes}
    keys = before.nodes.keys() | after.nodes.keys()
    spots = before.blind_spots | after.blind_spots
    used = {key.path for key in (*keys, *roots.loaded) if key.path.endswith(".py")}
    unread = {path: problem for path in used if (problem := old.module(path).problem or new.module(path).problem)}
    spots |= {BlindSpot(Key(path), problem, "python") for path, problem in unread.items()}
    # Only a build makes a file that a test loads and the source lacks.
    built = (key for key in roots.loaded if key.path not in old.tree.files and ".dist-info/" not in key.path)
    spots |= {BlindSpot(Key(key.path), "the build makes it", "build") for key in built}
    changed, ran = [], {*roots.tests, *roots.ran}
    for key in sorted(keys):
        for node, how, detail in _differences(then.node(key), now.node(key)) if key.path not in unread else ():
            if how != "rebound" or not any(each.path in unread for each in node.uses):
                detail = _ANNOTATIONS if how == "modified" and _only_annotations(old, new, key) else detail
                changed.append(Change(key.path, key.symbol, node.kind, how, routes[key], key in ran, detail))
    changed.sort(key=lambda each: (each.detail == _ANNOTATIONS, not each.ran, len(each.via)))
    suspects = Suspects(old, new, roots, keys, then.classes(before.nodes), is_test)
    return Comparison(before, after, changed, suspects.unknowns(spots, routes))


def _only_annotations(old: Project, new: Project, key: Key) -> bool:
    before, after = old.declaration(key), new.declaration(key)
    return bool(before and after and before.same_but_for_annotations(after))


def _is_source(project: Project, path: str) -> bool:
    return path.endswith(".py") and not project.module(path).problem


def _differences(old: Node | None, new: Node | None) -> Iterator[tuple[Node, How, str | None]]:
    if not old or not new or old.kind != new.kind:
        if old:
            yield old, "removed", None
        if new:
            yield new, "added", None
    elif old.digest != new.digest:
        yield new, "modified", None
    elif old.binds != new.binds:
        name = min(name for name, _ in old.binds.items() ^ new.binds.items())
        was, now = set(old.binds.get(name, ())), set(new.binds.get(name, ()))
        yield new, "rebound", f"{name}: {some_of(was - now) or 'nothing'} gave way to {some_of(now - was) or 'nothing'}"
