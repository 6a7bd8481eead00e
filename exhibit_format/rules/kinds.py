"""The kinds of run and of environment that this version knows, each in one table (spec §4.4, §4.5)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import (
    Environment,
    NoEnvironment,
    References,
    RunSettings,
)
from exhibit_format.model.fields import kind_of
from exhibit_format.model.layers import layers_of
from exhibit_format.rules.go.runs import GO_RUN_KINDS
from exhibit_format.rules.junit.runs import JUNIT_RUN_KINDS
from exhibit_format.rules.layered import LayersEnvironmentKind
from exhibit_format.rules.node.runs import NODE_RUN_KINDS
from exhibit_format.rules.python.environment import PerSidePythonEnvironmentKind, PythonEnvironmentKind
from exhibit_format.rules.python.runs import PYTHON_RUN_KINDS
from exhibit_format.rules.run_kinds import RunKind
from exhibit_format.rules.rust.runs import RUST_RUN_KINDS
from exhibit_format.rules.sides import Sides

EnvironmentT = TypeVar("EnvironmentT")


class EnvironmentKind(Protocol[EnvironmentT]):
    """What the format knows about one kind of environment."""

    @property
    def environment_type(self) -> type[EnvironmentT]:
        """The struct into which an environment of this kind is decoded."""

    @property
    def runs_tests(self) -> bool:
        """Whether tests can have run in such an environment."""

    @property
    def differs_by_side(self) -> bool:
        """Whether each side has its own dependencies."""

    def references(self, environment: EnvironmentT) -> References:
        """Return the blobs, trees and paths that the environment names."""

    def check_builds(self, environment: EnvironmentT, sides: Sides, builds: Mapping[str, Tree]) -> None:
        """Raise `Rejected` if a side's build tree holds anything that it may not."""


class NoEnvironmentKind:
    """The kind `none`, which names nothing and in which nothing ran."""

    environment_type = NoEnvironment
    runs_tests = False
    differs_by_side = False

    def references(self, environment: NoEnvironment) -> References:
        return References()

    def check_builds(self, environment: NoEnvironment, sides: Sides, builds: Mapping[str, Tree]) -> None:
        """Accept, since this kind names no build trees."""


RUN_KINDS: dict[str, RunKind] = {
    **PYTHON_RUN_KINDS,
    **NODE_RUN_KINDS,
    **GO_RUN_KINDS,
    **RUST_RUN_KINDS,
    **JUNIT_RUN_KINDS,
}

ENVIRONMENT_KINDS: dict[str, EnvironmentKind[Any]] = {
    "cpython": PythonEnvironmentKind(),
    "cpython-per-side": PerSidePythonEnvironmentKind(),
    "layers": LayersEnvironmentKind(),
    "none": NoEnvironmentKind(),
}


def run_kind(run: RunSettings) -> RunKind:
    """Return the table's entry for these run settings, with the test-file rule and the paths that they give."""
    kind = RUN_KINDS[kind_of(run)]
    return kind.for_settings(kind, run)


def environment_kind(environment: Environment) -> EnvironmentKind[Any]:
    """Return the table's entry for this environment."""
    return ENVIRONMENT_KINDS[kind_of(environment)]


def references_of(environment: Environment) -> References:
    """Return the blobs, trees and paths that an environment of any kind names."""
    references = environment_kind(environment).references(environment)
    return replace(references, packs=references.packs | {layer.pack for layer in layers_of(environment)})
