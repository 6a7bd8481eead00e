"""The kind of environment `layers`, which every language but Python uses."""

from collections.abc import Mapping

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import LayersEnvironment, References
from exhibit_format.rules.sides import Sides


class LayersEnvironmentKind:
    """The entry for `layers` in the table of environment kinds."""

    environment_type = LayersEnvironment
    runs_tests = True
    differs_by_side = False

    def references(self, environment: LayersEnvironment) -> References:
        packs = {environment.runtime.pack}
        if environment.dependencies:
            packs.add(environment.dependencies.pack)
        project_folders = [environment.project] if environment.project else []
        return References(packs=frozenset(packs), paths=(environment.runtime.python, *project_folders))

    def check_builds(self, environment: LayersEnvironment, sides: Sides, builds: Mapping[str, Tree]) -> None:
        """Accept, since this kind names no build trees."""
