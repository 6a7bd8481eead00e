"""The ways in which other code could change how tests are run, without touching a test file.

What the tests import runs in their process, and can still lie. These rules stop what would load without being asked.
"""

import re
from collections.abc import Collection, Iterator

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Files, Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.reader import Opened
from exhibit_format.rules.python.module_names import module_name

_METADATA = re.compile(r"\.(?:dist-info|egg-info|egg)(?:/|$)", re.IGNORECASE)
_ENTRY_POINTS = "entry_points.txt"
_RUNNER = re.compile(r"_?pytest.*|pluggy|iniconfig|unittest")
_STARTUP_MODULES = ("sitecustomize", "usercustomize")


def without_new_metadata(opened: Opened, tree: Tree) -> Tree:
    """A tracked metadata folder could declare a plugin, or hide a wheel's. The build makes the project's own."""
    known = {path for side in opened.contents.case.sides.trees.values() for path in side.files}

    def stays(path: str) -> bool:
        return not _METADATA.search(path) or (path in known and tree.files[path].mode != SYMLINK)

    return Tree(tree.objects, {path: entry for path, entry in tree.files.items() if stays(path)})


def without_new_plugins(opened: Opened, tree: Tree) -> tuple[Tree, list[str]]:
    """The tree less each pytest entry point that the exhibit lacks, and those entry points."""
    contents = opened.contents
    own = (*contents.case.sides.trees.values(), *contents.builds.values())
    known = {plugin for each in own for path in _declarations(each) for _, plugin in _lines(each, path)}
    files, dropped = dict(tree.files), []
    for path in _declarations(tree):
        lines = list(_lines(tree, path))
        if new := [plugin for _, plugin in lines if plugin and plugin not in known]:
            kept = "".join(f"{line}\n" for line, plugin in lines if plugin not in new)
            files[path] = files[path]._replace(oid=tree.objects.add("blob", kept.encode()))
            dropped += new
    return Tree(tree.objects, files), dropped


def new_top_modules(opened: Opened, code: Files, environment: PythonEnvironment) -> set[str]:
    """The names that the code answers to on the import path, and that no state of the exhibit does."""
    packed, directory = opened.predicate.environment, opened.predicate.run.directory
    assert isinstance(packed, PythonEnvironment)
    known = {name for state in opened.contents.states.values() for name in _top_modules(state.files, packed, directory)}
    return _top_modules(code, environment, directory) - known


def runs_tests(name: str) -> bool:
    return bool(_RUNNER.fullmatch(name))


def startup_modules(names: Collection[str]) -> list[str]:
    return [name for name in _STARTUP_MODULES if name in names]


def _top_modules(files: Files, environment: PythonEnvironment, directory: str) -> set[str]:
    roots = {"", directory, *environment.import_paths}
    names = {name.partition(".")[0] for name in environment.package_folders}
    for path, entry in files.items():
        name, folder = module_name(path), paths.parent(path)
        if name == "__init__":
            name, folder = paths.name(folder), paths.parent(folder)
        elif not name and entry.mode == SYMLINK:
            name = paths.name(path)
        if name and folder in roots:
            names.add(name)
    return names


def _declarations(tree: Tree) -> list[str]:
    named = (path for path in tree.files if paths.name(path) == _ENTRY_POINTS)
    return [path for path in named if _METADATA.search(path) and tree.is_file(path)]


def _lines(tree: Tree, path: str) -> Iterator[tuple[str, str | None]]:
    """Each line, with the plugin that it declares if it does."""
    group = ""
    for line in map(str.strip, tree.read(path).decode(errors="replace").splitlines()):
        if is_header := line.startswith("[") and line.endswith("]"):
            group = line.strip("[]")
        declares = group == "pytest11" and not is_header and not line.startswith("#")
        yield line, "".join(line.split()) if declares and line else None
