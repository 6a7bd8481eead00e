"""What a language tells the reviewer, besides its syntax."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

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
    focus: bytes | None = None  # a test or a group is marked so that the others of its file do not run
    absent_value: str | None = None  # in a failure's message: a name that does not exist may have given this value
    # By a file's name, what matches each dependency in it, with the groups `name` and `version`.
    pins: Mapping[str, bytes] = field(default_factory=dict)
