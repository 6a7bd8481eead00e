"""Build trees made afresh from sources, with an exhibit's own build wheels and nothing from the network."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.build_trees import check_import_paths
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.wheels.states import build_state, drop_offenders
from verifier.sandbox.base import System
from verifier.sandbox.context import Context


def rebuild(
    packed: PythonEnvironment, sides: Sides, tools: System, taken_names: Collection[str], context: Context
) -> tuple[PythonEnvironment, dict[str, Tree]]:
    """The import roots that the builds show come first, so that the author's cannot put other code ahead of them."""
    built = {}
    for side, tree in sides.trees.items():
        context.progress.step(f"Building the {side} side" if len(sides.trees) > 1 else "Building the project")
        built[side] = build_state(
            tree, packed.projects, tools, context.sandbox, context.cache, is_test_file=sides.is_test_file
        )
    found = [path for state in reversed(built.values()) for path in state.import_paths]
    import_paths = tuple(dict.fromkeys([*found, *packed.import_paths]))
    folders = {name: folder for state in built.values() for name, folder in state.package_folders.items()}
    wheel_names = [wheel.filename for wheel in packed.wheels]
    builds = {}
    for side, state in built.items():
        check_import_paths(import_paths, folders, sides.trees[side].files)
        on_paths = replace(state, import_paths=import_paths, package_folders=folders)
        builds[side] = drop_offenders(
            on_paths, sides.trees[side], sides.is_test_file, taken_names=taken_names, wheel_names=wheel_names
        ).tree
    return structs.replace(packed, import_paths=import_paths, package_folders=folders), builds
