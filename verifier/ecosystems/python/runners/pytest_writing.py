"""Recognise a pytest module that an agent wrote, and write one that calls a mission's function.

These files are only parsed here. They run in the sandbox alone.
"""

import ast
import re
import warnings
from collections.abc import Collection

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from verifier.ecosystems.planning import Surroundings

_DEFINES_A_TEST = re.compile(rb"^[ \t]*(?:async )?def test", re.MULTILINE)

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


class PytestWriting:
    """Implements `planning.TestWriting`."""

    language = "Python"
    suffix = ".py"
    fence_labels: Collection[str] = ("py", "python", "python3")

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        return paths.join(surroundings.test_folder, f"test_{name}.py")

    def framework_for(self, runner: str | None) -> str:
        return "pytest" if runner in (None, "pytest") else "unittest"

    def defines_a_test(self, source: bytes) -> bool:
        return bool(_DEFINES_A_TEST.search(source))

    def is_source(self, data: bytes) -> bool:
        try:
            _parse(data)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True

    def calling_test(self, file: str, function: str, source: bytes) -> bytes:
        """Return a test module that calls the function.

        A function that returns values passes by returning True, so that a failed search's None is no pass.
        """
        definition = _find_function(file, function, source)
        if not _takes_one_argument(definition):
            raise UsageError("bad-mission", f"{function} in {file} must take one argument, the path of the tree")
        passing = True if _returns_a_value(definition) else None
        return _CALLER.format(file=file, name=function, passing=passing).encode()


def _find_function(file: str, function: str, source: bytes) -> ast.FunctionDef:
    """Return the last definition of a function at the top level of a file."""
    try:
        module = _parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise UsageError("bad-mission", f"{file} is not valid Python: {error}") from None
    for node in reversed(module.body):
        if isinstance(node, ast.FunctionDef) and node.name == function:
            return node
    hint = f"write def {function}(tree): at its top level"
    raise UsageError("bad-mission", f"{file} does not define the function {function}", hint)


def _takes_one_argument(definition: ast.FunctionDef) -> bool:
    positional = len(definition.args.posonlyargs) + len(definition.args.args)
    required = positional - len(definition.args.defaults)
    return required <= 1 and (positional > 0 or definition.args.vararg is not None)


def _returns_a_value(node: ast.AST) -> bool:
    """Return whether a function returns anything but None. Functions inside it do not count."""
    if isinstance(node, ast.Return):
        return node.value is not None and ast.unparse(node.value) != "None"
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) and _returns_a_value(child):
            return True
    return False


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)
