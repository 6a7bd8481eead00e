"""The code that runs inside a sandbox has to load on the oldest CPython that exf supports."""

import ast
import subprocess
from pathlib import Path

import pytest

from tests.helpers.old_pythons import old_python
from verifier.ecosystems.python.guest.old_python import last_line
from verifier.ecosystems.python.jobs import guest_sources
from verifier.sandbox.guest import frames

SUPERVISOR = {path.name: path.read_bytes() for path in Path(frames.__file__).parent.glob("*.py")}
# Importing a module evaluates its annotations. The mocks stand for pytest, which these interpreters may lack.
IMPORT_ALL = """
import importlib, pkgutil, sys
from unittest import mock
for name in ("pytest", "_pytest", "_pytest.assertion", "_pytest.doctest", "_pytest.runner"):
    sys.modules[name] = mock.MagicMock()
for package in ("probes", "supervisor"):
    for module in pkgutil.iter_modules([package]):
        importlib.import_module(package + "." + module.name)
        print(module.name)
"""


def annotations_evaluated_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.arg) and node.annotation:
            yield node.annotation
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.returns:
            yield node.returns


def test_guest_code_has_only_the_syntax_and_annotations_of_python_3_6():
    for name, source in {**guest_sources(), **SUPERVISOR}.items():
        tree = ast.parse(source, name, feature_version=(3, 6))
        for annotation in annotations_evaluated_in(tree):
            assert not isinstance(annotation, (ast.Subscript, ast.BinOp)), f"{name}:{annotation.lineno} needs quotes"


@pytest.mark.parametrize("version", ["3.6", "3.7"])
def test_every_guest_module_imports(version, tmp_path):
    for package, sources in {"probes": guest_sources(), "supervisor": SUPERVISOR}.items():
        (tmp_path / package).mkdir()
        for name, source in sources.items():
            (tmp_path / package / name).write_bytes(source)

    done = subprocess.run([old_python(version), "-S", "-c", IMPORT_ALL], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert {"probe2", "supervisor"} <= set(done.stdout.split())


def test_a_statement_that_does_not_know_its_end_has_a_last_line():
    statement = ast.parse("total = max(\n    1,\n    2)").body[0]
    assert last_line(statement) == 3
    made_by_pytest = type("Made", (ast.AST,), {"_fields": ("value",)})(value=statement.value)
    assert last_line(made_by_pytest) == 3
