"""The flip/2 judge: what it tells its caller besides the verdict, which the conformance vectors do not look at."""

from typing import get_args

import pytest
from msgspec.structs import asdict, replace

from exhibit_format import (
    CollectionRecord,
    Contact,
    Flip2Claim,
    Missing,
    MissingImport,
    ObjectStore,
    Phase,
    PytestRun2,
    Records,
    RunRecord2,
    Trace2,
)
from exhibit_format.git.source import read_states
from exhibit_format.model import records2
from exhibit_format.model.flip2 import Reason2
from exhibit_format.rules.registry import rules_for
from tests.helpers.exhibits import BUGGY_FILES, FAILURE, FIXED_FILES, TEST, commit_states, failing, passing, run_of

MODULE = "tests/test_calc.py"
OTHER = f"{MODULE}::test_other"
RAISED = Phase(outcome="failed", raised=FAILURE)
LACKS_TOTAL = (MissingImport(file=MODULE, name="calc.total"),)
CALLED = Contact(path="calc.py", how="called")


def record(test, **changes):
    return records2.TestRecord2(**asdict(test) | changes)


def run(*tests, **changes):
    return RunRecord2(**asdict(run_of(*tests)) | {"grade": "phases"} | changes)


def report(outcome):
    """Return a run of which only the runner's report is known."""
    return run(records2.TestRecord2(id=TEST, call=Phase(outcome=outcome)), grade="outcomes")


FAILS, PASSES = run(record(failing())), run(record(passing()))
OTHER_FAILS, OTHER_PASSES = run(record(failing(OTHER))), run(record(passing(OTHER)))
USES_NEW_NAME = run(record(failing(), missing=Missing(kind="name", name="calc.total")))
BROKEN = {"fixed": [OTHER_FAILS] * 2, "buggy": [OTHER_PASSES] * 2}
OPENS_DATA = (Contact(path="schema.sql", how="opened"),)


def judge(buggy=(FAILS,), fixed=(PASSES,), *, rounds=None, contacts=(CALLED,), buggy_files=BUGGY_FILES, **claimed):
    def on_their_sides(runs):
        return {side: [replace(each, side=side) for each in side_runs] for side, side_runs in runs.items()}

    objects = ObjectStore()
    files = {"buggy": buggy_files, "fixed": FIXED_FILES | {"schema.sql": b"new"}}
    states = read_states(objects, commit_states(objects, files), ())
    claim = replace(Flip2Claim(text="", tests=(TEST,), reruns=len(buggy), verdict="UNCERTAIN"), **claimed)
    rules = rules_for(claim)
    records = Records(
        runs=on_their_sides({"buggy": buggy, "fixed": fixed}),
        neighbours=on_their_sides({"fixed": [PASSES]} if rounds is None else rounds),
        traces=[Trace2(side="fixed", tree="", contacts=contacts)],
    )
    return rules.judge(claim, rules.sides(claim, PytestRun2(timeout_seconds=1), states), records, {})


