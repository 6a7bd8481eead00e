"""The graph of what some tests depend on in one state of a project."""

import ast
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from verifier.ecosystems.drift import Key, Node
from verifier.ecosystems.python.analysis.drift.declarations import ON_IMPORT, Declaration
from verifier.ecosystems.python.analysis.drift.project import Project, Target
from verifier.ecosystems.python.analysis.drift.references import uses_of
from verifier.ecosystems.python.analysis.drift.roots import find_test, supporting_declarations

Route = tuple[str, ...]  # the declarations that lead from a test to a node
GAP = "..."  # in a route from a test: the trace shows that the next step was reached, and the text does not show how


class BlindSpot(NamedTuple):
    """A reference that cannot be followed, and where it could lead.

    `reach` is the file or folder `place`, a member of a class in the graph, any Python code of the product, or whatever
    a build is made from.
    """

    key: Key
    why: str
    reach: Literal["file", "classes", "python", "build"]
    place: str = ""


@dataclass(frozen=True)
class Roots:
    """Where a graph starts.

    `ran` is followed like a test. `loaded` is data, and code that ran on import, which is followed for one step.
    """

    tests: tuple[Key, ...]
    ran: tuple[Key, ...] = ()
    loaded: tuple[Key, ...] = ()


@dataclass
class Graph:
    """The declarations that some tests depend on, to a given depth."""

    nodes: dict[Key, Node] = field(default_factory=dict)
    blind_spots: set[BlindSpot] = field(default_factory=set)
    beyond: set[Key] = field(default_factory=set)  # one step past the depth

    def routes(self, roots: Roots) -> dict[Key, Route]:
        """Return the shortest route from a test to each node, by references alone where there is one."""
        routes: dict[Key, Route] = {}
        self._extend_routes(routes, {key: (str(key),) for key in roots.tests})

        # The rest are reached over a gap. The best place for it is before a function that no other one calls.
        used_by_what_ran: set[Key] = set()
        for key in roots.ran:
            if key in self.nodes:
                used_by_what_ran |= set(self.nodes[key].uses) - {key}
        entry_points = [key for key in roots.ran if key not in used_by_what_ran]
        start = str(roots.tests[0]) if len(roots.tests) == 1 else "the tests"
        for keys in (entry_points, roots.ran, roots.loaded, self.nodes):
            self._extend_routes(routes, {key: (start, GAP, str(key)) for key in keys if key not in routes})
        return routes

    def _extend_routes(self, routes: dict[Key, Route], starts: Mapping[Key, Route]) -> None:
        """Add these starts to the routes, and then, breadth first, each node that they lead to."""
        routes.update(starts)
        waiting = deque(starts)
        while waiting:
            key = waiting.popleft()
            if key not in self.nodes:
                continue
            for used in self.nodes[key].uses:
                if used in self.nodes and used not in routes:
                    routes[used] = (*routes[key], str(used))
                    waiting.append(used)


class _Described(NamedTuple):
    """A node, with the names in it that only the classes of the whole graph can resolve."""

    node: Node
    attributes: Collection[str] = ()
    blind_spots: Collection[BlindSpot] = ()
    on_self: Collection[str] = ()


