"""The author's half of an ecosystem: finding a project's tests, and planning an environment for them.

A planner never runs tests. It yields a `Plan`, the caller runs the tests in it and sends back `Feedback`, and so on
until the planner returns its `Conclusion`. Nothing here bears on a verdict, and verifying never imports it.
"""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.records import Failure
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Environment, RunSettings
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.runner_choice import RunnerSetup
from verifier.sandbox.base import System
from verifier.sandbox.context import Context


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    """The code and the tests that an environment is wanted for."""

    tree: Tree  # the state that the test files come from
    run: RunSettings  # as proposed; a plan may change them
    sides_for: Callable[[RunSettings], Sides]  # the sides depend on the runner's configuration file
    named_modules: Sequence[str]  # the test modules that `run` was proposed for
    modules: Sequence[str]  # every test module that has to run
    likely_tests: Sequence[str] | None = None  # select the tests whose own needs the first plan meets; by default all
    is_under_test: Callable[[str], bool] = lambda path: True  # which of the sides' changed paths the tests are about
    summary: str = ""  # the claim's first line, which may name a toolchain's version
    expect: str | None = None
    options: EnvironmentOptions
    date: datetime  # dependencies are taken as they were on this day
    release: tuple[str, str] | None = None  # a name and a version by which the index knows a better date
    version: str | None  # the project's, for a build that would ask git
    may_try_own_pins: bool = False  # whether to see if the tests flip when each side has the versions that it pins
    may_keep_own_pins: bool = False  # whether such a plan may be the conclusion


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """An environment and run settings to try. Each plan is equal only to itself."""

    environment: Environment
    blobs: Mapping[str, BlobFile]  # everything that the environment names, by SHA-256
    run: RunSettings
    sides: Sides
    warnings: tuple[str, ...]
    warning_class: str | None = None  # a failure of this class is only a warning, and does not count as a flip


class Rank(NamedTuple):
    """How well the tests did in a plan. The greater of two ranks is the better."""

    is_complete: bool  # every chosen test did what the caller wants of it
    flips: int
    tests_run: int


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """What the runs of one plan showed. `failures` and `skips` are of the tests that the author may have meant."""

    rank: Rank
    failures: Sequence[Failure]
    skips: Sequence[str]  # the reasons given
    suspect_logs: Sequence[bytes]  # of the runs that may show what the environment lacks
    all_logs: Sequence[bytes] = ()
    load_errors: Sequence[str] = ()  # for each test module that could not be loaded, why
    collection_failures: Sequence[Failure] = ()
    failures_by_side: Mapping[str, Sequence[Failure]] = field(default_factory=dict)  # all that the runs raised
    tests_misbehave: bool = False  # on the side where they should work, even if no missing thing is named
    intended_test_passes: bool = False  # a test that the author named, or the fix brought, passes without the fix
    likely_test_passes: bool = False  # the same, for the tests that the author most likely meant
    likely_skips: Sequence[str] = ()  # why any of those was skipped
    flipping_warning: Failure | None = None  # one that would make a flip, but for the plan's `warning_class`


@dataclass(frozen=True)
class Conclusion:
    """The best of the plans that were yielded, and what the author could do if it is not good enough."""

    plan: Plan
    warnings: tuple[str, ...] = ()  # besides the plan's own
    dependency_advice: str | None = None
    toolchain_advice: str | None = None
    flipping_warning: str | None = None  # the class of a warning that would make a flip, if `--expect` named it
    flips_with_own_pins: tuple[str, ...] = ()  # dependencies that would make a flip, if each side had its own version


Plans = Generator[Plan, Feedback, Conclusion]


@dataclass(frozen=True, kw_only=True)
class Symptoms:
    """How the tests that the author most likely meant went wrong, on the side where they should work."""

    tree: Tree
    system: System
    modules: Sequence[str]
    failures: Sequence[str]  # their messages
    load_errors: Sequence[str]
    skips: Sequence[str]
    logs: Sequence[bytes]


@dataclass(frozen=True)
class MissingName:
    """A name that a test could not import. `added_path` is the file or folder in which the fix adds it, if any."""

    name: str
    added_path: str | None


