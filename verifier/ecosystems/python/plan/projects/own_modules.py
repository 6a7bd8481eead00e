"""Where the project's trees hold a module, on the import path or off it.

Whoever owns the same name on an index is a stranger, so such a module is never a reason to install that package.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.python.module_names import module_name
from verifier.ecosystems.python.plan.declared.model import normal


class OwnModules:
    """`projects` has the folder of each project in the trees, by its normalised name."""

    def __init__(self, trees: Iterable[Tree], projects: Mapping[str, str]) -> None:
        self._trees = list(trees)
        self._projects = projects

    def place(self, module: str) -> str | None:
        """Return a file or folder that holds the module, or the project of that name."""
        places = self._places(module)
        return self.top_level_place(module) or next(iter(places), None) or self._project(module)

    def top_level_place(self, module: str) -> str | None:
        """Return a place outside any package, where the module has exactly the name that was imported."""
        for place in self._places(module):
            if not self._has(paths.join(paths.parent(place), "__init__.py")):
                return place
        return None

    def place_of_distribution(self, name: str) -> str | None:
        """Return the project of that name, or the module that such a distribution would install."""
        return self._project(name) or self.place(name.replace("-", "_"))

    def _project(self, name: str) -> str | None:
        folder = self._projects.get(normal(name))
        return None if folder is None else folder or "."

    def _places(self, module: str) -> list[str]:
        top, _, rest = module.partition(".")
        return [place for place in self._by_name.get(top, ()) if self._holds(place, rest)]

    def _holds(self, place: str, submodule: str) -> bool:
        """A folder without `__init__.py` may share its name with distributions, so it must hold the submodule."""
        if not submodule or self._has(place) or self._has(f"{place}/__init__.py"):
            return True
        return any(paths.parent(each) == place for each in self._by_name.get(submodule.partition(".")[0], ()))

    def _has(self, path: str) -> bool:
        return any(path in tree.files for tree in self._trees)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Every module's file and every folder above one, by the name that it answers to, the shallowest first."""
        places: dict[str, set[str]] = {}
        for path in {path for tree in self._trees for path in tree.files}:
            if name := module_name(path.removesuffix("x") if path.endswith(".pyx") else path):
                places.setdefault(name, set()).add(path)
                for folder in paths.ancestors(path):
                    places.setdefault(paths.name(folder), set()).add(folder)
        return {name: sorted(found, key=lambda place: (place.count("/"), place)) for name, found in places.items()}
