"""Python's kinds of run."""

from dataclasses import replace

from exhibit_format.model.environment import PytestRun, PytestRun2, UnittestRun
from exhibit_format.rules.python.test_files import PYTEST_TEST_FILES
from exhibit_format.rules.python.test_files2 import pytest2_test_files
from exhibit_format.rules.python.unittest_files import unittest_test_files
from exhibit_format.rules.run_kinds import RunKind


def _for_pytest2(kind: RunKind, run: PytestRun2) -> RunKind:
    return replace(kind, test_file_rule=pytest2_test_files(run.doctest_modules))


def _for_unittest(kind: RunKind, run: UnittestRun) -> RunKind:
    paths = [] if run.script is None else [run.script]
    if run.label_root:  # an empty one is the top of the tree, whereas an empty script has to be rejected
        paths.append(run.label_root)
    rule = unittest_test_files(run.script, run.doctest_modules)
    return replace(kind, test_file_rule=rule, paths=tuple(paths))


PYTHON_RUN_KINDS = {
    "pytest": RunKind(PytestRun, PYTEST_TEST_FILES),
    "pytest/2": RunKind(PytestRun2, pytest2_test_files(), record_version=2, for_settings=_for_pytest2),
    "unittest": RunKind(UnittestRun, unittest_test_files(), record_version=2, for_settings=_for_unittest),
}