# Each row has the reason, words of the detail, the waiver that would fit, and the records.
REFUSED = [
    ("no-change", "are the same", None, {"buggy_files": FIXED_FILES | {"schema.sql": b"new"}}),
    ("tampered", "wrote to calc.py", None, {"fixed": [replace(PASSES, restored=("calc.py",))]}),
    ("timeout", "ran out of time", None, {"fixed": [replace(PASSES, ending="timeout")]}),
    ("crashed", "before its session did", None, {"fixed": [replace(PASSES, reported_status=None)]}),
    ("crashed", "results contradict", None, {"fixed": [replace(PASSES, exit_status=3, reported_status=3)]}),
    ("setup-error", "imports calc.total", None, {"fixed": [replace(PASSES, missing_imports=LACKS_TOTAL)]}),
    ("setup-error", "its teardown failed", None, {"fixed": [run(record(passing(teardown=RAISED)))]}),
    ("not-run", "it was skipped", None, {"fixed": [report("skipped")]}),
    ("not-run", "raised nothing", None, {"fixed": [replace(report("failed"), grade="phases")]}),
    ("not-run", "never awaited", None, {"fixed": [run(record(passing(), never_awaited=True))]}),
    ("not-run", "0 runs on the fixed side, not 1", None, {"rounds": {}}),
    ("flaky", "passed in run 2", None, {"buggy": [FAILS, PASSES], "fixed": [PASSES] * 2}),
    ("passes-on-buggy", "passes on the buggy side", None, {"buggy": [PASSES]}),
    ("wrong-failure", "no stated class", None, {"buggy": [report("failed")], "expect": "KeyError"}),
    ("fails-on-fixed", "returned False", None, {"fixed": [run(record(passing(), returned_false=True))]}),
    ("fails-on-fixed", "the other tests of its file", None, {"rounds": {"fixed": [FAILS]}}),
    ("fails-on-fixed", "another parameter", None, {"rounds": {"fixed": [run(record(failing(f"{TEST}[2]")))]}}),
    ("vacuous", "no code that differs", None, {"contacts": ()}),
    ("vacuous", "no code that differs", None, {"contacts": (Contact(path="calc.py", how="opened"),)}),
    ("vacuous", "opens schema.sql", "data-only", {"contacts": OPENS_DATA}),
    ("new-name", "calc.total does not exist", "new-name", {"buggy": [USES_NEW_NAME]}),
    ("new-name", "calc.total does not exist", "new-name", {"buggy": [run(missing_imports=LACKS_TOTAL)]}),
    ("breaks-tests", f"breaks {OTHER}", "breaks-tests", {"rounds": BROKEN}),
]


def test_every_reason_has_a_row():
    assert {reason for reason, *_ in REFUSED} == set(get_args(Reason2))


@pytest.mark.parametrize(("reason", "words", "waiver", "records"), REFUSED)
def test_a_refusal_says_why_and_names_the_waiver_that_fits(reason, words, waiver, records):
    judgement = judge(**records)
    assert (judgement.verdict, judgement.reason, judgement.waiver) == ("UNCERTAIN", reason, waiver)
    assert words in judgement.detail


@pytest.mark.parametrize(("reason", "words", "waiver", "records"), REFUSED)
def test_a_waiver_sets_aside_its_own_objection_and_no_other(reason, words, waiver, records):
    for signed in ("breaks-tests", "data-only", "new-name"):
        judgement = judge(**records, waivers=(signed,))
        if signed == waiver:
            assert judgement.verdict == "QUALIFIED"
            assert words in judgement.waived[waiver]
        else:
            assert (judgement.verdict, judgement.reason) == ("UNCERTAIN", reason)


def test_the_dependency_waiver_always_says_what_it_set_aside():
    judgement = judge(waivers=("dependency-change",))
    assert "its own versions" in judgement.waived["dependency-change"]


UNLOADABLE_ELSEWHERE = run(collection=(CollectionRecord(id="tests/test_far.py", outcome="failed"),))

ADMITTED = {
    "a plain flip": {},
    "a bug in a fixture": {"buggy": [run(record(passing(setup=RAISED, call=None)))]},
    "an exception in a thread": {"buggy": [run(record(passing(), uncaught=FAILURE))]},
    "a new name that the test does not use": {"buggy": [replace(FAILS, missing_imports=LACKS_TOTAL)]},
    "outcomes only": {"buggy": [report("failed")], "fixed": [report("passed")]},
    "a neighbour that always failed": {"rounds": {"fixed": [OTHER_FAILS], "buggy": [OTHER_FAILS]}},
    "a flaky neighbour": {"rounds": BROKEN | {"fixed": [OTHER_FAILS, OTHER_PASSES]}},
    "a module that never loaded": {"rounds": {"fixed": [UNLOADABLE_ELSEWHERE], "buggy": [UNLOADABLE_ELSEWHERE]}},
}


@pytest.mark.parametrize("name", ADMITTED)
def test_an_honest_fix_is_verified_with_its_failure(name):
    judgement = judge(**ADMITTED[name])
    assert (judgement.verdict, judgement.reach, list(judgement.failures)) == ("VERIFIED", "called", [TEST])
