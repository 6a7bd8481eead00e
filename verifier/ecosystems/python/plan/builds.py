"""Both sides' projects, built with one set of tools, or else merely put on the import path."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import Tree, folders_of, write_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Project, TreeRef
from verifier.ecosystems.build_trees import copy_files
from verifier.ecosystems.python.plan.resolve import CANNOT_BE_HAD, Resolved, Resolver
from verifier.ecosystems.python.wheels import BuiltState, build_state
from verifier.sandbox.base import Sandbox
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.scratch import scratch_folder

_NATIVE_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|pyx|rs|f|f90|cu|zig)")
_NOT_BUILT = re.compile(r"(^|/)(docs?|examples?|samples?|benchmarks?|fuzz\w*|node_modules)/")
_USUAL_TOOLS = {"pkg_resources": "setuptools<81", "Cython": "cython", "numpy": "numpy", "wheel": "wheel", "pip": "pip"}


@dataclass(frozen=True)
class Built:
    projects: tuple[Project, ...] = ()
    tools: Resolved = field(default_factory=Resolved)
    states: Mapping[str, BuiltState] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


@dataclass
class Builder:
    """`resolvers` are tried in turn, since the build tools of the fix's day may not work on this Python."""

    trees: Mapping[str, Tree]
    is_test_file: Callable[[str], bool]
    resolvers: Sequence[Resolver]
    sandbox: Sandbox
    cache: Cache
    progress: Progress
    _done: dict[tuple[Project, ...], Built] = field(default_factory=dict)

    def build(self, projects: tuple[Project, ...], declared: Sequence[str]) -> Built:
        """`declared` are the requirements for running, which an old set-up script may expect to be installed."""
        if projects not in self._done:
            self._done[projects] = self._build_or_not(projects, declared) if projects else Built()
        return self._done[projects]

    def _build_or_not(self, projects: tuple[Project, ...], declared: Sequence[str]) -> Built:
        errors: list[CannotRun] = []
        for resolver in self.resolvers:
            try:
                return self._build_with_what_it_imports(projects, resolver, declared)
            except CannotRun as error:
                if not error.reason.startswith(CANNOT_BE_HAD):
                    raise
                errors.append(error)
                if error.reason not in ("build-failed", "build-needs-requirement"):
                    break
        if any(self._has_native_sources(project.path) for project in projects):
            raise errors[0]
        log = f" (the log is {errors[0].details['log']})" if "log" in errors[0].details else ""
        return Built(warnings=(f"the tests run on the sources as they are, since {errors[0].message}{log}",))

    def _build_with_what_it_imports(
        self, projects: tuple[Project, ...], resolver: Resolver, declared: Sequence[str]
    ) -> Built:
        extra: list[str] = []
        while True:
            try:
                return self._build(projects, resolver, extra)
            except CannotRun as error:
                module = error.details.get("module")
                wanted = [_USUAL_TOOLS[module]] if module in _USUAL_TOOLS else declared if module else []
                if set(wanted) <= set(extra):
                    raise
                extra += wanted

    def _build(self, projects: tuple[Project, ...], resolver: Resolver, extra: Sequence[str]) -> Built:
        sources = [(tree, project) for tree in self.trees.values() for project in projects]
        system, tools = resolver.build_system(sources, extra=extra)
        states = {}
        for side, tree in self.trees.items():
            self.progress.step(f"Building the {side} side")
            states[side] = build_state(tree, projects, system, self.sandbox, self.cache, is_test_file=self.is_test_file)
        return Built(projects, tools, states, tools.warnings)

    def _has_native_sources(self, folder: str) -> bool:
        return any(
            _NATIVE_SOURCE.fullmatch(path)
            and paths.is_within(path, folder)
            and not _NOT_BUILT.search(path)
            and not self.is_test_file(path)
            for tree in self.trees.values()
            for path in tree.files
        )


def guess_import_paths(tree: Tree, folder: str) -> list[str]:
    folders = folders_of([path for path in tree.files if path.endswith(".py")])
    below = (paths.join(folder, name) for name in ("src", "lib"))
    return [folder, *(path for path in below if path in folders and f"{path}/__init__.py" not in tree.files)]


def usable_import_paths(candidates: Iterable[str], trees: Iterable[Tree]) -> tuple[str, ...]:
    """Each once, and none that leads through a file or a link on either side."""
    sides = list(trees)
    return tuple(
        folder
        for folder in dict.fromkeys(candidates)
        if not any(step in tree.files for tree in sides for step in (folder, *paths.ancestors(folder)))
    )


def on_paths(state: BuiltState, import_paths: tuple[str, ...], package_folders: dict[str, str]) -> BuiltState:
    return dataclasses.replace(state, import_paths=import_paths, package_folders=package_folders)


def write_builds(states: Mapping[str, BuiltState], cache: Cache) -> tuple[dict[str, TreeRef], BlobFile]:
    """One pack, in which the sides share the files that they have in common."""
    objects = ObjectStore("sha256")
    ids = {side: write_tree(objects, copy_files(state.tree, objects)) for side, state in states.items()}
    with scratch_folder() as scratch:
        pack = cache.keep_blob(write_pack(objects, scratch / "builds"))
    return {side: TreeRef(pack.blob.sha256, tree) for side, tree in ids.items()}, pack
