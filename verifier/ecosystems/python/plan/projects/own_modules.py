"""Find where the project's trees hold a module, on the import path or off it.

Whoever owns the same name on an index is a stranger, so such a module is never a reason to install that package.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.python.module_names import module_name
from verifier.ecosystems.python.plan.declared.model import normal


class OwnModules:
    """An index of the modules and projects in some trees. A place is the path of a file or a folder."""

    def __init__(self, trees: Iterable[Tree], projects: Mapping[str, str]) -> None:
        """`projects` has the folder of each project in the trees, by its normalised name."""
        self._trees = list(trees)
        self._projects = projects

    def place(self, module: str) -> str | None:
        """Return a file or folder that holds the module, or the project of that name."""
        places = self._places(module)
        return self.top_level_place(module) or next(iter(places), None) or self._project(module)

    def top_level_place(self, module: str) -> str | None:
        """Return a place outside any package, where the module has exactly the name that was imported."""
        for place in self._places(module):
            if not self._has_file(paths.join(paths.parent(place), "__init__.py")):
                return place
        return None

    def place_of_distribution(self, name: str) -> str | None:
        """Return the project of that name, or the module that such a distribution would install."""
        return self._project(name) or self.place(name.replace("-", "_"))

    def project_that_holds(self, place: str) -> str | None:
        """Return the folder of the innermost project that has this place in it, unless that is the root."""
        folders = [folder for folder in self._projects.values() if folder and paths.is_within(place, folder)]
        return max(folders, key=len, default=None)

    def _project(self, name: str) -> str | None:
        """Return the folder of the project with this name, with `.` for the root."""
        folder = self._projects.get(normal(name))
        if folder is None:
            return None
        return folder or "."

    def _places(self, module: str) -> list[str]:
        """Return the places that have the module's top-level name and may hold the rest of it."""
        top, _, rest = module.partition(".")
        return [place for place in self._places_by_name.get(top, ()) if self._holds(place, rest)]

    def _holds(self, place: str, submodule: str) -> bool:
        """Return whether a place may hold a submodule.

        A folder without `__init__.py` may share its name with distributions, so it must really have the submodule.
        """
        if not submodule or self._has_file(place) or self._has_file(f"{place}/__init__.py"):
            return True
        return any(paths.parent(each) == place for each in self._places_by_name.get(submodule.partition(".")[0], ()))

    def _has_file(self, path: str) -> bool:
        return any(path in tree.files for tree in self._trees)

    @cached_property
    def _places_by_name(self) -> dict[str, list[str]]:
        """Every module's file and every folder above one, by the name that imports it, the shallowest first."""
        files: set[str] = set()
        for tree in self._trees:
            files.update(tree.files, tree.withheld)
        places: dict[str, set[str]] = {}
        for path in files:
            as_python = path.removesuffix("x") if path.endswith(".pyx") else path  # Cython source becomes a module
            name = module_name(as_python)
            if not name:
                continue
            places.setdefault(name, set()).add(path)
            for folder in paths.ancestors(path):
                places.setdefault(paths.name(folder), set()).add(folder)
        return {name: sorted(found, key=lambda place: (place.count("/"), place)) for name, found in places.items()}
