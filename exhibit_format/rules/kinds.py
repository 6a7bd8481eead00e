"""The kinds of run and of environment that this version knows, each in one table (spec §4.4, §4.5)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import (
    Environment,
    NoEnvironment,
    PytestRun,
    PytestRun2,
    References,
    RunSettings,
    UnittestRun,
)
from exhibit_format.model.fields import kind_of
from exhibit_format.model.layers import layers_of
from exhibit_format.rules.python.environment import PerSidePythonEnvironmentKind, PythonEnvironmentKind
from exhibit_format.rules.python.test_files import PYTEST_TEST_FILES, TestFileRule
from exhibit_format.rules.python.test_files2 import pytest2_test_files
from exhibit_format.rules.python.unittest_files import unittest_test_files
from exhibit_format.rules.sides import Sides

EnvironmentT = TypeVar("EnvironmentT")


@dataclass(frozen=True)
class RunKind:
    """What the format knows about one runner: the struct of its settings, and which files are its tests.

    `paths` are those that the settings name besides `directory`. They must be safe relative paths.
    """

    settings_type: type[Struct]
    test_file_rule: TestFileRule
    record_version: int = 1
    paths: tuple[str, ...] = ()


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
    "pytest": RunKind(PytestRun, PYTEST_TEST_FILES),
    "pytest/2": RunKind(PytestRun2, pytest2_test_files(), record_version=2),
    "unittest": RunKind(UnittestRun, unittest_test_files(), record_version=2),
}

ENVIRONMENT_KINDS: dict[str, EnvironmentKind[Any]] = {
    "cpython": PythonEnvironmentKind(),
    "cpython-per-side": PerSidePythonEnvironmentKind(),
    "none": NoEnvironmentKind(),
}


def run_kind(run: RunSettings) -> RunKind:
    """Return the table's entry for these run settings, with the test-file rule and the paths that they give."""
    kind = RUN_KINDS[kind_of(run)]
    if isinstance(run, PytestRun2):
        return replace(kind, test_file_rule=pytest2_test_files(run.doctest_modules))
    if isinstance(run, UnittestRun):
        paths = [] if run.script is None else [run.script]
        if run.label_root:  # an empty one is the top of the tree, whereas an empty script has to be rejected
            paths.append(run.label_root)
        rule = unittest_test_files(run.script, run.doctest_modules)
        return replace(kind, test_file_rule=rule, paths=tuple(paths))
    return kind


def environment_kind(environment: Environment) -> EnvironmentKind[Any]:
    """Return the table's entry for this environment."""
    return ENVIRONMENT_KINDS[kind_of(environment)]


def references_of(environment: Environment) -> References:
    """Return the blobs, trees and paths that an environment of any kind names."""
    references = environment_kind(environment).references(environment)
    return replace(references, packs=references.packs | {layer.pack for layer in layers_of(environment)})
