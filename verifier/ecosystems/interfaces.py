"""What the rest of exf asks of an ecosystem and of a test runner in order to run an exhibit's tests.

An ecosystem installs and builds for one language. A runner starts tests and reports on them. An exhibit names each by
a `kind`, which `registry` looks up. Nothing here plans an environment: that is the author's half of an ecosystem.

Only its own ecosystem reads the fields of an environment. Run settings of every kind have `directory`, `config`,
`args`, `env` and `timeout_seconds`, which only their own runner interprets.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from msgspec import Struct

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Files, Tree
from exhibit_format.model import records
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import DependencyTree, TreeRef
from exhibit_format.model.environment import Environment as Environment
from exhibit_format.model.environment import RunSettings as RunSettings
from exhibit_format.model.layers import Layer, Service
from exhibit_format.model.records2 import Contact, MissingImport, RecordGrade, SourceLine
from exhibit_format.rules.sides import Sides
from verifier.sandbox.context import Context

if TYPE_CHECKING:  # checking an exhibit without a replay must not pay for these imports
    from verifier.ecosystems.layered.packages import Package
    from verifier.sandbox.base import System
    from verifier.sandbox.job import Job
    from verifier.sandbox.job_output import JobOutput

EnvironmentT = TypeVar("EnvironmentT")

# Returns at least the blobs that have the given SHA-256 digests, by digest.
FindBlobs = Callable[[Collection[str]], Mapping[str, BlobFile]]

# Yields the chunks of each file that the user's own registries have under a package's name. A stranger chose that name.
Download = Callable[["Package"], Generator[Iterable[bytes], None, None]]

# How a dependency compares with the file of the same name in the verifier's own package index.
IndexResult = Literal["matches", "differs", "not-listed", "built"]


class BuildError(CannotRun):
    """A project could not be built. Other code might still build in the same environment."""


class Dependency(Struct, frozen=True, kw_only=True):
    """A package that an exhibit carries. `built` means that the author made the file, so that no index lists it."""

    name: str
    version: str
    filename: str
    sha256: str
    built: bool


class EnvironmentSummary(Struct, frozen=True, kw_only=True):
    """An environment, in terms that hold for every language."""

    toolchain: str  # its name for people, such as "Python"
    version: str
    platform: str
    toolchain_blob: str  # the digest of the blob that holds the toolchain
    programs: tuple[str, ...]  # those that the author added for the tests
    dependencies: tuple[Dependency, ...]
    build_dependencies: tuple[Dependency, ...]
    crates_blob: str | None = None  # the digest of the blob that holds the Rust crates for builds
    layers: tuple[Layer, ...] = ()
    services: tuple[Service, ...] = ()
    base_blob: str | None = None  # the digest of the blob that holds the system below a toolchain that is a layer
    dependency_tree: DependencyTree | None = None  # in place of `dependencies`, where one blob holds and lists them
    package_tree: TreeRef | None = None  # the tree that holds packages' archives: `dependency_tree`, or the crates

    @property
    def all_dependencies(self) -> tuple[Dependency, ...]:
        """The packages that are each a blob: those of the tests, and those of the builds."""
        return (*self.dependencies, *self.build_dependencies)

    @property
    def runtime_blobs(self) -> set[str]:
        """The digests of what an independent replay takes from its own machine: toolchain, base and other layers."""
        digests = {self.toolchain_blob, *(layer.pack for layer in self.layers)}
        if self.base_blob:
            digests.add(self.base_blob)
        return digests

    @property
    def dependency_count(self) -> int:
        """How many packages the tests get."""
        return self.dependency_tree.count if self.dependency_tree else len(self.dependencies)

    @property
    def additions(self) -> list[str]:
        """A phrase for each program, layer and service that the environment has besides its toolchain."""
        service_names = [service.name for service in self.services]
        other_layers = [layer.name for layer in self.layers if layer.name not in service_names]
        return [*self.programs, *other_layers, *(f"the service {name}" for name in service_names)]

    @property
    def blob_names(self) -> dict[str, str]:
        """A name for people for each blob of the environment, by digest. The build trees are not among them."""
        names = {self.toolchain_blob: f"{self.toolchain} {self.version}"}
        names |= {layer.pack: layer.name for layer in self.layers}
        for dependency in self.all_dependencies:
            names[dependency.sha256] = dependency.filename
        if self.base_blob:
            names.setdefault(self.base_blob, "the base system")
        if self.dependency_tree:
            names[self.dependency_tree.pack] = "the dependencies"
        if self.crates_blob:
            names[self.crates_blob] = "Rust crates"
        return names


class Ecosystem(Protocol[EnvironmentT]):
    """The half of one language's support that a verifier needs. Only `check_index` and `downloader` go online."""

    @property
    def toolchain(self) -> str:
        """The name for people of its interpreter or compiler."""

    def local_toolchains(self) -> list[str]:
        """Return a short description of each toolchain on this machine that could be packed."""

    def describe(self, environment: EnvironmentT) -> EnvironmentSummary:
        """Return what the environment holds, without installing it."""

    def install(
        self, environment: EnvironmentT, find_blobs: FindBlobs, context: Context, *, own_toolchain: str | None = None
    ) -> "Installation":
        """Lay the environment out in the cache, ready for a sandbox.

        `own_toolchain` is a version or a path of a toolchain on this machine, which then replaces the exhibit's.
        """

    def blobs_for_replay(self, environment: EnvironmentT, *, independent: bool) -> set[str]:
        """Return the digests of the environment's blobs that a replay asks for. The build trees are not among them."""

    def with_builds(self, environment: EnvironmentT, builds: Mapping[str, TreeRef]) -> EnvironmentT:
        """Return the environment with these build trees, by side, in place of its own."""

    def build_differences(self, buggy_build: Files, fixed_build: Files) -> list[str]:
        """Return the paths at which two build trees differ in a way that could change the result of a test."""

    def check_index(self, environment: EnvironmentT, find_blobs: FindBlobs) -> dict[str, IndexResult]:
        """Compare each dependency with this machine's package index, and return the results by file name."""

    def packages_in(self, tree: Tree) -> "Sequence[Package]":
        """Return the packages of an environment's `package_tree`, or of its outline."""

    def downloader(self) -> Download:
        """Return what downloads this language's packages, by the user's own settings."""

    def install_advice(self, environment: EnvironmentT) -> str:
        """Return the words that tell a verifier to install the environment's toolchain."""


