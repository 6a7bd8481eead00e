"""The ids by which claims and records name tests, such as `tests/test_shop.py::Stock::test_unknown[chair]`.

An id is a file, then names that are joined by `::`, then perhaps parameters in brackets. Every runner spells its ids
this way. A selector is an id, or the start of one, and stands for all the tests below it.
"""

import re

from msgspec import Struct

SEPARATOR = "::"


class TestId(Struct, frozen=True):
    """A test id or a selector, split into its file and the name within that file. The name is empty for a file."""

    file: str
    name: str = ""

    __test__ = False  # pytest would take the class for a group of tests

    @classmethod
    def parse(cls, text: str) -> "TestId":
        """Split an id at its first separator."""
        file, _, name = text.partition(SEPARATOR)
        return cls(file, name)

    @classmethod
    def of(cls, file: str, *names: str) -> "TestId":
        """Return the id of the test that has these nested names, outermost first."""
        return cls(file, SEPARATOR.join(names))

    @property
    def names(self) -> list[str]:
        """The names of the test's classes or groups, and then its own, without parameters."""
        if not self.name:
            return []
        return without_parameters(self.name).split(SEPARATOR)

    def __str__(self) -> str:
        return f"{self.file}{SEPARATOR}{self.name}" if self.name else self.file


def file_of(test: str) -> str:
    """Return the path of the file that an id or a selector names."""
    return test.partition(SEPARATOR)[0]


def is_whole_file(selector: str) -> bool:
    """Return whether a selector names a file, and no test within it."""
    return SEPARATOR not in selector


def without_parameters(test: str) -> str:
    """Return the selector for the test's function, with any of its parameters."""
    return test.partition("[")[0]


def selects(selector: str, test: str) -> bool:
    """Return whether the selector names this test, or the file, class or function that holds it."""
    return test == selector or test.startswith((f"{selector}{SEPARATOR}", f"{selector}["))


def selectors_of(test: str) -> list[str]:
    """Return every selector of this test: its id, and each start of it that ends before a name or a bracket."""
    starts = [test[: boundary.start()] for boundary in re.finditer(rf"(?={SEPARATOR}|\[)", test)]
    return [test, *starts]
