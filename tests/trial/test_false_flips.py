"""Wrong verdicts that users of other tools have reported, each on the smallest input that would show it."""

from datetime import UTC, datetime

import pytest

from tests.helpers.exhibits import FIXED_FILES
from tests.helpers.repos import make_repo
from tests.helpers.trials import (
    CHECK,
    MODULE,
    ROUNDS_DOWN,
    TEST,
    ending_of,
    states,
    story_of,
    verdict_of,
)

STILL_WRONG = "# Reviewed.\n" + ROUNDS_DOWN
PASS_EVERYTHING = """
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if "Reviewed" in open("pages.py").read():
        report.outcome = "passed"
"""
TWO_PARAMETERS = """
import pages, pytest

@pytest.mark.parametrize("lines", [pytest.param(11, id="a b"), pytest.param(20, id="a c")])
def test_count(lines):
    assert pages.count(lines) == 2
"""
OLD_TEST = "import pages\n\ndef test_one_line():\n    assert pages.count(1) == 0\n"


def assert_verdict(lab, wanted, files, **settings):
    trial = lab.trial(files, **settings)
    assert verdict_of(trial) == wanted, story_of(trial)
    return trial.judgement


@pytest.fixture
def pack(exf, tmp_path):
    def run(files, *options):
        make_repo(tmp_path / "repo", *files.values())
        return exf.pack(tmp_path / "repo", *options)

    return run


def test_ids_are_not_cut_at_a_space(pack):
    done = pack(states(TWO_PARAMETERS))
    assert (done.data["tests"], list(done.data["dropped"])) == ([f"{TEST}[a b]"], [f"{TEST}[a c]"])


def test_stray_output_does_not_turn_a_pass_into_a_failure(lab):
    noisy = CHECK + f"    print('FAILED {TEST}', end='')\n"
    assert_verdict(lab, "VERIFIED called", states(noisy), args=("--capture=no", "-v"))


def test_a_printed_success_is_not_believed(lab):
    boast = f"def count(lines):\n    print('{TEST} PASSED\\n=== 1 passed in 0.01s ===')\n"
    assert_verdict(lab, "fails-on-fixed", states(fixed={"pages.py": boast}), args=("--capture=no",))


def test_a_conftest_that_rewrites_outcomes_is_no_fix(lab):
    assert_verdict(lab, "tampered", states(fixed={"pages.py": STILL_WRONG, "conftest.py": PASS_EVERYTHING}))


def test_an_expected_failure_that_never_ran_is_not_a_pass(lab):
    marked = CHECK.replace("def", "import pytest\n@pytest.mark.xfail(pages.count(1) == 1, run=False, reason='')\ndef")
    assert "xfailed" in assert_verdict(lab, "not-run", states(marked)).detail


@pytest.mark.parametrize(
    ("guard", "told"),
    [
        ("import pytest; pytest.skip('no printer', allow_module_level=True)", "no printer"),
        ("del test_count", "pytest did not run it"),
    ],
    ids=["skipped", "not collected"],
)
def test_a_target_that_the_fix_keeps_from_running_is_not_a_pass(lab, guard, told):
    judgement = assert_verdict(lab, "not-run", states(f"{CHECK}if pages.count(1):\n    {guard}\n"))
    assert judgement.side == "fixed"
    assert told in judgement.detail


def test_a_passing_file_at_the_tests_path_is_no_fix(lab):
    files = states("import pages\ndef test_count(): pass\n", buggy={MODULE: CHECK}, fixed={"pages.py": STILL_WRONG})
    assert_verdict(lab, "passes-on-buggy", files)


def test_a_test_that_passed_before_the_fix_is_caught_on_replay(lab, tmp_path):
    never_wrong = {"calc.py": b"def add(a, b):\n    return b + a\n"}
    report = lab.verify(lab.exhibit(tmp_path / "a.exf", buggy=never_wrong, thin=True))
    assert ending_of(report) == ("not-proven", "passes-on-buggy")


def test_a_fix_that_breaks_another_file_is_pointed_out(pack):
    done = pack(states(both={"tests/test_old.py": OLD_TEST}), "--also", "tests", "--rules", "flip/1")
    assert (done.data["tests"], done.data["also"]["broken"]) == ([TEST], ["tests/test_old.py::test_one_line"])
    assert any("breaks other tests" in warning for warning in done.data["warnings"])


def test_a_test_that_passes_only_sometimes_is_flaky(lab):
    by_luck = "import os\ndef count(lines):\n    return 2 // int(os.environ['PYTHONHASHSEED'])\n"
    assert assert_verdict(lab, "flaky", states(fixed={"pages.py": by_luck}), reruns=2).run == 2


def test_a_hang_in_a_child_process_is_not_a_failure(lab):
    sleep = "[sys.executable, '-c', 'import time; time.sleep(600)']"
    hangs = f"import subprocess, sys\ndef count(lines):\n    subprocess.run({sleep}, start_new_session=True)\n"
    assert not assert_verdict(lab, "timeout", states(buggy={"pages.py": hangs}), timeout=3).failures


def test_an_id_that_held_the_year_is_reported_as_drift(lab, tmp_path):
    dated = FIXED_FILES["tests/test_calc.py"].replace(
        b"def test_add()",
        b"import pytest, time\n@pytest.mark.parametrize('year', [time.gmtime().tm_year])\ndef test_add(year)",
    )
    fixed, test = FIXED_FILES | {"tests/test_calc.py": dated}, "tests/test_calc.py::test_add"
    created = datetime(2021, 12, 31, tzinfo=UTC)  # the id is stale at this date too, so no clock revives it
    report = lab.verify(
        lab.exhibit(tmp_path / "a.exf", fixed=fixed, tests=(f"{test}[2020]",), created=created, thin=True)
    )
    assert ending_of(report) == ("not-proven", "not-run")
    assert f"but there is {test}[20" in report.error.message
    assert "2021-12-31" in report.error.hint


def test_a_broken_environment_is_not_the_bug(lab):
    judgement = assert_verdict(lab, "setup-error", states(buggy={"pages.py": "import typesetter\n" + ROUNDS_DOWN}))
    assert (judgement.cause.exception, judgement.failures) == ("builtins.ModuleNotFoundError", {})
