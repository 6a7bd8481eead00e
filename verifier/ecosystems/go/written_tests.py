"""Find the tests in Go's test files: functions, and the methods of testify's suites."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.go.syntax import SYNTAXES
from verifier.ecosystems.layered.syntax import descendants, field_text, text_of

_TEST_NAME = re.compile(r"(?:Test|Fuzz|Example)(.?)")
_EXPECTED_OUTPUT = re.compile(rb"(?i)(//|/\*)\s*(unordered )?output:")
_TAKES_M = re.compile(r"\*\s*(\w+\.)?M\s*\)")


@dataclass(frozen=True)
class Function:
    """A top-level test, fuzz target or example. If it starts a suite, `types` are the names that it mentions."""

    name: str
    node: Node
    runs_a_suite: bool
    types: frozenset[str]


@dataclass(frozen=True)
class Method:
    """A method that a suite would run as a test."""

    receiver: str
    name: str
    node: Node


@dataclass(frozen=True)
class TestsOfFile:
    """The tests that one file declares."""

    __test__ = False

    functions: tuple[Function, ...]
    methods: tuple[Method, ...]


@lru_cache(maxsize=256)
def parsed(source: bytes) -> Node:
    """Return the root of a Go file's syntax tree."""
    return SYNTAXES[0].parse(source)


@lru_cache(maxsize=256)
def tests_of_file(source: bytes) -> TestsOfFile:
    """Return the tests that a file declares, in their order."""
    functions = []
    methods = []
    for node in parsed(source).named_children:
        name = field_text(node, "name")
        if node.type == "function_declaration" and _is_test_function(name, node):
            functions.append(_function(name, node))
        elif node.type == "method_declaration" and name.startswith("Test") and field_text(node, "parameters") == "()":
            receiver = node.child_by_field_name("receiver") or node
            types = [text_of(each) for each in descendants(receiver) if each.type == "type_identifier"]
            methods.append(Method(types[0] if types else "", name, node))
    return TestsOfFile(tuple(functions), tuple(methods))


def suite_methods(function: Function, files: Mapping[str, TestsOfFile]) -> list[tuple[str, Method]]:
    """Return the file and the declaration of each method that a function may run. Of two namesakes the last counts.

    A type that no function mentions may be embedded in any suite, or be made by a helper.
    """
    if not function.runs_a_suite:
        return []
    mentioned = {name for file in files.values() for each in file.functions for name in each.types}
    methods = [(path, method) for path, file in files.items() for method in file.methods]
    possible = [(path, method) for path, method in methods if method.receiver not in mentioned]
    return possible + [(path, method) for path, method in methods if method.receiver in function.types]


def written_tests(path: str, source: bytes) -> Mapping[str, Node]:
    """Return each test of a file by its selector. A suite that another file starts is left out."""
    file = tests_of_file(source)
    found = {}
    for function in file.functions:
        found[str(TestId.of(path, function.name))] = function.node
        for _, method in suite_methods(function, {path: file}):
            found[str(TestId.of(path, function.name, method.name))] = method.node
    return found


def _is_test_function(name: str, node: Node) -> bool:
    match = _TEST_NAME.match(name)
    if not match or match[1].islower():
        return False
    if name.startswith("Example"):  # without this comment it is only compiled
        return _EXPECTED_OUTPUT.search(node.text or b"") is not None
    return not (name == "TestMain" and _TAKES_M.search(field_text(node, "parameters")))


def _function(name: str, node: Node) -> Function:
    runs_a_suite = re.search(rb"(?i)suite\w*\.Run\(\w+,", node.text or b"") is not None
    types = [text_of(each) for each in descendants(node) if "identifier" in each.type] if runs_a_suite else []
    return Function(name, node, runs_a_suite, frozenset(types))
