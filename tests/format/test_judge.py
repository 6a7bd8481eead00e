"""The flip/1 judge. These cases are frozen with it: one that changes calls for rules of a new name."""

from typing import get_args

import pytest
from msgspec.structs import replace

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import FILE, Entry
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.flip import FlipClaim, Reason
from exhibit_format.model.records import Collection, Failure, Phase, Trace
from exhibit_format.rules.flip1.case import flip_sides
from exhibit_format.rules.flip1.judge import judge_flip
from exhibit_format.rules.flip1.reach import reach_of
from exhibit_format.rules.flip1.results import describe
from tests.helpers.exhibits import (
    BUGGY_FILES,
    FAILURE,
    FIXED_FILES,
    TEST,
    commit_states,
    failing,
    passing,
    place_runs,
    run_of,
)

OTHER = "tests/test_calc.py::test_other"
FAILS, PASSES = run_of(failing()), run_of(passing())
RAISED = Phase(outcome="failed", raised=FAILURE)
UNFINISHED = passing(call=Phase(outcome="unfinished"), teardown=None)
HANGS = run_of(UNFINISHED, ending="timeout", exit_status=-9, reported_status=None)
DIES = run_of(UNFINISHED, exit_status=-11, reported_status=None)
HANGS_IN_SETUP = replace(HANGS, tests=(passing(setup=Phase(outcome="unfinished"), call=None, teardown=None),))
UNLOADABLE = run_of(
    collection=(Collection(id="tests/test_calc.py", outcome="failed"),), exit_status=2, reported_status=2
)
SKIPS = run_of(passing(call=Phase(outcome="skipped")))
CANNOT_IMPORT = {"exception": "builtins.ModuleNotFoundError", "bases": ("builtins.ImportError",)}
SUBTEST_FAILS = run_of(passing(failed_subtest=FAILURE))


def judge(buggy=FAILS, fixed=PASSES, *, reach="called", buggy_files=BUGGY_FILES, **claimed):
    """Each side is one run, a list of runs, or None for no such side."""
    runs = {"buggy": buggy} | ({} if fixed is None else {"fixed": fixed})
    runs = {side: each if isinstance(each, list) else [each] for side, each in runs.items()}
    files = {"buggy": FIXED_FILES | buggy_files, "fixed": FIXED_FILES | {"table.txt": b"new"}}
    objects = ObjectStore()
    states = read_states(objects, commit_states(objects, {side: files[side] for side in runs}), ())
    claim = replace(FlipClaim(text="", tests=(TEST,), reruns=len(runs["buggy"]), verdict="UNCERTAIN"), **claimed)
    sides = flip_sides(claim, PytestRun(timeout_seconds=1), states)
    return judge_flip(claim, sides, place_runs(runs, sides), reach)


SAME_CODE = {"calc.py": FIXED_FILES["calc.py"], "table.txt": b"new"}

