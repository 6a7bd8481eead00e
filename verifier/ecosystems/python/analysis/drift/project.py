"""One state of a project, and what each name in it stands for."""

import ast
import builtins
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of
from verifier.ecosystems.drift import Key
from verifier.ecosystems.python.analysis.drift.declarations import Declaration, Import, Module, read_module
from verifier.ecosystems.python.analysis.drift.references import Reference, dotted

_ALWAYS_THERE = {*dir(builtins), "__file__", "__path__", "__class__", "__dict__", "__builtins__", "WindowsError"}


class Target(NamedTuple):
    """What a name stands for.

    A module's path has no suffix. What lies `outside` the project has its dotted name for a path.
    """

    sort: Literal["symbol", "module", "outside", "unresolved"]
    key: Key

    @property
    def name(self) -> str:
        return f"{self.key} (not found)" if self.sort == "unresolved" else str(self.key)


class Resolution(NamedTuple):
    """What a dotted name leads through and to, and those of its words that are attributes of an unknown object."""

    targets: set[Target]
    attributes: set[str]


@dataclass(frozen=True)
class Layout:
    """Where imports are looked for. `parsed` is by blob, so that two states share the work."""

    import_paths: Sequence[str] = ("",)
    package_folders: Mapping[str, str] = field(default_factory=dict)
    parsed: dict[str, Module] = field(default_factory=dict)


