"""One state of a project, and what each name in it stands for."""

import ast
import builtins
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of
from verifier.ecosystems.python.analysis.drift.declarations import Declaration, Import, Module, read_module
from verifier.ecosystems.python.analysis.drift.references import Reference, dotted

_ALWAYS_THERE = {*dir(builtins), "__file__", "__path__", "__class__", "__dict__", "__builtins__", "WindowsError"}


class Key(NamedTuple):
    """A file that counts as a whole has no symbol."""

    path: str
    symbol: str = ""

    @property
    def owner(self) -> "Key":
        """A member's class."""
        return Key(self.path, self.symbol.rpartition(".")[0])

    def __str__(self) -> str:
        return f"{self.path}::{self.symbol}" if self.symbol else self.path


class Target(NamedTuple):
    """A module's path has no suffix. What lies `outside` the project has its dotted name for a path."""

    sort: Literal["symbol", "module", "outside", "unresolved"]
    key: Key

    @property
    def name(self) -> str:
        return f"{self.key} (not found)" if self.sort == "unresolved" else str(self.key)


@dataclass(frozen=True)
class Layout:
    """Where imports are looked for. `parsed` is by blob, so that two states share the work."""

    import_paths: Sequence[str] = ("",)
    package_folders: Mapping[str, str] = field(default_factory=dict)
    parsed: dict[str, Module] = field(default_factory=dict)