CASES = {
    "VERIFIED": {
        "a plain flip": {},
        "only loaded": {"reach": "loaded"},
        "messages and lines differ": {"buggy": [FAILS, run_of(failing(message="0x7f", line=9))], "fixed": [PASSES] * 2},
        "expects the class": {"expect": "AssertionError"},
        "expects a base": {"expect": "Exception"},
        "expects a re-exported class": {"buggy": run_of(failing(exception="a.b.Bad")), "expect": "a.Bad"},
        "expects a hang": {"buggy": HANGS, "expect": "timeout"},
        "expects a crash": {"buggy": DIES, "expect": "crash"},
        "expects an import error": {"buggy": run_of(failing(**CANNOT_IMPORT)), "expect": "ImportError"},
        "product code cannot import": {"buggy": run_of(failing(**CANNOT_IMPORT, file="calc.py"))},
        "a subtest fails on buggy": {"buggy": SUBTEST_FAILS},
        "an unrelated file is written": {"fixed": replace(PASSES, changed=("out.txt",), restored=("in.txt",))},
        "an unnamed test fails": {"fixed": run_of(passing(), failing(OTHER))},
    },
    "PARTIAL": {
        "fails as expected": {"fixed": None, "expect": "AssertionError"},
        "a data file is written": {"buggy": replace(FAILS, changed=("x.txt",)), "fixed": None, "expect": "Exception"},
    },
    "no-change": {"only the tests differ": {"buggy_files": SAME_CODE}},
    "tampered": {
        "code is changed": {"fixed": replace(PASSES, changed=("any.py",))},
        "a test's data is changed": {"buggy": replace(FAILS, changed=("tests/data.txt",))},
        "a changed file is changed": {"fixed": replace(PASSES, changed=("table.txt",))},
        "code is changed and put back": {"fixed": replace(PASSES, restored=("calc.py",))},
        "a test's data is changed and put back": {"fixed": replace(PASSES, restored=("tests/data.txt",))},
        "a changed file is changed and put back": {"fixed": replace(PASSES, restored=("table.txt",))},
        "a pass that raised": {"fixed": run_of(passing(call=Phase(outcome="passed", raised=FAILURE)))},
    },
    "timeout": {
        "on buggy": {"buggy": HANGS},
        "expected, but on fixed": {"buggy": HANGS, "fixed": HANGS, "expect": "timeout"},
        "expected, but in set-up": {"buggy": HANGS_IN_SETUP, "expect": "timeout"},
        "expected, but in another test": {"buggy": HANGS, "expect": "timeout", "tests": (OTHER,)},
        "a crash was expected": {"buggy": HANGS, "expect": "crash"},
    },
    "crashed": {
        "a signal": {"buggy": DIES},
        "an early exit with 0": {"fixed": replace(DIES, exit_status=0)},
        "a ceiling is no expected crash": {"buggy": replace(DIES, ending="stopped"), "expect": "crash"},
        "the statuses differ": {"fixed": replace(PASSES, exit_status=1)},
        "status 0 with a failure": {"buggy": replace(FAILS, exit_status=0, reported_status=0)},
        "status 1 with no failure": {"fixed": replace(PASSES, exit_status=1, reported_status=1)},
    },
    "setup-error": {
        "collection": {"buggy": UNLOADABLE},
        "configuration": {"buggy": run_of(exit_status=4, reported_status=4)},
        "a fixture": {"buggy": run_of(passing(setup=RAISED, call=None))},
        "teardown": {"fixed": run_of(passing(teardown=RAISED))},
        "the test imports a new name": {"buggy": run_of(failing(**CANNOT_IMPORT))},
        "and expects any exception": {"buggy": run_of(failing(**CANNOT_IMPORT)), "expect": "Exception"},
    },
    "not-run": {
        "no test is named": {"tests": ()},
        "missing": {"fixed": run_of(exit_status=5, reported_status=5)},
        "one of two is missing": {"tests": (TEST, OTHER)},
        "its module is not in the tree": {
            "buggy": run_of(failing("link/test_a.py::test")),
            "fixed": run_of(passing("link/test_a.py::test")),
            "tests": ("link/test_a.py::test",),
        },
        "skipped": {"fixed": SKIPS},
        "xfailed": {"buggy": run_of(passing(call=Phase(outcome="xfailed", raised=FAILURE)))},
        "a strict xfail passes": {
            "fixed": run_of(passing(call=Phase(outcome="xfailed")), exit_status=1, reported_status=1)
        },
        "no call phase": {"fixed": run_of(passing(call=None))},
        "failed without raising": {"buggy": run_of(passing(call=Phase(outcome="failed")))},
        "the fix skips a subtest": {"buggy": SUBTEST_FAILS, "fixed": run_of(passing(skipped_subtests=1))},
        "too few runs": {"reruns": 2},
        "too many runs": {"fixed": [PASSES] * 2},
    },
    "flaky": {
        "on buggy": {"buggy": [FAILS, PASSES], "fixed": [PASSES] * 2},
        "on fixed": {"buggy": [FAILS] * 2, "fixed": [PASSES, FAILS]},
        "another class": {"buggy": [FAILS, run_of(failing(exception="builtins.KeyError"))], "fixed": [PASSES] * 2},
        "another file": {"buggy": [FAILS, run_of(failing(file="calc.py"))], "fixed": [PASSES] * 2},
        "another function": {"buggy": [FAILS, run_of(failing(function="helper"))], "fixed": [PASSES] * 2},
        "hangs only once": {"buggy": [HANGS, PASSES], "fixed": [PASSES] * 2, "expect": "timeout"},
    },
    "passes-on-buggy": {
        "the only test": {"buggy": PASSES},
        "one of two": {
            "buggy": run_of(failing(), passing(OTHER)),
            "fixed": run_of(passing(), passing(OTHER)),
            "tests": (TEST, OTHER),
        },
    },
    "wrong-failure": {
        "another class": {"expect": "KeyError"},
        "another package": {"expect": "other.AssertionError"},
        "fails, but does not hang": {"expect": "timeout"},
        "one side and nothing expected": {"fixed": None},
    },
    "fails-on-fixed": {
        "the test": {"fixed": FAILS},
        "a subtest, under a parent that passed": {"fixed": SUBTEST_FAILS},
        "an import": {"fixed": run_of(failing(**CANNOT_IMPORT))},
    },
    "vacuous": {"two sides": {"reach": "none"}, "one side": {"reach": "none", "fixed": None, "expect": "Exception"}},
}


