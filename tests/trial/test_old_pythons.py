"""On CPython 3.6 and 3.7, which lack hooks that the probe and the tracer use, records say what they do elsewhere."""

import functools

import pytest

from exhibit_format.rules.flip2 import results
from tests.ecosystems.python.runners import test_contacts
from tests.helpers.old_pythons import old_python
from tests.helpers.trials import Lab
from tests.trial import specimens2
from tests.trial.test_probe2 import run_buggy
from verifier.ecosystems.python.install.capture import capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.support.progress import SILENT

pytestmark = pytest.mark.slow

RELATIVE_IMPORTS = """
import unittest

def test_one_dot__name(): from . import absent
def test_two_dots__name(): from ..parts import first, absent
def test_library__ImportError(): from json import absent

class BadCleanUp(unittest.TestCase):
    def test_it__teardown(self): self.addCleanup({}.pop, 1)
"""
# These need `threading.excepthook` or `IsolatedAsyncioTestCase`.
ONLY_SINCE_3_8 = ("test_own_hook", "Awaiting", "Unreported::test_coroutine")


@pytest.fixture(scope="module")
def lab_on(sandbox, cache):
    @functools.cache
    def make(version):
        runtime = capture_runtime(choose_interpreter(str(old_python(version))), cache, SILENT)
        return Lab(sandbox, cache, runtime)

    return make


@pytest.mark.parametrize("version", ["3.6", "3.7"])
def test_each_kind_of_test_gets_its_result(lab_on, version):
    files = {
        path: text.replace("from __future__ import annotations", "").replace("IsolatedAsyncioTestCase", "TestCase")
        for path, text in specimens2.FILES.items()
    }
    files |= {
        "box/__init__.py": "",
        "box/parts.py": "first = 1",
        "box/inner/__init__.py": "",
        "box/inner/test_relative.py": RELATIVE_IMPORTS,
    }

    record = run_buggy(
        lab_on(version), files, {"added_module.py": ""}, [*specimens2.MODULES, "box/inner/test_relative.py"]
    )

    assert (record.collection, results.crash(record)) == ((), None)
    tests = [test for test in record.tests if not any(name in test.id for name in ONLY_SINCE_3_8)]
    found = {test.id: specimens2.found(test) for test in tests}
    assert found == {test.id: specimens2.expected(test) for test in tests}
    assert len(found) > 50


def test_the_standard_library_is_imported_from_its_bytecode(lab_on):
    source = """
import json, sys
from importlib.machinery import SourceFileLoader

def test_it(monkeypatch):
    monkeypatch.setattr(SourceFileLoader, "source_to_code", None)
    assert json.__loader__.get_code("json")
"""
    record = run_buggy(lab_on("3.6"), {"test_it.py": source}, {"new.py": ""}, ["test_it.py"])
    assert [test.call.outcome for test in record.tests] == ["passed"]


@pytest.mark.parametrize(
    ("version", "check"),
    [
        ("3.6", test_contacts.test_python_counts_where_what_ran_differs),
        ("3.7", test_contacts.test_other_files_count_by_who_reads_them),
        ("3.6", test_contacts.test_a_build_product_that_differs_leads_to_its_source),
        ("3.6", test_contacts.test_assertions_that_never_passed_are_listed),
    ],
)
def test_a_trace_finds_the_same_contacts(lab_on, version, check):
    check(lab_on(version))
