"""Tell from a test module's source whether its tests are written for unittest, for pytest or for both."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache

from verifier.ecosystems.python.syntax import parse_python

_IMPORTS_PYTEST = re.compile(rb"^(?:import|from) pytest\b", re.MULTILINE)
_NAMES_UNITTEST = re.compile(rb"TestCase|\bunittest\b|\bload_tests\b")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Style:
    """How one module's tests are written."""

    imports_pytest: bool
    has_plain_tests: bool  # functions, or classes with no base, which only pytest finds
    may_have_test_cases: bool  # a base class from another module cannot be seen to be a TestCase
    names_unittest: bool


@lru_cache(maxsize=64)
def style_of(source: bytes) -> Style:
    """Return the style of a module with this source."""
    body = parse_python(source).body
    return Style(
        imports_pytest=bool(_IMPORTS_PYTEST.search(source)),
        has_plain_tests=any(map(_is_plain_test, body)),
        may_have_test_cases=any(map(_may_give_test_cases, body)) or b"TestCase" in source,
        names_unittest=bool(_NAMES_UNITTEST.search(source)),
    )


def _is_plain_test(node: ast.stmt) -> bool:
    """Return whether only pytest would run this. Helpers and mixins of unittest's tests often have such names too."""
    if isinstance(node, _FUNCTIONS) and node.name.startswith("test"):
        return not any(isinstance(each, ast.Return) and each.value for each in node.body)
    if isinstance(node, ast.ClassDef) and node.name.startswith("Test") and not _has_base(node):
        return any(isinstance(each, ast.Assert) for each in ast.walk(node))
    return False


def _may_give_test_cases(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef):
        return node.name == "load_tests"
    if not isinstance(node, ast.ClassDef) or not _has_base(node):
        return False
    has_test_method = any(isinstance(each, _FUNCTIONS) and each.name.startswith("test") for each in node.body)
    return has_test_method or "Test" in node.name


def _has_base(node: ast.ClassDef) -> bool:
    return any(ast.unparse(base) != "object" for base in node.bases)
