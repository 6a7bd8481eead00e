"""What the probe records of each kind of test, with old and new pytest, and whatever a project has configured."""

import pytest

from exhibit_format.envelope import strict_json
from exhibit_format.model.records import RunRecord
from exhibit_format.rules.flip1 import results
from tests.helpers.trials import MODULE, Lab, states
from tests.trial import specimens

PLUGINS = ["xdist", "cov", "randomly", "random-order", "rerunfailures", "timeout", "asyncio"]
MEDDLING = """
    [pytest]
    addopts = -n 2 -x --pdb --color=yes --cov=pages --cov-fail-under=100 --random-order --reruns 3 --lf elsewhere
    timeout = 0.01
    filterwarnings = error
    asyncio_default_fixture_loop_scope = function
"""
UNDER_PLUGINS = """
    import itertools, os, time, pytest
    attempts = itertools.count()

    @pytest.mark.flaky(reruns=3)
    def test_passes_only_when_run_again():
        assert next(attempts)

    def test_is_slow():
        time.sleep(0.05)

    @pytest.mark.timeout(1, func_only=True)
    def test_has_its_own_time_limit():
        time.sleep(100)

    @pytest.mark.asyncio
    async def test_awaits():
        pass

    def test_runs_in_this_process():
        assert "PYTEST_XDIST_WORKER" not in os.environ
"""
SUBTESTS = """
    import pytest

    def test_fails(subtests):
        for number in range(3):
            with subtests.test(number=number):
                assert number != 1

    def test_skips_one(subtests):
        with subtests.test():
            pytest.skip()
"""


def run_module(lab, module, **files):
    return lab.harness(states(module, **files)).run("fixed", [MODULE], exact=False)


@pytest.mark.parametrize("version", ["pytest", "pytest<9", "pytest<8"])
def test_each_kind_of_test_gets_its_result(sandbox, cache, runtime, version):
    lab = Lab(sandbox, cache, runtime, [version])
    run = run_module(lab, specimens.MODULE, fixed={"tests/conftest.py": specimens.CONFTEST})
    assert specimens.results_by_name(run.record) == specimens.RESULTS
    assert results.crash(run.record) is None
    assert strict_json.decode(strict_json.encode(run.record), RunRecord, "bad-record", "the record") == run.record


def test_configuration_and_plugins_decide_nothing(sandbox, cache, runtime):
    lab = Lab(sandbox, cache, runtime, [f"pytest-{name}" for name in PLUGINS])
    run = run_module(lab, UNDER_PLUGINS, both={"pytest.ini": MEDDLING, "elsewhere/test_broken.py": "("})
    assert list(specimens.results_by_name(run.record).items()) == [
        ("test_passes_only_when_run_again", "AssertionError in test_passes_only_when_run_again"),
        ("test_is_slow", "passed"),
        ("test_has_its_own_time_limit", "Failed in test_has_its_own_time_limit"),
        ("test_awaits", "passed"),
        ("test_runs_in_this_process", "passed"),
    ]
    assert results.crash(run.record) is None
    assert b"\x1b[" not in run.log


def test_subtests_of_the_fixture_are_recorded(lab):
    fails, skips = run_module(lab, SUBTESTS).record.tests
    assert results.result_of(fails).failure.exception == "builtins.AssertionError"
    assert (results.result_of(skips).kind, skips.skipped_subtests) == ("passed", 1)


def test_a_flood_of_output_keeps_both_its_ends(lab):
    module = "import os\ndef test():\n    os.write(1, b'first' + b'.' * 20_000_000 + b'last')\n"
    run = lab.harness(states(module), args=("-s",)).run("fixed", [MODULE], exact=False)
    assert specimens.results_by_name(run.record) == {"test": "passed"}
    assert all(part in run.log for part in (b"first", b"[exf left out ", b"last"))
    assert len(run.log) < 9 << 20