@pytest.mark.parametrize(
    ("expected", "case"),
    [
        pytest.param(expected, case, id=f"{expected}: {name}")
        for expected in CASES
        for name, case in CASES[expected].items()
    ],
)
def test_judgement(expected, case):
    judgement = judge(**case)
    assert (judgement.verdict, judgement.reason) == (
        (expected, None) if expected.isupper() else ("UNCERTAIN", expected)
    )


def test_every_reason_has_a_case():
    assert tuple(CASES)[2:] == get_args(Reason)


def test_the_first_reason_wins_whichever_run_it_is_in():
    # All faults at once, the gravest in the last run. Each step mends the one that was just reported.
    both = {"tests": (TEST, OTHER), "expect": "KeyError", "reach": "none"}
    buggy, fixed = run_of(failing(), passing(OTHER)), run_of(failing(), passing(OTHER))
    faults = [replace(fixed, changed=("calc.py",)), HANGS, DIES, UNLOADABLE, SKIPS, run_of(passing(), passing(OTHER))]

    def reason(left, **changes):
        return judge([buggy] * (1 + len(left)), [fixed, *reversed(left)], **both | changes).reason

    reasons = [reason(faults, buggy_files=SAME_CODE), *(reason(faults[mended:]) for mended in range(len(faults) + 1))]
    reasons += [reason([], tests=(TEST,)), reason([], tests=(TEST,), expect=None), judge(reach="none").reason]
    assert tuple(reasons) == get_args(Reason)


def test_reach_is_stated_only_once_the_outcomes_stand():
    assert [judge(**case).reach for case in ({}, {"reach": "none"}, {"buggy": PASSES})] == ["called", "none", None]


BUILDS = {
    "buggy": {"fast.so": Entry(FILE, "1"), "same.so": Entry(FILE, "3")},
    "fixed": {"fast.so": Entry(FILE, "2"), "same.so": Entry(FILE, "3")},
}


@pytest.mark.parametrize(
    ("traced", "changed", "reach"),
    [
        ({"called": {"a.py": ("f",)}}, "a.py", "called"),
        ({"called": {"a.py": ()}, "loaded": ("a.py",)}, "a.py", "loaded"),
        ({"called": {"b.py": ("f",)}, "loaded": ("b.py",)}, "a.py", "none"),
        ({"loaded": ("fast.so",)}, "fast.c", "loaded"),
        ({"loaded": ("same.so",)}, "fast.c", "none"),
        ({"loaded": ("fast.so",)}, "README.md", "none"),
    ],
)
def test_reach(traced, changed, reach):
    assert reach_of([Trace(side="fixed", tree="", **traced)], {changed}, BUILDS) == reach


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ({"file": "a.py", "line": 3, "function": "f"}, "KeyError in a.py:3 (f)"),
        ({"file": "a.py", "function": "f"}, "KeyError in a.py (f)"),
        ({"file": "a.py"}, "KeyError in a.py"),
    ],
)
def test_a_failure_is_described_with_as_much_of_its_place_as_is_known(place, expected):
    assert describe(Failure(exception="builtins.KeyError", **place)) == expected
