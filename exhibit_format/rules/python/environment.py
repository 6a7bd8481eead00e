"""Python's kinds of environment: what they refer to, and how their build trees are checked (spec §4.5, §19.4)."""

import dataclasses
from collections.abc import Mapping

from msgspec import UNSET

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PerSidePythonEnvironment, PythonEnvironment, References
from exhibit_format.model.flip import BUGGY
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.sides import Sides


def environment_of_side(environment: PythonEnvironment, side: str) -> PythonEnvironment:
    """Return the environment with the wheels that this side gets."""
    if side == BUGGY and isinstance(environment, PerSidePythonEnvironment):
        return environment.of_buggy_side()
    return environment


class PythonEnvironmentKind:
    """The entry for `cpython` in the table of environment kinds."""

    environment_type: type[PythonEnvironment] = PythonEnvironment
    runs_tests = True
    differs_by_side = False

    def references(self, environment: PythonEnvironment) -> References:
        wheels = (*environment.wheels, *environment.build_wheels)
        project_folders = [project.path for project in environment.projects if project.path]
        crates = [] if environment.crates is UNSET else [environment.crates.pack]
        return References(
            packs=frozenset({environment.runtime.pack, *crates}),
            wheels=frozenset(wheel.sha256 for wheel in wheels),
            builds=environment.builds,
            paths=(environment.runtime.python, *project_folders),
        )

    def check_builds(self, environment: PythonEnvironment, sides: Sides, builds: Mapping[str, Tree]) -> None:
        for side, tree in sides.trees.items():
            # Without a build tree, the import paths still have to be checked.
            built_files = builds[side].files if builds else {}
            check_build_tree(built_files, tree.files, environment_of_side(environment, side), sides.is_test_file)


class PerSidePythonEnvironmentKind(PythonEnvironmentKind):
    """The entry for `cpython-per-side`, which also names the buggy side's wheels."""

    environment_type = PerSidePythonEnvironment
    differs_by_side = True

    def references(self, environment: PythonEnvironment) -> References:
        of_fixed = super().references(environment)
        of_buggy = super().references(environment_of_side(environment, BUGGY))
        return dataclasses.replace(of_fixed, wheels=of_fixed.wheels | of_buggy.wheels)
