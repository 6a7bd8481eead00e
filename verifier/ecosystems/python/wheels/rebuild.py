"""Make build trees afresh from sources, with an exhibit's own build wheels and nothing from the network."""

from collections.abc import Mapping

from msgspec.structs import replace

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.build_trees import check_import_paths
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.wheels.states import BuiltState, build_state, finish_builds
from verifier.sandbox.base import System
from verifier.sandbox.context import Context


def rebuild(
    environment: PythonEnvironment,
    sides: Sides,
    tools: System,
    tests: System,
    context: Context,
    *,
    keep_import_paths: bool = False,
) -> tuple[PythonEnvironment, dict[str, Tree]]:
    """Build each side, and return the environment with the import paths that the builds show, and the build trees.

    `tools` has the build wheels installed, and `tests` the wheels that the tests run with.
    """
    built = {}
    for side, tree in sides.trees.items():
        context.progress.step(f"Building the {side} side" if len(sides.trees) > 1 else "Building the project")
        built[side] = build_state(
            tree, environment.projects, tools, context.sandbox, context.cache, is_test_file=sides.is_test_file
        )
    if not keep_import_paths:
        environment = _with_import_paths_of(built, environment)
        for tree in sides.trees.values():
            check_import_paths(environment.import_paths, environment.package_folders, tree.files)
    finished = finish_builds(built, sides.trees, sides.is_test_file, environment, tests)
    return environment, {side: state.tree for side, state in finished.items()}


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
