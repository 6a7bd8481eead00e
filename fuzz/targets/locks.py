"""Targets for a project's lock files, and for the lists in an exhibit's dependency tree."""

from collections.abc import Mapping
from functools import partial

import msgspec
from packaging.version import Version

from exhibit_format.errors import Rejected
from exhibit_format.model.environment import DependencyTree
from exhibit_format.rules.sides import Sides
from exhibit_format.rules.test_file_rules import TestFiles
from fuzz.mutate import mutate_json, mutate_text
from fuzz.seeds import locks as seeds
from fuzz.target import Target
from fuzz.targets.files import decoded, tree_of
from verifier.ecosystems.go import modules
from verifier.ecosystems.go.plan import go_mod
from verifier.ecosystems.layered.packages import Dependencies
from verifier.ecosystems.node.declarations import Declarations
from verifier.ecosystems.node.layout import read_layout
from verifier.ecosystems.node.locks.graph import Folder, Pinned
from verifier.ecosystems.node.tarballs import has_integrity
from verifier.ecosystems.python.plan.declared.locks import find_lock
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import syntax_error
from verifier.toolchains import cargo_files

_GO_MODULE_PATH = "example.org/left/@v/v1.0.0.mod"


def node_lock(name: str, data: bytes) -> None:
    """Read a lock of npm, pnpm or Yarn, and look up what the project declares. No name may lead out of its folder."""
    side = Declarations.of(tree_of({**seeds.NODE_PROJECT, name: data}), "")
    if side.lock is None:
        raise Rejected("bad-lock", str(side.lock_problem))
    targets: list[object] = [*side.hoisted().values()]
    for folder in side.project.members:
        targets += side.targets(folder).values()
    for package in side.lock.packages.values():
        has_integrity(package.integrity, str.encode)
        assert all(map(_stays_inside, package.edges))
        targets += [package, *(edge.target for edge in package.edges.values())]
    for target in targets:
        if isinstance(target, Folder):
            assert _stays_inside(target.path)
        elif isinstance(target, Pinned) and target.source is None:
            assert _stays_inside(f"{target.name}/{target.version}")


def go_files(data: bytes) -> None:
    """Read one text as go.mod, go.work and go.sum. A sum that is given for the one module has to be its own."""
    tree = tree_of(dict.fromkeys(("go.mod", "go.work", "go.sum"), data))
    go_mod.directive(tree, "go.mod", "go")
    go_mod.directive(tree, "go.mod", "toolchain")
    go_mod.required_modules(tree, "go.mod")
    go_mod.is_outside_workspace(tree, "go.mod")
    dependencies = _dependencies({"packages.json": b"[]", _GO_MODULE_PATH: seeds.GO_MODULE_FILE}, count=0)
    modules.check_sums(dependencies, "", Sides({"buggy": tree}, TestFiles(frozenset(), frozenset()), None))
    assert b"example.org/left v1.0.0/go.mod h1:AAAA" not in data.split(b"\n")


def cargo_file(data: bytes) -> None:
    """Read one text as Cargo.lock, Cargo.toml and cargo's settings. An accepted file name has no folder in it."""
    tree = tree_of(dict.fromkeys(("Cargo.toml", ".cargo/config.toml"), data))
    for crate in cargo_files.locked_crates(data):
        assert "/" not in crate.filename or not cargo_files.is_crate_filename(crate.filename)
    cargo_files.package_names(tree)
    cargo_files.registry_users(tree)
    cargo_files.git_dependencies(tree, "Cargo.toml")
    cargo_files.outside_places(tree, "Cargo.toml")
    cargo_files.vendors_its_crates(tree, "")
    problem = syntax_error(tree, "Cargo.toml")
    if problem:
        raise Rejected("bad-lock", problem)


def python_lock(name: str, data: bytes) -> None:
    """Read a Python project's lock. Each version in it has to be one that an installer takes."""
    tree = tree_of({name: data})
    lock = find_lock(tree, "", TargetPython("3.11.2"))
    if lock is None:
        raise Rejected("bad-lock", str(syntax_error(tree, name)))
    for version in lock.versions.values():
        Version(version)


def dependency_lists(data: bytes) -> None:
    """Read `packages.json` and `layout.json`. Every place has to be inside the tree, and every archive present."""
    lists = decoded(data, dict[str, msgspec.Raw])
    files = {name: bytes(lists[name]) for name in lists.keys() & {"packages.json", "layout.json"}}
    dependencies = _dependencies(files | dict.fromkeys(seeds.ARCHIVES, b""), count=2, built=True)
    layout = read_layout(dependencies, "")
    assert all(map(_stays_inside, [*layout.locations(), *layout.links.values()]))
    assert {*layout.packages.values(), *layout.overlays.values()} <= set(seeds.ARCHIVES)


def _dependencies(files: Mapping[str, bytes], *, count: int, built: bool = False) -> Dependencies:
    """Return a dependency tree with these files, as if its pack had been read."""
    dependencies = Dependencies(DependencyTree("0" * 64, "0" * 64, count, built), {}.__getitem__)
    dependencies.tree = tree_of(files)
    return dependencies


def _stays_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")


TARGETS = {
    "npm-lock": Target(partial(node_lock, "package-lock.json"), seeds.NPM.copy, 10_000, mutate_json),
    "pnpm-lock": Target(partial(node_lock, "pnpm-lock.yaml"), seeds.PNPM.copy, 10_000, mutate_text),
    "yarn-lock": Target(partial(node_lock, "yarn.lock"), seeds.YARN.copy, 10_000, mutate_text),
    "go-files": Target(go_files, seeds.GO_FILES.copy, 10_000, mutate_text),
    "cargo-files": Target(cargo_file, seeds.CARGO.copy, 10_000, mutate_text),
    "python-lock": Target(partial(python_lock, "uv.lock"), seeds.PYTHON.copy, 20_000, mutate_text),
    "pipfile-lock": Target(partial(python_lock, "Pipfile.lock"), seeds.PIPFILE.copy, 10_000, mutate_json),
    "dependency-lists": Target(dependency_lists, seeds.DEPENDENCY_LISTS.copy, 10_000, mutate_json),
}
