"""What can be told from a mission's Python files by parsing them. They only ever run in the sandbox."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from verifier.agents.missions.mission_file import NamedFunction, bad_mission

CHECKS_FOLDER = ".exf-checks"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

# A TestCase, because pytest collects those whatever naming rules a project has.
_CALLER = '''\
"""Calls one of the mission's functions with the path of a copy of the tree."""

import importlib.util
import pathlib
import shutil
import sys
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
spec = importlib.util.spec_from_file_location(__name__ + "_source", HERE / "source" / {file!a})
module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
function = getattr(module, {name!a})


class Check(unittest.TestCase):
    def test_function(self):
        with tempfile.TemporaryDirectory() as scratch:
            tree = pathlib.Path(scratch, "tree")
            ours = shutil.ignore_patterns(HERE.name, "__pycache__", ".pytest_cache")
            shutil.copytree(HERE.parent, tree, symlinks=True, ignore=ours)
            result = function(tree)
        if result is not {passing}:
            raise AssertionError("it returned " + repr(result))
'''


def calling_test(function: NamedFunction, source: bytes) -> bytes:
    """A function that returns values passes by returning True, so that a failed search's None is no pass."""
    try:
        body = _parse(source).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise bad_mission(f"{function.file} is not valid Python: {error}") from None
    found = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == function.name]
    if not found:
        hint = f"write def {function.name}(tree): at its top level"
        raise bad_mission(f"{function.file} does not define the function {function.name}", hint)
    wanted = [*found[-1].args.posonlyargs, *found[-1].args.args]
    if len(wanted) - len(found[-1].args.defaults) > 1 or not (wanted or found[-1].args.vararg):
        raise bad_mission(f"{function.name} in {function.file} must take one argument, the path of the tree")
    passing = True if _returns_a_value(found[-1]) else None
    return _CALLER.format(file=function.file, name=function.name, passing=passing).encode()


def tests_written_in(module: str, source: bytes) -> list[str]:
    """The tests that pytest's default rules are sure to find, for a module that cannot be imported yet."""
    try:
        body = [] if b"__test__" in source else _parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []
    return list(_tests(module, body))


def _tests(above: str, body: Sequence[ast.stmt]) -> Iterator[str]:
    for node in {node.name: node for node in body if isinstance(node, (*_FUNCTIONS, ast.ClassDef))}.values():
        if isinstance(node, ast.ClassDef):
            has_init = any(isinstance(each, _FUNCTIONS) and each.name == "__init__" for each in node.body)
            is_case = any(ast.unparse(base).endswith("TestCase") for base in node.bases)
            if is_case or (node.name.startswith("Test") and not has_init):
                yield from _tests(f"{above}::{node.name}", node.body)
        elif node.name.startswith("test") and not any("fixture" in ast.unparse(each) for each in node.decorator_list):
            yield f"{above}::{node.name}"


def _returns_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None and ast.unparse(node.value) != "None"
    return any(_returns_a_value(child) for child in ast.iter_child_nodes(node) if not isinstance(child, _FUNCTIONS))


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
