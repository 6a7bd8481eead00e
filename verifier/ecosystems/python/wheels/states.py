"""A state's build tree: what its projects' wheels hold beyond the tracked files, placed beside those files.

Tests then import the tracked files themselves, as in an editable install, and never a copy.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, Entry, Tree
from exhibit_format.model.environment import Project, PythonEnvironment
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.python.build_trees import offending_paths
from exhibit_format.rules.python.module_names import Fault, module_name
from verifier.ecosystems.build_trees import copy_files
from verifier.ecosystems.python.install.layers import importable_names
from verifier.ecosystems.python.wheels.compiled import Compiled
from verifier.ecosystems.python.wheels.contents import WheelContents, read_contents
from verifier.ecosystems.python.wheels.hooks import build_project
from verifier.ecosystems.python.wheels.layout import Sources, find_layout
from verifier.ecosystems.python.wheels.scripts import runnable_script
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.support.wording import some_of

# No test misses these: bytecode, generated C, old-style namespace hooks, and the shared half of mypyc's modules,
# whose other halves are left out so that the tracked sources are imported.
_NEEDLESS = re.compile(r"(?:\.py[co]|\.c|\.cpp|-nspkg\.pth|__mypyc\.[^/]*so)$")
_VERSION_LINE = re.compile(rb"version|commit|revision|release", re.IGNORECASE)


@dataclass(frozen=True)
class BuiltState:
    """One state's build tree, with the folders from which its projects are imported."""

    tree: Tree
    import_paths: tuple[str, ...]
    package_folders: dict[str, str]
    metadata: dict[str, bytes]  # each project's METADATA, by its path
    warnings: tuple[str, ...]


def build_states(
    trees: Mapping[str, Tree],
    projects: Sequence[Project],
    system: System,
    context: Context,
    *,
    is_test_file: Callable[[str], bool],
    share_compiled: bool = False,
) -> dict[str, BuiltState]:
    """Build the projects on each side, and return the build trees. `system` holds the build requirements of them all.

    With `share_compiled`, the buggy side reuses what the fixed side compiled. The fix's build script could then plant
    objects for it, so that suits only builds that are the author's word in any case.
    """
    compiled: dict[str, Compiled | None] = {}
    states = {}
    for side in sorted(trees, key=lambda side: side != FIXED):
        tree = trees[side]
        context.progress.step(f"Building the {side} side" if len(trees) > 1 else "Building the project")
        maker = _BuildTreeMaker(tree)
        for project in projects:
            wheel = build_project(
                tree,
                project,
                system,
                context.sandbox,
                context.cache,
                earlier=compiled.pop(project.path, None),
                keep_compiled=share_compiled and side == FIXED and BUGGY in trees,
            )
            compiled[project.path] = wheel.compiled
            maker.warnings += wheel.warnings
            maker.add_project(project.path, read_contents(wheel.path))
        states[side] = drop_offenders(maker.finish(), tree, is_test_file)
    return {side: states[side] for side in trees}


def drop_offenders(
    built: BuiltState,
    tracked: Tree,
    is_test_file: Callable[[str], bool],
    *,
    taken_names: Collection[str] = (),
    wheel_names: Collection[str] = (),
) -> BuiltState:
    """Return the build without the files that a verifier would refuse, and with a warning about those."""
    offenders = offending_paths(
        built.tree.files,
        tracked.files,
        built.import_paths,
        built.package_folders,
        is_test_file,
        taken_names=taken_names,
        wheel_names=wheel_names,
    )
    if not offenders:
        return built
    objects = ObjectStore("sha256")  # a fresh store, since a pack holds all of one
    files = copy_files(built.tree, objects, without=offenders)
    return replace(built, tree=Tree(objects, files), warnings=(*built.warnings, *_left_out(offenders)))


def finish_builds(
    built: Mapping[str, BuiltState],
    trees: Mapping[str, Tree],
    is_test_file: Callable[[str], bool],
    environment: PythonEnvironment,
    system: System,
) -> dict[str, BuiltState]:
    """Return each side's build without the files that a verifier would refuse in this environment.

    That depends on the final import paths and on the tests' wheels, which `system` has installed. Neither is known
    while a side is being built.
    """
    taken_names = importable_names(system)
    wheel_names = [wheel.filename for wheel in environment.wheels]
    finished = {}
    for side, state in built.items():
        placed = replace(state, import_paths=environment.import_paths, package_folders=environment.package_folders)
        finished[side] = drop_offenders(
            placed, trees[side], is_test_file, taken_names=taken_names, wheel_names=wheel_names
        )
    return finished