class Discovery(Protocol):
    """Finds an ecosystem's tests by reading files, before a runner is chosen for them."""

    def has_test_name(self, path: str) -> bool:
        """Return whether a file is named as test modules usually are, whatever the project's configuration says."""

    def test_file_rule(self, files: Collection[str], modules: Collection[str] = ()) -> Callable[[str], bool]:
        """Return the check that tells a project's test files from its product files. `modules` hold the named tests."""

    def test_folders(self, files: Collection[str]) -> set[str]:
        """Return the folders of a project in which every file is a test file."""

    def test_modules(self, tree: Tree, among: Collection[str]) -> list[str]:
        """Return those of these paths that are test modules, in their order."""

    def related_modules(self, tree: Tree, changed: Sequence[str]) -> list[str]:
        """Return the test modules whose names suggest that they cover the changed files."""

    def tests_in_documents(self, before: Tree, after: Tree, changed: Sequence[str]) -> list[str]:
        """Return the changed files, other than test modules, whose examples are new and can run as tests."""

    def suggest(self, text: str, tree: Tree) -> str | None:
        """Return the selector that may have been meant by a name that is not in the tree."""

    def tests_logged_as(self, names: Sequence[str], tree: Tree, changed: Sequence[str]) -> dict[str, list[str]]:
        """Return the ids that each name from a runner's log may stand for. The `changed` files are searched first."""

    def is_new(self, test: str, before: Tree, after: Tree) -> bool:
        """Return whether the test's own code differs between two trees."""

    def changed_tests(self, module: str, before: Tree, after: Tree) -> list[str]:
        """Return selectors for a module's new tests, and for those that use code of the module which has changed."""

    def tests_written_in(self, module: str, tree: Tree, run: RunSettings) -> list[str]:
        """Return the tests that the runner is sure to find in a module, once that can be loaded."""

    def working_directory(self, tree: Tree, modules: Sequence[str]) -> str:
        """Return the folder of the nearest project that holds all these files."""

    def product_named_as_tests(self, run: RunSettings, trees: Sequence[Tree], selectors: Sequence[str]) -> list[str]:
        """Return the files that the run's rule takes for tests by their names, although product code uses them."""

    def runner_files(self, run: RunSettings, tree: Tree) -> list[str]:
        """Return the project's own files that run its tests. They count as tests, so no fix or patch can edit them."""


class Hints(Protocol):
    """Reads failures in one language's words, to tell an author what to try."""

    def missing_programs(self, symptoms: Symptoms) -> list[str]:
        """Return the names of the programs that the tests looked for and the environment lacks."""

    def missing_system_data(self, symptoms: Symptoms) -> str | None:
        """Return a hint if the tests missed something else that an ordinary system has, such as a locale."""

    def missing_surroundings(self, symptoms: Symptoms) -> str | None:
        """Return a hint if the tests missed a network, a variable, an option, or another version of what they use."""

    def added_module(self, name: str, added_paths: Collection[str]) -> str | None:
        """Return the file or folder among `added_paths` that is the top-level module of an imported name."""

    def missing_name(self, failure: Failure, added_paths: Collection[str]) -> MissingName | None:
        """Return the name that a failure says could not be imported. `added_paths` are the files that the fix adds."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What lies around a change, from which a language tells where a new test module for it belongs."""

    project: str  # the folder of the nearest project
    test_folder: str  # the nearest folder that holds only tests, or else `project`
    nearest_module: str | None  # the project's test module that is nearest to the change
    changed_sources: Sequence[str]


class TestWriting(Protocol):
    """What is needed to have a new test written in one language, by an agent or for a mission's function."""

    language: str
    suffix: str  # of a source file, with its dot
    fence_labels: Collection[str]  # by which Markdown marks a block in this language

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        """Return the path of a new test module that is named after this word. Raise UsageError if none would run."""

    def framework_for(self, runner: str | None) -> str:
        """Return the name of the framework to write a test in, given the runner that the author named, if any."""

    def defines_a_test(self, source: bytes) -> bool:
        """Return whether the text seems to define a test."""

    def is_source(self, data: bytes) -> bool:
        """Return whether the whole text parses as this language."""

    def calling_test(self, file: str, function: str, source: bytes) -> bytes:
        """Return a test module that calls a function of `source/<file>`, beside it, with a copy of the tree.

        Raises UsageError if `source` has no such function.
        """


class Planner(Protocol):
    """The author's half of one ecosystem. It may use the network."""

    @property
    def discovery(self) -> Discovery: ...

    @property
    def runners(self) -> Sequence[RunnerSetup]:
        """The runners that can be chosen, the usual one first."""

    @property
    def hints(self) -> Hints: ...

    @property
    def test_writing(self) -> TestWriting: ...

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        """Yield plans for as long as another may do better. Each must be answered with its feedback."""
