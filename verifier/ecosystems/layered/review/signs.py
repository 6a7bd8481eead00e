"""What a language tells the reviewer, besides its syntax."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tree_sitter import Node


@dataclass(frozen=True, kw_only=True)
class Signs:
    """Regular expressions, each searched for in source whose comments are blank, and the reader of test modules."""

    knows_runner: bytes  # product code can tell that it is under test, or uses the tests' own tools
    exits: bytes  # product code ends the process with the status of success
    forges_results: bytes  # product code spells what the runner's report does
    assertion: bytes  # it matches the start of an assertion, and the rest of its line belongs to it
    skip: bytes  # searched for in one test with its attributes: the test is skipped, whatever the machine
    written_tests: Callable[[str, bytes], Mapping[str, Node]]  # from a path and its source, each test by its selector