class GraphBuilder:
    """Makes the nodes and graphs of one state of a project."""

    def __init__(self, project: Project, roots: Roots) -> None:
        self.project = project
        self._roots = roots
        self._known: dict[Key, _Described | None] = {}

    def node(self, key: Key) -> Node | None:
        """Return a declaration's node, with only the uses that its own text settles."""
        described = self._described(key)
        return described.node if described else None

    def graph(self, depth: int) -> Graph:
        """Return the graph of all that is within this many steps of the roots."""
        # `order.total` may be a member of any class in the graph, and a first walk tells which those are.
        first = self._walk(depth, ())
        return self._walk(depth, self.classes(first.nodes))

    def classes(self, keys: Iterable[Key]) -> set[Key]:
        """Return the classes that these keys name or are members of, and their bases."""
        found: set[Key] = set()
        for key in keys:
            for candidate in (key, key.owner):
                if self.project.is_class(candidate):
                    found.update(self.project.lineage(candidate))
        return found

    def _walk(self, depth: int, classes: Collection[Key]) -> Graph:
        """Return the graph, taking an attribute of an unknown object for a member of any of these classes."""
        graph = Graph()
        members = self._members_by_name(classes)
        level = {*self._roots.tests, *self._roots.ran}
        for test in self._roots.tests:
            level.update(find_test(self.project, test), self._supporting(test))
        for steps_left in range(depth, -1, -1):
            if steps_left <= 1:  # what merely loaded is followed for one step
                level.update(self._roots.loaded)
            reached: set[Key] = set()
            for key in sorted(level - graph.nodes.keys()):
                described = self._described(key)
                if described is None:
                    continue
                uses = {*described.node.uses, *self._members_on_self(described, classes)}
                for name in described.attributes:
                    uses.update(members.get(name, ()))
                uses.discard(key)
                graph.nodes[key] = replace(described.node, uses=tuple(sorted(uses)))
                graph.blind_spots.update(described.blind_spots)
                reached |= uses
            level = reached
        graph.beyond = level - graph.nodes.keys()
        return graph

    def _members_by_name(self, classes: Iterable[Key]) -> dict[str, list[Key]]:
        members: dict[str, list[Key]] = {}
        for owner in classes:
            for each in self.project.module(owner.path).members(owner.symbol):
                members.setdefault(each.name, []).append(Key(owner.path, each.symbol))
        return members

    def _members_on_self(self, described: _Described, classes: Iterable[Key]) -> set[Key]:
        """Return the members that a method may mean by `self.name`, since `self` may be of any subclass."""
        found: set[Key] = set()
        if not described.on_self:
            return found
        owner = described.node.key.owner
        for subclass in classes:
            if owner in self.project.lineage(subclass):
                for name in described.on_self:
                    found.update(self.project.member(subclass, name))
        return found

    def _supporting(self, test: Key) -> set[Key]:
        return supporting_declarations(self.project, test) if test.symbol else set()

    def _described(self, key: Key) -> _Described | None:
        if key not in self._known:
            self._known[key] = self._describe(key)
        return self._known[key]

    def _describe(self, key: Key) -> _Described | None:
        if not key.symbol:
            return self._whole_file(key) if key.path in self.project.tree.files else None
        declaration = self.project.declaration(key)
        if declaration:
            return self._declared(key, declaration)
        if key in self._roots.tests:
            return self._test_declared_elsewhere(key)
        return None

    def _test_declared_elsewhere(self, key: Key) -> _Described | None:
        """Describe a test that its class inherits, or that its module imports."""
        found = find_test(self.project, key)
        if not found:
            return None
        binds = {key.symbol: tuple(map(str, found))}
        uses = (*found, *self._supporting(key))
        return _Described(Node(path=key.path, symbol=key.symbol, kind="method", digest="", binds=binds, uses=uses))

    def _whole_file(self, key: Key) -> _Described:
        node = Node(path=key.path, symbol="", kind="file", digest=self.project.tree.files[key.path].oid)
        problem = self.project.module(key.path).problem if key.path.endswith(".py") else None
        return _Described(node, (), [BlindSpot(key, problem, "python")] if problem else [])

    def _declared(self, key: Key, declaration: Declaration) -> _Described:
        """Describe a declaration by resolving each name that it uses."""
        used = uses_of(declaration)
        leads_to = self._implied(key, declaration)
        binds: dict[str, set[str]] = {}
        blind_spots = {_dynamic_call(key, call) for call in used.dynamic}
        for reference in used.references:
            targets, attributes = self.project.resolve(reference, key)
            used.attributes |= attributes
            binds.setdefault(".".join(reference.words), set()).update(each.name for each in targets)
            leads_to |= {each.key for each in targets if each.sort == "symbol"}
            for target in targets:
                blind_spots.update(self._blind_spots(key, reference.words, target))
        if key in self._roots.tests:
            supporting = self._supporting(key)
            leads_to |= supporting
            binds["its fixtures and set-up"] = set(map(str, supporting))
        node = Node(
            path=key.path,
            symbol=key.symbol,
            kind=declaration.kind,
            digest=declaration.digest,
            binds={name: tuple(sorted(found)) for name, found in sorted(binds.items()) if found},
            uses=tuple(sorted(leads_to)),
        )
        on_self = {reference.words[1] for reference in used.references if reference.on_self}
        return _Described(node, used.attributes, blind_spots, on_self)

    def _implied(self, key: Key, declaration: Declaration) -> set[Key]:
        """Return what is used without being named: a member's class, and the members that Python itself calls for."""
        module = self.project.module(key.path)
        found = [declaration.owner or ON_IMPORT]
        if declaration.kind == "class":
            # A decorator, a base or a metaclass may read any constant, as with dataclasses and enums.
            is_plain = all(isinstance(part, ast.Tuple | ast.List) and not part.elts for part in declaration.parts)
            for each in module.members(key.symbol):
                is_special = each.name.startswith("__") and each.name.endswith("__")
                is_data = each.kind in ("constant", "class")
                if is_special or (is_data and not is_plain):
                    found.append(each.symbol)
        return {Key(key.path, symbol) for symbol in found if symbol in module.declared}

    def _blind_spots(self, key: Key, words: tuple[str, ...], target: Target) -> list[BlindSpot]:
        """Return a blind spot if a name stands for a whole module, or for nothing that the source declares."""
        name = ".".join(words)
        place = target.key.path
        if target.sort == "module":
            file = self.project.file_of(place) or place
            return [BlindSpot(key, f"the module {name} is used as a whole", "file", file)]
        if target.sort != "unresolved":
            return []
        why = f"{name} is declared in no Python source"
        if self.project.declaration(Key(place, "__getattr__")):
            return [BlindSpot(key, why, "python")]
        is_imported = target.key != Key(key.path, words[0])
        return [BlindSpot(key, why, "build") if is_imported else BlindSpot(key, why, "file", place)]


def _dynamic_call(key: Key, call: str) -> BlindSpot:
    """Return the blind spot that a call such as `eval` or `getattr` makes."""
    why = f"{call}() is given a name or code that is known only at run time"
    if call == "globals":
        return BlindSpot(key, "globals() can give any name of the file", "file", key.path)
    return BlindSpot(key, why, "classes" if call == "getattr" else "python")
