"""What a planner is asked to make an environment for."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import UnittestRun
from exhibit_format.model.flip import FIXED
from verifier.ecosystems.options import EnvironmentOptions


@dataclass(frozen=True, kw_only=True)
class PlannerRequest:
    """The code and the tests that need an environment, and the author's options."""

    trees: Mapping[str, Tree]  # each side, with the shared test files laid over it
    test_modules: Sequence[str]
    changed: Collection[str]  # the paths that differ between the sides
    is_test_file: Callable[[str], bool]
    date: datetime  # dependencies are resolved as of this date, where that is possible
    version: str | None  # for a project that takes its version from git
    options: EnvironmentOptions
    likely_tests: Sequence[str] | None = None  # as in `PlanRequest`
    variables: Mapping[str, str] = field(default_factory=dict)  # of the tests
    native_toml: bool = True  # whether pytest's configuration is read as pytest 9 does
    unittest_run: UnittestRun | None = None  # None if pytest runs the tests
    has_first_rules: bool = False  # whether the claim's rules are `flip/1` or `mission/1`

    @property
    def ordered_trees(self) -> dict[str, Tree]:
        """The trees with the fixed side last. Where the sides disagree, the last one decides."""
        return dict(sorted(self.trees.items(), key=lambda item: item[0] == FIXED))
