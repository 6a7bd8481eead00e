"""What an ecosystem is given to review a change, and the concerns that it gives back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct, field

from exhibit_format.git.trees import Tree
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Contact, SourceLine


class Concern(Struct, frozen=True):
    """Something that a reader should look at. `message` is one sentence, which names `path` and the line if any."""

    code: str
    path: str
    message: str


class Change(Struct, frozen=True, kw_only=True):
    """A change and the tests that speak for it. Its trees may keep no contents, so files are read with `read`.

    `before` has its own old tests, and `after` has those that ran. `changed` are the product's paths that differ, and
    `changed_tests` are the test files that do. `changed_inline_tests` are product files in which only tests differ.
    `read` returns None for a file that is absent or past the limits.
    """

    before: Tree
    after: Tree
    changed: Sequence[str]
    changed_tests: Sequence[str]
    tests: Sequence[str]
    read: Callable[[Tree, str], bytes | None]
    changed_inline_tests: Sequence[str] = ()


class EditedTest(Struct, frozen=True):
    """An old test, or a whole old test file, that the change does more to than add to it.

    `how` is None if the source shows no loss, so that only a run can tell whether the old form still passes.
    """

    selector: str
    how: Literal["deletes", "skips", "changes an assertion of"] | None = None


class TestEdits(Struct, frozen=True):
    """What a change does to the tests. Tests are named by selectors without parameters.

    `written` are the tests that are new or differ. `marked` are those that are newly allowed to fail, or are new
    and not meant for another machine.
    """

    __test__ = False

    edited: list[EditedTest] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    marked: set[str] = field(default_factory=set)


class Review(Protocol):
    """Reads one change, without running it."""

    def of_product(self) -> Iterable[Concern]:
        """Return the concerns about what the change does to the product."""

    def of_tests(self, failures: Mapping[str, Failure]) -> Iterable[Concern]:
        """Return the concerns about what the named tests show, given how each failed without the change."""

    def of_assertions(self, not_passed: Collection[SourceLine], failures: Mapping[str, Failure]) -> Iterable[Concern]:
        """Return a concern for each named test that passes although an assertion that matters does not."""

    def of_contacts(self, contacts: Collection[Contact]) -> Iterable[Concern]:
        """Return the concerns about how a traced run met the change."""

    def test_edits(self) -> TestEdits:
        """Return what the change does to the tests."""

    def reworded_code(self) -> Sequence[str]:
        """Return the changed source files that differ only in comments, documentation, layout or a version."""

    def unread(self) -> Sequence[str]:
        """Return the files that the other methods needed so far, and could not analyse."""


class Reviewer(Protocol):
    """Reviews changes in one language."""

    def is_source(self, path: str) -> bool:
        """Return whether a review may need to read this file."""

    def review(self, change: Change) -> Review:
        """Return the review of a change."""
