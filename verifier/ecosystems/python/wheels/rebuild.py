"""Make build trees afresh from sources, with an exhibit's own build wheels and nothing from the network."""

from collections.abc import Mapping

from msgspec.structs import replace

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.build_trees import check_import_paths
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.wheels.rust import rust_manifests
from verifier.ecosystems.python.wheels.states import BuiltState, build_states, finish_builds
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.toolchains.cargo_builds import pinned_crates, with_crates, without_unusable_locks
from verifier.toolchains.crates import Crates, downloaded_crates, unpack_crates


def rebuild(
    environment: PythonEnvironment,
    sides: Sides,
    tools: System,
    tests: System,
    context: Context,
    *,
    crates: Crates,
    exact_pins: bool,
    keep_import_paths: bool = False,
) -> tuple[PythonEnvironment, dict[str, Tree]]:
    """Build each side, and return the environment with the import paths that the builds show, and the build trees.

    `tools` has the build wheels installed, and `tests` the wheels that the tests run with. `crates` are the exhibit's.
    """
    trees = sides.trees
    if not exact_pins:
        trees, crates = _fit_to_crates_at_hand(trees, environment, crates)
    if crates:
        tools = with_crates(tools, unpack_crates(crates, context.cache))
    built = build_states(trees, environment.projects, tools, context, is_test_file=sides.is_test_file)
    if not keep_import_paths:
        environment = _with_import_paths_of(built, environment)
        for tree in sides.trees.values():
            check_import_paths(environment.import_paths, environment.package_folders, tree.files)
    finished = finish_builds(built, sides.trees, sides.is_test_file, environment, tests)
    return environment, {side: state.tree for side, state in finished.items()}


def _fit_to_crates_at_hand(
    trees: Mapping[str, Tree], environment: PythonEnvironment, carried: Crates
) -> tuple[dict[str, Tree], Crates]:
    """Return the trees to build and their crates, for code whose lock files may pin other crates than the exhibit's.

    Those are taken from the user's own downloads. If some are not there either, the lock file is left out.
    """
    crates = dict(carried)
    fitted = {}
    for side, tree in trees.items():
        manifests = rust_manifests(tree, environment.projects)
        crates |= downloaded_crates(crate for crate in pinned_crates(tree, manifests) if crate.filename not in crates)
        fitted[side] = without_unusable_locks(tree, manifests, crates)
    return fitted, crates


def _with_import_paths_of(built: Mapping[str, BuiltState], environment: PythonEnvironment) -> PythonEnvironment:
    """Return the environment with the builds' import paths first, so that the author's cannot put code ahead."""
    found: list[str] = []
    for state in reversed(list(built.values())):
        found += state.import_paths
    package_folders: dict[str, str] = {}
    for state in built.values():
        package_folders |= state.package_folders
    import_paths = tuple(dict.fromkeys([*found, *environment.import_paths]))
    return replace(environment, import_paths=import_paths, package_folders=package_folders)