class Project:
    """The Python modules of one tree, each parsed when it is first needed.

    A place is the path of a module or package without `.py` or `/__init__.py`.
    """

    def __init__(self, tree: Tree, layout: Layout) -> None:
        self.tree = tree
        self._layout = layout
        self._folders = folders_of([path for path in tree.files if path.endswith(".py")])
        self._asking: set[tuple[str, str]] = set()  # imports and bases can form circles
        self._lineages: dict[Key, list[Key]] = {}

    def module(self, path: str) -> Module:
        """Return the parsed file, which declares nothing if it is absent or cannot be read."""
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
        declaration = self.declaration(key)
        return declaration is not None and declaration.kind == "class"

    def file_of(self, place: str) -> str | None:
        """Return the file of the package or module at a place, if there is one."""
        for path in (paths.join(place, "__init__.py"), f"{place}.py"):
            if path in self.tree.files:
                return path
        return None

    def resolve(self, reference: Reference, user: Key) -> Resolution:
        """Return what a dotted name stands for in the declaration `user`."""
        if reference.on_self:
            members = self.member(user.owner, reference.words[1])
            return Resolution({Target("symbol", member) for member in members}, set())
        current = self._resolve_first_word(reference, user)
        passed: set[Target] = set()
        attributes: set[str] = set()
        for word in reference.words[1:]:
            passed |= {target for target in current if target.sort == "symbol"}
            steps = [self._attribute(target, word) for target in current]
            if not steps or not all(steps):
                attributes.add(word)
            current = set().union(*steps)
        return Resolution(passed | current, attributes)

    def _resolve_first_word(self, reference: Reference, user: Key) -> set[Target]:
        found: set[Target] = set()
        if reference.imports:
            for source in reference.imports:
                found |= self._imported(source, user.path)
            return found
        name = reference.words[0]
        found = self.lookup(user.path, name)
        sibling = Key(user.path, f"{user.owner.symbol}.{name}")
        if user.owner.symbol and self.declaration(sibling):
            found.add(Target("symbol", sibling))
        if not found and name not in _ALWAYS_THERE:
            return self._from_elsewhere(user.path, name)
        return found

    def lookup(self, path: str, name: str) -> set[Target]:
        """Return what a name means at the top level of a file."""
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
            place = self._place(source, path)
            file = self.file_of(place) if place else None
            if file and self._exports(file, name):
                found |= self.lookup(file, name)
        self._asking.remove((path, name))
        return found

    def lineage(self, key: Key) -> list[Key]:
        """Return a class and its bases in the project, each ahead of its own bases."""
        if key not in self._lineages:
            self._lineages[key] = [key]  # the answer meanwhile, in case the bases form a circle
            every = [key]
            for base in self._bases(key):
                every += self.lineage(base)
            # A class that occurs twice keeps its last place, behind all of its subclasses.
            self._lineages[key] = list(reversed(dict.fromkeys(reversed(every))))
        return self._lineages[key]

    def member(self, owner: Key, name: str) -> list[Key]:
        """Return the nearest declaration of a member in a class or its bases, as a list of one or none."""
        candidates = (Key(each.path, f"{each.symbol}.{name}") for each in self.lineage(owner))
        return [each for each in candidates if self.declaration(each)][:1]

    def _bases(self, key: Key) -> Iterator[Key]:
        """Yield the direct bases of a class that the project declares."""
        declaration = self.declaration(key)
        if declaration is None:
            return
        for part in declaration.parts:
            if isinstance(part, ast.Tuple):  # a class keeps its bases in one
                for base in part.elts:
                    yield from self._classes_named(base, key)

    def _classes_named(self, base: ast.expr, user: Key) -> Iterator[Key]:
        if isinstance(base, ast.Subscript):  # as in `Base[T]`
            base = base.value
        words = dotted(base)
        if not words:
            return
        for target in sorted(self.resolve(Reference(words), user).targets):
            if target.sort == "symbol" and self.is_class(target.key):
                yield target.key

    def _attribute(self, holder: Target, name: str) -> set[Target]:
        """Return what `holder.name` stands for, or nothing if the text does not tell."""
        place = holder.key.path
        if holder.sort == "symbol":
            return {Target("symbol", each) for each in self.member(holder.key, name) if self.is_class(holder.key)}
        if holder.sort == "outside":
            return {Target("outside", Key(f"{place}.{name}"))}
        if holder.sort == "unresolved":
            return {holder}
        file = self.file_of(place)
        found = self.lookup(file, name) if file else set()
        if found:
            return found
        submodule = paths.join(place, name)
        if self._exists(submodule):
            return {Target("module", Key(submodule))}
        if name.startswith("__") and name in _ALWAYS_THERE:
            return set()
        if file:
            return self._from_elsewhere(file, name)
        return {Target("unresolved", Key(place, name))}

    def _from_elsewhere(self, path: str, name: str) -> set[Target]:
        """Return what a name that a file does not bind may be: one from a `*` import of a library, or unresolved."""
        stars = [each.module for each in self.module(path).imports.get("*", ()) if not self._place(each, path)]
        return {Target("outside", Key(f"{each}.{name}")) for each in stars} or {Target("unresolved", Key(path, name))}

    def _imported(self, source: Import, path: str) -> set[Target]:
        """Return what an import in the file at `path` binds."""
        place = self._place(source, path)
        if place is None:
            module = Target("outside", Key(source.module))
        else:
            module = Target("module" if self._exists(place) else "unresolved", Key(place))
        return self._attribute(module, source.name) if source.name else {module}

    def _place(self, source: Import, path: str) -> str | None:
        """Return where an imported module would be, or None if it is not the project's."""
        words = source.module.split(".") if source.module else []
        if source.level:
            return "/".join([*path.split("/")[: -source.level], *words])
        for package, folder in self._layout.package_folders.items():
            package_words = package.split(".")
            if words[: len(package_words)] == package_words:
                return "/".join(filter(None, [folder, *words[len(package_words) :]]))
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
        """Return whether a `*` import of the file may bring this name."""
        listed = self.declaration(Key(path, "__all__"))
        if listed is None:
            return not name.startswith("_")
        nodes = list(listed.nodes())
        if any(isinstance(node, ast.Constant) and node.value == name for node in nodes):
            return True
        computed = any(isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) for node in nodes)
        return computed and not name.startswith("_")
