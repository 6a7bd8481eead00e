"""The optional capabilities of an ecosystem: what some commands need beyond installing, building and running tests.

`registry.capabilities_for` returns those of an environment. An ecosystem subclasses `Capabilities`, and overrides the
methods for what it can do. The others raise `CannotRun`, so the command that asked says `cannot-run`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Files, Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.records import Failure, Trace
from exhibit_format.reader import Opened
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.review import Reviewer

if TYPE_CHECKING:
    from verifier.ecosystems.drift import DriftAnalysis
    from verifier.ecosystems.interfaces import Installation

# Gives equal bytes for contents that behave alike, and None for a content that is not valid.
Fingerprint = Callable[[bytes], bytes | None]


class SourceEdit(NamedTuple):
    """One small wrong change to a source file.

    `lines` are those that it touches. `before` and `after` show it with some text on either side. `content` returns
    the whole edited file.
    """

    operator: str
    lines: range
    before: bytes
    after: bytes
    content: Callable[[], bytes]


class Mutator(Protocol):
    """Makes the mutants that `exf strength` runs the tests on."""

    def edits(self, tree: Tree, path: str, lines: Collection[int]) -> list[SourceEdit] | None:
        """Return the edits that touch one of these lines, or None if the file is source that cannot be parsed."""

    def fingerprint_for(self, path: str, original: bytes) -> Fingerprint:
        """Return the function that tells whether two versions of this file behave alike."""

    def never_runs(self, path: str) -> bool:
        """Return whether the file only describes code, as a type stub does."""

    def is_import_failure(self, failure: Failure) -> bool:
        """Return whether the failure happened while a module was being loaded."""


@dataclass(frozen=True, eq=False)
class Cut:
    """The lines of one statement, with its decorators and comments. `parts` may go even if the whole may not."""

    lines: range
    parts: Sequence["Cut"]
    allowed: bool


class ShrinkableModule(Protocol):
    """A parsed test module from which statements can be deleted."""

    def with_marks(self, tests: Collection[str]) -> bytes:
        """Return a copy whose tests, when they fail, say in which of their own statements."""

    def cuts(self, marked_failures: Mapping[str, Failure | None]) -> list[Cut]:
        """Return what may be deleted, given how each test of the marked copy failed on the buggy side."""

    def without(self, lines: Collection[int]) -> bytes:
        """Return the module without these lines."""

    def is_worth_running(self, shrunk: bytes) -> bool:
        """Return False if it is plain, without a run, that the deletions broke the module."""


class Minimizer(Protocol):
    """Reads the test modules that `exf pack --minimize` shrinks."""

    def read(self, path: str, content: bytes) -> ShrinkableModule | None:
        """Return the parsed module, or None if it cannot be parsed."""


class DefinitionFinder(Protocol):
    """Finds where tests are written, so that a report can show them."""

    def find(self, lines: Sequence[str], test: str) -> tuple[int, int] | None:
        """Return the first and last line of a test within the lines of its file, or None if it is not found."""


class GuardedTree(NamedTuple):
    """A tree without what the runner would load unasked, and the names of the plugins that were taken out."""

    tree: Tree
    plugins: list[str]


class Shadowing(NamedTuple):
    """The new modules of some code that would be loaded in place of others.

    `installed` are named like standard or installed modules, and `runner` are those of them that run the tests.
    `startup` would run whenever the toolchain starts.
    """

    installed: Collection[str]
    runner: Collection[str]
    startup: Collection[str]


class TrustedCode(NamedTuple):
    """What an untrusted change is compared with. `directory` is where the tests run."""

    directory: str
    states: Sequence[Tree]
    sides: Sides
    builds: Sequence[Tree]


class PatchGuard(Protocol):
    """Keeps code that an exhibit has never seen from changing how the exhibit's tests are run."""

    @property
    def loads_new_test_files(self) -> bool:
        """Whether a test file that the code adds can take effect unasked, such as by being compiled in."""

    def changed_build_files(self, code: Tree) -> list[str]:
        """Return the paths at which the code changes how tests are built or started, and which are to be put back."""

    def guard_source(self, tree: Tree) -> GuardedTree:
        """Take out of the tracked files what the runner would load unasked."""

    def guard_build(self, build: Tree) -> GuardedTree:
        """Take the same out of what a build made."""

    def shadowing(self, code: Files, installation: "Installation") -> Shadowing:
        """Return the modules that the code adds, and that would be loaded in place of others."""

    def serves_only_tests(self, path: str) -> bool:
        """Return whether this trusted file is an expected answer, an input or a helper that only the tests use."""

    def is_build_input(self, path: str) -> bool:
        """Return whether a change to this file could change what a build makes."""

    def is_build_incidental(self) -> bool:
        """Return whether the exhibit's build compiles nothing and has no part in the flip."""


class ImageExport(Protocol):
    """The parts of a SWE-bench instance, and of its image, that depend on the ecosystem."""

    def project_version(self) -> str:
        """Return the version of the project, or an empty string."""

    def has_runner(self) -> bool:
        """Return whether an image can run tests of the exhibit's run kind."""

    def needs_build(self) -> bool:
        """Return whether the fixed code may not work with what the buggy state's build made."""

    def eval_script(self, runs: Sequence[Sequence[str]]) -> str:
        """Return the script that grades a patch. Each of `runs` has the tests of one run."""

    def write_files(self, blobs: Mapping[str, BlobFile], folder: Path) -> str:
        """Write the toolchain, the dependencies and the grader into a build context, and return its Dockerfile.

        The caller writes `tools/` and `testbed/`.
        """


class Capabilities:
    """What an ecosystem can do besides running tests. This base class can do none of it."""

    def drift(
        self, tree: Tree, tests: Sequence[str], trace: Trace | None, is_test_file: Callable[[str], bool]
    ) -> "DriftAnalysis":
        """Return the analysis of what these tests depend on in one side of an exhibit."""
        raise _lacking("find drift")

    def mutator(self) -> Mutator:
        """Return what makes mutants of a fix."""
        raise _lacking("make mutants")

    def minimizer(self) -> Minimizer:
        """Return what reads test modules for shrinking."""
        raise _lacking("minimize tests")

    def definition_finder(self) -> DefinitionFinder | None:
        """Return what finds tests in their files. Without one, a report shows the lines around a failure."""
        return None

    def reviewer(self) -> Reviewer | None:
        """Return what reads a change for concerns. Without one, the only concerns are those that records show."""
        return None

    def patch_guard(self, trusted: TrustedCode) -> PatchGuard:
        """Return the guard for running the tests of the trusted code on other code."""
        raise _lacking("run an exhibit's tests on other code")

    def image_export(self, opened: Opened) -> ImageExport:
        """Return what exports this exhibit as a SWE-bench instance."""
        raise _lacking("export SWE-bench instances")


def _lacking(action: str) -> CannotRun:
    return CannotRun("missing-capability", f"exf cannot {action} for this kind of project")
