"""What the probe of `pytest/2` records, with old and new pytest."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.model.environment import PytestRun2
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.rules.flip2 import results
from exhibit_format.rules.registry import rules_for
from tests.helpers.trials import Lab
from tests.trial import specimens2
from verifier.ecosystems.registry import runner_for
from verifier.trial.harness import Harness

DOCTESTED = '''
def stock(levels, sku):
    """
    >>> stock({}, "x")
    0
    """
    return levels.get(sku, 0)

def total(levels):
    """
    >>> total({})
    0
    """
    return 0

def test_connection():
    raise OSError
'''
LEAKS = """
def test_leaks():
    cycle = [open(__file__)]
    cycle.append(cycle)

def test_next():
    pass

def test_leaks_until_the_end(request):
    cycle = [open(__file__)]
    cycle.append(cycle)
    request.config.kept = cycle
    request.config.add_cleanup(lambda: delattr(request.config, "kept"))
"""


def run_buggy(lab, buggy, fixed, modules, **settings):
    objects = ObjectStore()
    states = {}
    for side, files in {"buggy": buggy, "fixed": buggy | fixed}.items():
        entries = {path: Entry(FILE, objects.add("blob", text.encode())) for path, text in files.items()}
        states[side] = Tree(objects, entries)
    claim = Flip2Claim(text="", tests=tuple(modules), reruns=1, verdict="UNCERTAIN")
    run = PytestRun2(timeout_seconds=60, **settings)
    sides = rules_for(claim).sides(claim, run, states)
    harness = Harness(lab._sandbox, lab.installation, runner_for(run), run, sides, {})
    return harness.run("buggy", modules, exact=False).record


@pytest.fixture(scope="module", params=["pytest", "pytest<7"])
def any_lab(request, sandbox, cache, runtime):
    return Lab(sandbox, cache, runtime, [request.param])


def test_each_kind_of_test_gets_its_result(any_lab):
    record = run_buggy(any_lab, specimens2.FILES, {"added_module.py": ""}, specimens2.MODULES)
    assert (record.collection, results.crash(record)) == ((), None)
    found = {test.id: specimens2.found(test) for test in record.tests}
    assert found == {test.id: specimens2.expected(test) for test in record.tests}
    assert len(found) == 53
    rewritten = next(test for test in record.tests if "rewritten" in test.id)
    assert rewritten.call.raised.message.startswith("assert 2 == 3")
    assert {(each.file, each.name) for each in record.missing_imports} == {
        ("tests/conftest.py", "shop.in_conftest"),
        ("testutils.py", "shop.in_helper"),
        ("tests/test_names.py", "shop.in_helper"),
        ("tests/test_names.py", "shop.New"),
        ("tests/test_names.py", "added_module"),
        ("tests/test_prepared.py", "shop.enable_defaults"),
    }


def test_doctests_come_from_the_fixed_module_and_run_against_the_sides_own(any_lab):
    buggy = {"shop.py": "def stock(levels, sku):\n    return levels[sku]\n"}
    record = run_buggy(any_lab, buggy, {"shop.py": DOCTESTED}, ["shop.py"], doctest_modules=("shop.py",))
    stock, total = record.tests
    assert (stock.id, stock.call.outcome, stock.missing) == ("shop.py::shop.stock", "failed", None)
    assert (total.id, total.missing.kind, total.missing.name) == ("shop.py::shop.total", "name", "total")


def test_other_faults_still_keep_a_module_from_loading(lab):
    files = {
        "shop.py": "from os import absent\n",
        "tests/test_a.py": "import not_installed\n",
        "tests/test_b.py": "from shop import stock\n",
        "tests/test_c.py": "from os import absent\n",
    }
    modules = [path for path in files if path.startswith("tests/")]
    record = run_buggy(lab, files, {}, modules)
    assert [(part.id, part.outcome) for part in record.collection] == [(module, "failed") for module in modules]
    assert record.missing_imports == ()


def test_an_unclosed_file_fails_its_own_test_and_not_the_run(lab):
    files = {"pytest.ini": "[pytest]\nfilterwarnings = error\n", "tests/test_a.py": LEAKS}
    record = run_buggy(lab, files, {}, ["tests/test_a.py"], config="pytest.ini")
    assert list(map(specimens2.found, record.tests)) == ["ResourceWarning", "passed", "passed"]
    assert (record.collection, results.crash(record)) == ((), None)
