"""What the probe of the run kind `unittest` records."""

import pytest

from exhibit_format.rules.flip2 import results
from tests.helpers.old_pythons import old_python
from tests.helpers.trials import Lab
from tests.trial import unittest_specimens as specimens
from tests.trial.test_probe2 import DOCTESTED
from tests.trial.test_unittest_verdicts import SCRIPT, TAKES_NO_LABELS, harness_for
from verifier.ecosystems.python.install.capture import capture_runtime
from verifier.ecosystems.python.install.interpreters import choose_interpreter
from verifier.support.progress import SILENT

CASE = "import unittest\n\nclass Case(unittest.TestCase):\n    def test_it(self): pass\n"


def run_buggy(lab, files, tests, **settings):
    harness = harness_for(lab, {"buggy": files, "fixed": files}, tests, **settings)
    return harness.run("buggy", tests, exact=False).record


def check_specimens(record):
    assert (record.collection, results.crash(record)) == ((), None)
    found = {test.id: specimens.found(test) for test in record.tests}
    assert found == {test: test.rpartition("__")[2] for test in found}
    assert len(found) == 35
    assert [(each.file, each.name) for each in record.missing_imports] == [("tests/test_c.py", "shop.New")]


def test_each_kind_of_test_gets_its_result(lab):
    check_specimens(run_buggy(lab, specimens.FILES, list(specimens.MODULES), args=("--failfast", "--buffer")))


@pytest.mark.slow
def test_a_script_on_python_3_6_gives_the_same_results(sandbox, cache):
    runtime = capture_runtime(choose_interpreter(str(old_python("3.6"))), cache, SILENT)
    files = specimens.FILES | {"runtests.py": SCRIPT}
    check_specimens(run_buggy(Lab(sandbox, cache, runtime), files, list(specimens.MODULES), **TAKES_NO_LABELS))


def test_only_the_named_tests_run_and_the_scripts_status_counts_for_nothing(lab):
    files = {
        "runtests.py": SCRIPT + "raise SystemExit(7)\n",
        "tests/__init__.py": "",
        "tests/test_a.py": CASE + "    def test_other(self): __import__('os')._exit(0)\n",
        "tests/test_b.py": CASE.replace("pass", "__import__('os')._exit(0)"),
        "tests/test_c.py": "import not_installed\n",
    }
    record = run_buggy(lab, files, ["tests/test_a.py::Case::test_it"], **TAKES_NO_LABELS)
    assert [test.id for test in record.tests] == ["tests/test_a.py::Case::test_it"]
    assert (record.collection, record.exit_status, results.crash(record)) == ((), 0, None)


def test_a_script_that_runs_no_suite_has_failed_to_load(lab):
    files = {"runtests.py": "print('Ran 1 test in 0.001s\\n\\nOK')\n", "tests/test_a.py": CASE}
    record = run_buggy(lab, files, ["tests/test_a.py"], **TAKES_NO_LABELS)
    assert not record.tests
    assert results.load_failure(record)[1].exception.endswith("NoSuiteRan")


def test_other_faults_keep_only_their_own_module_from_loading(lab):
    broken = {"test_a.py": "import not_installed\n", "test_b.py": "from os import absent\n", "test_c.py": "1 / 0\n"}
    record = run_buggy(lab, broken | {"test_d.py": CASE}, [*broken, "test_d.py"])
    assert [(part.id, part.outcome) for part in record.collection] == [(module, "failed") for module in broken]
    assert [test.id for test in record.tests] == ["test_d.py::Case::test_it"]
    assert record.missing_imports == ()


def test_doctests_come_from_the_fixed_module_and_run_against_the_sides_own(lab):
    files = {"buggy": {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n"}, "fixed": {"shop.py": DOCTESTED}}
    harness = harness_for(lab, files, ["shop.py"], doctest_modules=("shop.py",))
    stock, total = harness.run("buggy", ["shop.py"], exact=False).record.tests
    assert (stock.id, stock.call.outcome, stock.missing) == ("shop.py::shop.stock", "failed", None)
    assert (total.id, total.missing.kind, total.missing.name) == ("shop.py::shop.total", "name", "total")


def test_an_apps_models_are_loaded_leniently_where_django_is_the_product(lab):
    files = {
        "django/apps/config.py": "def import_models():\n    import tests.models\n",
        "runtests.py": "from django.apps import config\nconfig.import_models()\n" + SCRIPT,
        "tests/__init__.py": "",
        "tests/models.py": "from django.apps.config import New\n",
        "tests/test_a.py": CASE,
    }
    record = run_buggy(lab, files, ["tests/test_a.py"], **TAKES_NO_LABELS)
    assert (record.collection, len(record.tests)) == ((), 1)
    assert [(each.file, each.name) for each in record.missing_imports] == [
        ("tests/models.py", "django.apps.config.New")
    ]