class _BuildTreeMaker:
    """Gathers the wheels of a state's projects into one build tree."""

    def __init__(self, tracked: Tree) -> None:
        self.warnings: list[str] = []
        self._tracked = tracked
        self._sources = Sources(tracked)
        self._objects = ObjectStore("sha256")
        self._files: dict[str, Entry] = {}
        self._import_paths: list[str] = []
        self._package_folders: dict[str, str] = {}
        self._metadata: dict[str, bytes] = {}
        self._rewritten: list[str] = []
        self._copies: list[str] = []

    def add_project(self, project: str, contents: WheelContents) -> None:
        """Add a wheel's metadata and scripts, and those of its other files that are not tracked."""
        layout = find_layout(contents.library, self._sources, project)
        self._import_paths += layout.import_paths
        self._package_folders = layout.package_folders | self._package_folders
        self._metadata[project] = contents.metadata["METADATA"]
        metadata_folder = paths.join(layout.import_paths[0], contents.metadata_folder)
        for name, data in sorted(contents.metadata.items()):
            self._add(paths.join(metadata_folder, name), data, FILE)
        for name, data in sorted(contents.scripts.items()):
            place = paths.join(metadata_folder, "scripts", name)
            self._add(place, runnable_script(place, data, self._sources), EXECUTABLE)
        for name, data in sorted(contents.library.items()):
            self._add_product(layout.places[name], data, EXECUTABLE if name in contents.executables else FILE)

    def finish(self) -> BuiltState:
        warnings = list(self.warnings)
        if self._rewritten:
            warnings.append(
                f"the build rewrites {some_of(map(repr, self._rewritten))}, but tests get the tracked content"
            )
        if self._copies:
            copies = some_of(map(repr, self._copies))
            warnings.append(f"the build copies tracked code to {copies}; tests can import it only from where it is")
        import_paths = tuple(dict.fromkeys(self._import_paths)) or ("",)
        tree = Tree(self._objects, self._files)
        return BuiltState(tree, import_paths, self._package_folders, self._metadata, tuple(warnings))

    def _add_product(self, path: str, data: bytes, mode: int) -> None:
        """Add a file of the wheel's library, unless the tests are to use a tracked file in its place."""
        if self._tracked.is_file(path):
            if _differs_beyond_version(path, self._tracked.read(path), data):
                self._rewritten.append(path)
        elif _NEEDLESS.search(path) or any(step in self._tracked.files for step in (path, *paths.ancestors(path))):
            return  # the second is a tracked link, which already leads to the original
        elif module_name(path) and path.endswith(".py") and self._sources.originals(data):
            self._copies.append(path)
        else:
            self._add(path, data, mode)

    def _add(self, path: str, data: bytes, mode: int) -> None:
        if path not in self._files and path not in self._tracked.files:
            self._files[path] = Entry(mode, self._objects.add("blob", data))


def _differs_beyond_version(path: str, tracked: bytes, built: bytes) -> bool:
    """Return whether a build changed a tracked file in more than its lines about the version."""
    if tracked == built or "version" in paths.name(path).lower():
        return False
    differing = set(tracked.splitlines()) ^ set(built.splitlines())
    return any(line.strip() and not _VERSION_LINE.search(line) for line in differing)


def _left_out(offenders: Mapping[str, Fault]) -> list[str]:
    """Return one warning for each kind of fault, since a compiled project has an offender for every module."""
    paths_by_kind: dict[str, list[str]] = defaultdict(list)
    for path, fault in sorted(offenders.items()):
        paths_by_kind[fault.problem].append(path)
    warnings = []
    for first, *others in paths_by_kind.values():
        warning = f"left out the build product {first!r}, which {offenders[first]}"
        if others:
            warning += f", and {len(others)} more like it"
        warnings.append(warning)
    return warnings