class Project:
    def __init__(self, tree: Tree, layout: Layout) -> None:
        self.tree, self._layout = tree, layout
        self._folders = folders_of([path for path in tree.files if path.endswith(".py")])
        self._asking: set[tuple[str, str]] = set()  # imports and bases can form circles
        self._lineages: dict[Key, list[Key]] = {}

    def module(self, path: str) -> Module:
        if path not in self.tree.files:
            return Module()
        if not self.tree.is_file(path):
            return Module(problem="it is a link")
        oid = self.tree.files[path].oid
        if oid not in self._layout.parsed:
            self._layout.parsed[oid] = read_module(self.tree.read(path))
        return self._layout.parsed[oid]

    def declaration(self, key: Key) -> Declaration | None:
        return self.module(key.path).declared.get(key.symbol) if key.symbol else None

    def is_class(self, key: Key) -> bool:
        return bool((found := self.declaration(key)) and found.kind == "class")

    def file_of(self, place: str) -> str | None:
        return next(
            (path for path in (paths.join(place, "__init__.py"), f"{place}.py") if path in self.tree.files), None
        )

    def resolve(self, reference: Reference, user: Key) -> tuple[set[Target], set[str]]:
        """What a dotted name leads through and to, and the words of it that are attributes of some object."""
        first, *rest = reference.words
        owner = user.owner
        if reference.on_self:
            return {Target("symbol", each) for each in self.member(owner, rest[0])}, set()
        if reference.imports:
            current = {found for each in reference.imports for found in self._imported(each, user.path)}
        else:
            current = self.lookup(user.path, first)
            if owner.symbol and self.declaration(sibling := Key(user.path, f"{owner.symbol}.{first}")):
                current.add(Target("symbol", sibling))
            if not current and first not in _ALWAYS_THERE:
                current = self._from_elsewhere(user.path, first)
        passed, attributes = set(), set()
        for word in rest:
            passed |= {each for each in current if each.sort == "symbol"}
            steps = [self._attribute(each, word) for each in current]
            if not steps or not all(steps):
                attributes.add(word)
            current = set().union(*steps)
        return passed | current, attributes

    def lookup(self, path: str, name: str) -> set[Target]:
        """What a name means at the top level of a file."""
        module = self.module(path)
        if module.problem:
            return {Target("symbol", Key(path))}
        if (path, name) in self._asking:
            return set()
        self._asking.add((path, name))
        found = {Target("symbol", Key(path, name))} if name in module.declared else set()
        for source in module.imports.get(name, ()):
            found |= self._imported(source, path)
        for source in module.imports.get("*", ()):
            if (place := self._place(source, path)) and (file := self.file_of(place)) and self._exports(file, name):
                found |= self.lookup(file, name)
        self._asking.remove((path, name))
        return found

    def lineage(self, key: Key) -> list[Key]:
        """A class and its bases in the project, each ahead of its own bases."""
        if key not in self._lineages:
            self._lineages[key] = [key]
            every = [key, *(each for base in self._bases(key) for each in self.lineage(base))]
            self._lineages[key] = list(reversed(dict.fromkeys(reversed(every))))
        return self._lineages[key]

    def member(self, owner: Key, name: str) -> list[Key]:
        candidates = (Key(each.path, f"{each.symbol}.{name}") for each in self.lineage(owner))
        return [each for each in candidates if self.declaration(each)][:1]

    def _bases(self, key: Key) -> Iterator[Key]:
        declaration = self.declaration(key)
        for header in declaration.parts if declaration else ():
            for base in header.elts if isinstance(header, ast.Tuple) else ():
                if words := dotted(base.value if isinstance(base, ast.Subscript) else base):
                    targets = sorted(self.resolve(Reference(words), key)[0])
                    yield from (each.key for each in targets if each.sort == "symbol" and self.is_class(each.key))

    def _attribute(self, holder: Target, name: str) -> set[Target]:
        place = holder.key.path
        if holder.sort == "symbol":
            return {Target("symbol", each) for each in self.member(holder.key, name) if self.is_class(holder.key)}
        if holder.sort == "outside":
            return {Target("outside", Key(f"{place}.{name}"))}
        if holder.sort == "unresolved":
            return {holder}
        file = self.file_of(place)
        found = self.lookup(file, name) if file else set()
        if not found and self._exists(inner := paths.join(place, name)):
            return {Target("module", Key(inner))}
        if not found and name.startswith("__") and name in _ALWAYS_THERE:
            return set()
        return found or (self._from_elsewhere(file, name) if file else {Target("unresolved", Key(place, name))})

    def _from_elsewhere(self, path: str, name: str) -> set[Target]:
        stars = [each.module for each in self.module(path).imports.get("*", ()) if not self._place(each, path)]
        return {Target("outside", Key(f"{each}.{name}")) for each in stars} or {Target("unresolved", Key(path, name))}

    def _imported(self, source: Import, path: str) -> set[Target]:
        place = self._place(source, path)
        if place is None:
            module = Target("outside", Key(source.module))
        else:
            module = Target("module" if self._exists(place) else "unresolved", Key(place))
        return self._attribute(module, source.name) if source.name else {module}

    def _place(self, source: Import, path: str) -> str | None:
        """Where an imported module would be, or None if it is not the project's."""
        words = source.module.split(".") if source.module else []
        if source.level:
            return "/".join([*path.split("/")[: -source.level], *words])
        for package, folder in self._layout.package_folders.items():
            if words[: package.count(".") + 1] == package.split("."):
                return "/".join(filter(None, [folder, *words[package.count(".") + 1 :]]))
        # A project may have moved to or from src/ since, and pytest adds the folder above a test's package.
        own = next((each for each in paths.ancestors(path) if f"{each}/__init__.py" not in self.tree.files), "")
        tops = [paths.join(root, words[0]) for root in (*self._layout.import_paths, own, "src", "")]
        found = [top for top in tops if self.file_of(top)]
        if not found and words[0] not in sys.stdlib_module_names:
            found = [top for top in tops if top in self._folders]
        return "/".join([found[0], *words[1:]]) if found else None

    def _exists(self, place: str) -> bool:
        return not place or place in self._folders or bool(self.file_of(place))

    def _exports(self, path: str, name: str) -> bool:
        listed = self.declaration(Key(path, "__all__"))
        nodes = [node for part in listed.parts for node in ast.walk(part)] if listed else []
        if any(isinstance(node, ast.Constant) and node.value == name for node in nodes):
            return True
        computed = any(isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) for node in nodes)
        return (computed or not listed) and not name.startswith("_")
