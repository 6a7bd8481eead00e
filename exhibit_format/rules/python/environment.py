"""The environment kind `cpython`: what it refers to, and how its build trees are checked (spec §4.5, §19.4)."""

from collections.abc import Mapping

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment, References
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.sides import Sides


class PythonEnvironmentKind:
    """The entry for `cpython` in the table of environment kinds."""

    environment_type = PythonEnvironment
    runs_tests = True

    def references(self, environment: PythonEnvironment) -> References:
        wheels = (*environment.wheels, *environment.build_wheels)
        project_folders = [project.path for project in environment.projects if project.path]
        return References(
            packs=frozenset({environment.runtime.pack}),
            wheels=frozenset(wheel.sha256 for wheel in wheels),
            builds=environment.builds,
            paths=(environment.runtime.python, *project_folders),
        )

    def check_builds(self, environment: PythonEnvironment, sides: Sides, builds: Mapping[str, Tree]) -> None:
        for side, tree in sides.trees.items():
            # Without a build tree, the import paths still have to be checked.
            built_files = builds[side].files if builds else {}
            check_build_tree(built_files, tree.files, environment, sides.is_test_file)