class Installation(Protocol):
    """An environment that is laid out in the cache. Any code can be built and tested in it."""

    @property
    def environment(self) -> Environment:
        """What is installed. It differs from the exhibit's after `own_toolchain`, and may differ after `build`."""

    @property
    def system(self) -> "System":
        """What a job that runs tests sees."""

    def for_side(self, side: str) -> "Installation":
        """Return what this side's tests run in. That is this installation, unless dependencies differ by side."""

    def for_other_code(self) -> "Installation":
        """Return the installation for other code than the exhibit's, which may pin other dependencies."""

    def build(self, sides: Sides, *, keep_environment: bool = False, exact_pins: bool = False) -> "Rebuilt":
        """Build each side afresh and offline, with none of the author's build trees. Raise BuildError if one fails.

        A build may show that the environment has to look for the project's code elsewhere. With `keep_environment`,
        the environment stays as it is, so that it still suits the build trees that were made before.

        Other code than the exhibit's may pin other dependencies, and is then built with those at hand. `exact_pins`
        forbids that, for the exhibit's own sides.
        """

    def check_builds(self, sides: Sides, builds: Mapping[str, Tree]) -> None:
        """Raise Rejected if a build tree could change which tracked or installed code runs."""


class Rebuilt(Struct, frozen=True):
    """Fresh build trees, by side, and the installation to run them in. There are none if nothing needs building."""

    installation: Installation
    builds: Mapping[str, Tree]


class Comparison(Struct, frozen=True, kw_only=True):
    """The other side of a traced run, from which the runner tells what the change is. `tree` is None with one side."""

    tree: Tree | None
    build: Tree | None
    changed: Collection[str]  # as `Sides.changed`
    is_test_file: Callable[[str], bool]


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """All that a runner needs to make the job for one run.

    Only `tree` and `build` depend on the side, so a runner cannot treat the sides differently by mistake.
    """

    installation: Installation
    settings: RunSettings
    tree: Tree
    build: Tree | None
    config: str | None  # the runner's configuration file in `tree`, which may be a copy of `settings.config`
    tests: Sequence[str]
    exact: bool  # if False, each of `tests` selects all the tests below it
    seed: int
    max_processes: int
    sides: Sides  # for what all sides have in common: which files are tests, and which differ
    comparison: Comparison | None = None  # only for a traced run whose records are of the second version


MAX_COLLECTED_IDS = 2000  # a runner may cut its list of collected tests at this length


@dataclass(frozen=True, kw_only=True)
class RunnerReport:
    """The part of a run's record that only the runner knows. The harness adds what the sandbox saw."""

    status: int | None  # 0 if all tests passed, 1 if some failed, and None if the runner did not finish
    tests: Sequence[records.TestRecord]
    collection: Sequence[records.Collection] = ()
    collected: Sequence[str] = ()  # the ids of all the tests in the files, before any was left out
    ceiling: str | None = None  # the sandbox's ceiling at which a test failed
    grade: RecordGrade | None = None  # None for records of the first version. Otherwise `tests` are `TestRecord2`
    missing_imports: Sequence[MissingImport] = ()


@dataclass(frozen=True)
class Reached:
    """The functions that a traced run called, by file, and the files that it loaded."""

    called: dict[str, tuple[str, ...]]
    loaded: tuple[str, ...]
    contacts: tuple[Contact, ...] = ()  # only for records of the second version, like the next
    assertions_not_passed: tuple[SourceLine, ...] = ()


class Runner(Protocol):
    """One way to start tests and to learn what they did. A job's output is a stranger's, and may be anything."""

    @property
    def name(self) -> str:
        """Its name for people."""

    def job(self, request: RunRequest, *, trace: bool = False) -> "Job":
        """Return the job that runs the tests. With `trace`, the job also notes which code they reach."""

    def record(self, output: "JobOutput") -> RunnerReport:
        """Return what the tests of a job did."""

    def trace(self, output: "JobOutput", request: RunRequest, is_test_file: Callable[[str], bool]) -> Reached:
        """Return the code that the tests of a traced job reached."""

    def shell_job(self, request: RunRequest, command: Sequence[str]) -> "Job":
        """Return a job that runs `command`, or else a shell, with the runner configured as it is in a replay."""

    def shell_command(self, settings: RunSettings, tests: Sequence[str]) -> str:
        """Return what to type in that shell to run the tests."""

    def continuing_after_load_errors(self, settings: RunSettings) -> RunSettings:
        """Return settings with which a test file that cannot be loaded does not stop the others from running."""

    def remarks_on_failures(
        self, failures: Collection[records.Failure], is_test_file: Callable[[str], bool]
    ) -> list[str]:
        """Return a warning for each way in which the buggy side's failures could have another cause than the bug."""

    def misnamed_test_files(self, test_files: Sequence[str], files: Files) -> list[str]:
        """Return those of a claim's test files that neither their name nor their folder marks as tests."""
