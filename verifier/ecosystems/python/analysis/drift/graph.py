"""The graph of what some tests depend on in one state of a project."""

import ast
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from verifier.ecosystems.python.analysis.drift.declarations import ON_IMPORT, Declaration, Kind
from verifier.ecosystems.python.analysis.drift.project import Key, Project, Target
from verifier.ecosystems.python.analysis.drift.references import uses_of
from verifier.ecosystems.python.analysis.drift.roots import find_test, run_for

GAP = "..."  # in a path from a test: the trace shows that the next step was reached, and the text does not show how


class Node(Struct, frozen=True, kw_only=True):
    """`binds` has what each name in the declaration stands for, and `uses` all that it leads to."""

    path: str
    symbol: str
    kind: Kind
    digest: str
    binds: dict[str, tuple[str, ...]] = {}
    uses: tuple[Key, ...] = ()

    @property
    def key(self) -> Key:
        return Key(self.path, self.symbol)


class BlindSpot(NamedTuple):
    """A reference that cannot be followed, and where it could lead. `place` goes with the `reach` of a file."""

    key: Key
    why: str
    reach: Literal["file", "classes", "python", "build"]
    place: str = ""


@dataclass(frozen=True)
class Roots:
    """`ran` is followed like a test. `loaded` is code that ran on import, followed one step, and data."""

    tests: tuple[Key, ...]
    ran: tuple[Key, ...] = ()
    loaded: tuple[Key, ...] = ()


@dataclass
class Graph:
    nodes: dict[Key, Node] = field(default_factory=dict)
    blind_spots: set[BlindSpot] = field(default_factory=set)
    beyond: set[Key] = field(default_factory=set)  # one step past the depth

    def routes(self, roots: Roots) -> dict[Key, tuple[str, ...]]:
        """The shortest path from a test to each node, by references alone where there is one."""
        routes: dict[Key, tuple[str, ...]] = {}
        start = str(roots.tests[0]) if len(roots.tests) == 1 else "the tests"
        named = {key: (str(key),) for key in roots.tests}
        self._spread(named, routes)
        called = {each for key in roots.ran if key in self.nodes for each in self.nodes[key].uses if each != key}
        for keys in ([key for key in roots.ran if key not in called], roots.ran, roots.loaded, self.nodes):
            self._spread({key: (start, GAP, str(key)) for key in keys if key not in routes}, routes)
        return routes

    def _spread(self, starts: Mapping[Key, tuple[str, ...]], routes: dict[Key, tuple[str, ...]]) -> None:
        routes.update(starts)
        waiting = deque(starts)
        while waiting:
            key = waiting.popleft()
            for each in self.nodes[key].uses if key in self.nodes else ():
                if each in self.nodes and each not in routes:
                    routes[each] = (*routes[key], str(each))
                    waiting.append(each)


class _Described(NamedTuple):
    node: Node
    attributes: Collection[str] = ()
    blind_spots: Collection[BlindSpot] = ()
    on_self: Collection[str] = ()


