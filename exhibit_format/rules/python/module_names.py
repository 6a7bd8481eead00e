"""The names that files answer to on import, and which of those a build product would take (spec §19.4)."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from exhibit_format import limits
from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE, FILE, Files, at_or_below, folders_of

_MODULE_FILE = re.compile(r"([^.]+)(?:\.pyc?|(?:\.[^.]+)?\.so)")

_Module = tuple[str, ...]  # a dotted name, split
_Namespace = dict[str, "_Namespace"]  # nested, so that a name costs the same at any depth


def module_name(path: str) -> str | None:
    """Return the name under which Python would import this file from its folder, or None if it is no module."""
    found = _MODULE_FILE.fullmatch(paths.name(path))
    return found[1] if found else None


class Fault(NamedTuple):
    """A rule that a build product breaks. As text, it is words that follow the product's path."""

    problem: str
    module: str | None = None  # the module that the product shadows

    def __str__(self) -> str:
        return self.problem if self.module is None else f"{self.problem} {self.module!r}"


class TrackedModules:
    """The names that tracked code answers to, from every folder that a run may put on the import path."""

    def __init__(
        self,
        tracked: Files,
        build: Files,
        import_paths: Sequence[str],
        package_folders: Mapping[str, str],
        is_test_file: Callable[[str], bool],
    ) -> None:
        code = [path for path, entry in tracked.items() if module_name(path) or entry.mode not in (FILE, EXECUTABLE)]
        self._code_folders = folders_of(code)
        self._packages = {paths.parent(path) for path in code if module_name(path) == "__init__"}
        self._package_folders = {tuple(name.split(".")): folder for name, folder in package_folders.items()}
        self._aliases: dict[str, list[_Module]] = {}
        for alias, folder in self._package_folders.items():
            self._aliases.setdefault(folder, []).append(alias)
        # pytest puts the folder above a test's outermost package first on the path.
        tests = {paths.parent(path) for path in code if is_test_file(path)}
        self._roots = {"", *import_paths, *map(self._base, tests)}
        # Its `pythonpath`, the current folder or a conftest can add any folder that is not part of a package.
        in_packages = at_or_below(self._code_folders, self._packages.__contains__)
        self._possible_roots = self._roots | (self._code_folders - in_packages)

        names = self._count([*code, *self._code_folders], self._roots)
        names += self._count(list(filter(module_name, build)), self._possible_roots)
        limits.enforce(names, limits.MAX_MODULE_NAMES, "the number of names that a side's modules answer to")

        self._modules = self._name_all(code)
        # The author writes the import path, and could leave the real package off it to make room for a copy.
        for package in self._packages:
            if paths.parent(package) not in self._packages and not is_test_file(paths.join(package, "__init__.py")):
                _add(self._modules, [paths.name(package)])

    def shadowing(self, path: str, taken_names: Collection[str]) -> Fault | None:
        """Return what is wrong with a build product's names, or None."""
        if not module_name(path):
            return None
        for root, module in self._names(path):
            if not module and root in self._roots:
                return Fault("would make a package of a folder on the import path")
            if module and _holds(self._modules, module):
                return Fault("shadows the tracked module", ".".join(module))
            if module and module[0] in taken_names and not self._is_tracked_package(root, module):
                return Fault("shadows the standard or wheel module", module[0])
        return None

    def _count(self, places: Collection[str], roots: Collection[str]) -> int:
        """Return how many names the places have. Each has one from every root and alias above it."""
        ways = {"": 1 + len(self._aliases.get("", ()))}
        for folder in sorted(folders_of(places), key=len):
            ways[folder] = ways[paths.parent(folder)] + len(self._aliases.get(folder, ()))
            if folder in roots:
                ways[folder] += 1
        return sum(ways[folder] * count for folder, count in Counter(map(paths.parent, places)).items())

    def _name_all(self, code: Iterable[str]) -> _Namespace:
        """Return every dotted name that the tracked code answers to, as nested namespaces."""
        top: _Namespace = {}
        renamed = {alias: _add(top, alias) for alias in self._package_folders}
        # For each folder, the namespaces in which its files appear.
        filled_by: dict[str, list[_Namespace]] = {}
        for folder in ("", *sorted(self._code_folders, key=len)):
            name = paths.name(folder)
            namespaces = [above.setdefault(name, {}) for above in filled_by.get(paths.parent(folder), ())]
            namespaces += [renamed[alias] for alias in self._aliases.get(folder, ())]
            if folder in self._roots:
                namespaces.append(top)
            filled_by[folder] = namespaces
        for path in code:
            stem = module_name(path) or paths.name(path)
            if stem != "__init__":
                for namespace in filled_by[paths.parent(path)]:
                    namespace.setdefault(stem, {})
        return top

    def _names(self, path: str) -> Iterator[tuple[str | None, _Module]]:
        """Yield each name of a module with the root it is seen from, which is None through a renamed folder."""
        stem = module_name(path) or ""
        module: _Module = () if stem == "__init__" else (stem,)
        for folder in (*paths.ancestors(path), ""):
            if folder in self._possible_roots:
                yield folder, module
            for alias in self._aliases.get(folder, ()):
                yield None, (*alias, *module)
            module = (paths.name(folder), *module)

    def _base(self, folder: str) -> str:
        """Return the nearest folder, at or above this one, that is not a package."""
        while folder and folder in self._packages:
            folder = paths.parent(folder)
        return folder

    def _is_tracked_package(self, root: str | None, module: _Module) -> bool:
        """Return whether the sources own this name, or their part of a namespace that they share with wheels."""
        if root is None:
            starts = (module[:length] for length in range(1, len(module) + 1))
            return any(self._package_folders.get(start) in self._code_folders for start in starts)
        if len(module) < 2:
            return False
        return paths.join(root, module[0]) in self._packages or paths.join(root, *module[:2]) in self._code_folders


def _add(namespace: _Namespace, module: Iterable[str]) -> _Namespace:
    """Add a dotted name to a namespace, and return the namespace of that name."""
    for name in module:
        namespace = namespace.setdefault(name, {})
    return namespace


def _holds(namespace: _Namespace, module: _Module) -> bool:
    """Return whether a dotted name is in a namespace."""
    for name in module:
        if name not in namespace:
            return False
        namespace = namespace[name]
    return True