class Surveyor:
    def __init__(self, project: Project, roots: Roots) -> None:
        self.project, self._roots = project, roots
        self._known: dict[Key, _Described | None] = {}

    def node(self, key: Key) -> Node | None:
        described = self._described(key)
        return described.node if described else None

    def graph(self, depth: int) -> Graph:
        # `order.total` may be a member of any class in play, and a first walk tells which those are.
        return self._walk(depth, self.classes(self._walk(depth, ()).nodes))

    def classes(self, keys: Iterable[Key]) -> set[Key]:
        near = {each for key in keys for each in (key, key.owner)}
        return {each for key in near if self.project.is_class(key) for each in self.project.lineage(key)}

    def _walk(self, depth: int, classes: Collection[Key]) -> Graph:
        graph, roots, members = Graph(), self._roots, self._members_by_name(classes)
        started = [each for test in roots.tests for each in (*find_test(self.project, test), *self._around(test))]
        level = {*roots.tests, *started, *roots.ran}
        for left in range(depth, -1, -1):
            level |= set(roots.loaded if left <= 1 else ())
            reached: set[Key] = set()
            for key in sorted(level - graph.nodes.keys()):
                if described := self._described(key):
                    node = described.node
                    likely = (each for name in described.attributes for each in members.get(name, ()))
                    uses = tuple(sorted({*node.uses, *likely, *self._on_self(described, classes)} - {key}))
                    graph.nodes[key] = replace(node, uses=uses)
                    graph.blind_spots.update(described.blind_spots)
                    reached.update(uses)
            level = reached
        graph.beyond = level - graph.nodes.keys()
        return graph

    def _members_by_name(self, classes: Iterable[Key]) -> dict[str, list[Key]]:
        members: dict[str, list[Key]] = {}
        for owner in classes:
            for each in self.project.module(owner.path).members(owner.symbol):
                members.setdefault(each.name, []).append(Key(owner.path, each.symbol))
        return members

    def _on_self(self, described: _Described, classes: Iterable[Key]) -> set[Key]:
        """`self` may be of any subclass in play."""
        project, owner = self.project, described.node.key.owner
        heirs = [each for each in classes if owner in project.lineage(each)] if described.on_self else []
        return {found for heir in heirs for name in described.on_self for found in project.member(heir, name)}

    def _around(self, test: Key) -> set[Key]:
        return run_for(self.project, test) if test.symbol else set()

    def _described(self, key: Key) -> _Described | None:
        if key not in self._known:
            self._known[key] = self._describe(key)
        return self._known[key]

    def _describe(self, key: Key) -> _Described | None:
        project = self.project
        if not key.symbol:
            return self._whole_file(key) if key.path in project.tree.files else None
        if declaration := project.declaration(key):
            return self._declared(key, declaration)
        if key in self._roots.tests and (found := find_test(project, key)):  # inherited, or imported
            binds, uses = {key.symbol: tuple(map(str, found))}, (*found, *self._around(key))
            return _Described(Node(path=key.path, symbol=key.symbol, kind="method", digest="", binds=binds, uses=uses))
        return None

    def _whole_file(self, key: Key) -> _Described:
        node = Node(path=key.path, symbol="", kind="file", digest=self.project.tree.files[key.path].oid)
        problem = self.project.module(key.path).problem if key.path.endswith(".py") else None
        return _Described(node, (), [BlindSpot(key, problem, "python")] if problem else [])

    def _declared(self, key: Key, declaration: Declaration) -> _Described:
        used = uses_of(declaration)
        leads = self._implied(key, declaration)
        binds: dict[str, set[str]] = {}
        blind = {_dynamic(key, call) for call in used.dynamic}
        for reference in used.references:
            targets, attributes = self.project.resolve(reference, key)
            used.attributes |= attributes
            binds.setdefault(".".join(reference.words), set()).update(each.name for each in targets)
            leads |= {each.key for each in targets if each.sort == "symbol"}
            blind |= {spot for each in targets for spot in self._unfollowed(key, reference.words, each)}
        if key in self._roots.tests:
            leads |= (around := self._around(key))
            binds["its fixtures and set-up"] = set(map(str, around))
        node = Node(
            path=key.path,
            symbol=key.symbol,
            kind=declaration.kind,
            digest=declaration.digest,
            binds={name: tuple(sorted(found)) for name, found in sorted(binds.items()) if found},
            uses=tuple(sorted(leads)),
        )
        return _Described(node, used.attributes, blind, {each.words[1] for each in used.references if each.on_self})

    def _implied(self, key: Key, declaration: Declaration) -> set[Key]:
        """What is used without being named: a member's class, and the members that Python or a library calls for."""
        module = self.project.module(key.path)
        found = [declaration.owner or ON_IMPORT]
        if declaration.kind == "class":
            # A decorator, a base or a metaclass may read any constant, as with dataclasses and enums.
            is_plain = all(isinstance(part, ast.Tuple | ast.List) and not part.elts for part in declaration.parts)
            for each in module.members(key.symbol):
                is_data = each.kind == "constant" or each.kind == "class"
                if (each.name.startswith("__") and each.name.endswith("__")) or (is_data and not is_plain):
                    found.append(each.symbol)
        return {Key(key.path, symbol) for symbol in found if symbol in module.declared}

    def _unfollowed(self, key: Key, words: tuple[str, ...], target: Target) -> list[BlindSpot]:
        name, place = ".".join(words), target.key.path
        if target.sort == "module":
            return [
                BlindSpot(key, f"the module {name} is used as a whole", "file", self.project.file_of(place) or place)
            ]
        if target.sort != "unresolved":
            return []
        why = f"{name} is declared in no Python source"
        if self.project.declaration(Key(place, "__getattr__")):
            return [BlindSpot(key, why, "python")]
        is_imported = target.key != Key(key.path, words[0])
        return [BlindSpot(key, why, "build") if is_imported else BlindSpot(key, why, "file", place)]


def _dynamic(key: Key, call: str) -> BlindSpot:
    why = f"{call}() is given a name or code that is known only at run time"
    if call == "globals":
        return BlindSpot(key, "globals() can give any name of the file", "file", key.path)
    return BlindSpot(key, why, "classes" if call == "getattr" else "python")
