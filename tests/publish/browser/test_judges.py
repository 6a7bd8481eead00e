"""The JavaScript judges: against the library's on random records, their sentences, and the comparison of a replay."""

import re

import pytest

from conformance.generator.draft import FIXED, build
from conformance.generator.flip2 import contact, flip2, run2
from conformance.generator.mission2 import mission2
from conformance.generator.missions import START
from conformance.generator.records import MODULE, TEST, failing, failure, passing
from tests.publish.browser.compare_judges import JUDGING, compare, complete
from tests.publish.browser.node import for_each, needs_node

pytestmark = needs_node

FLIP_ANSWERS = {"VERIFIED", "PARTIAL", "no-change", "tampered", "timeout", "crashed", "setup-error", "not-run", "flaky"}
FLIP_ANSWERS |= {"passes-on-buggy", "wrong-failure", "fails-on-fixed", "vacuous"}
MISSION_ANSWERS = {"VERIFIED", "violation", "check-failed", "tampered", "crashed", "setup-error", "not-run", "flaky"}
ANSWERS = {
    "flip/1": FLIP_ANSWERS,
    "flip/2": FLIP_ANSWERS | {"QUALIFIED", "new-name", "breaks-tests"},
    "mission/1": MISSION_ANSWERS,
    "mission/2": MISSION_ANSWERS | {"breaks-tests", "vacuous"},
}


@pytest.mark.slow
def test_agrees_with_the_library_on_random_records(tmp_path):
    disagreements, judgements = compare(range(160), tmp_path)
    assert disagreements == []

    answers = {rules: set() for rules in ANSWERS}
    for judgement in judgements:
        answers[judgement["rules"]].add(judgement["reason"] or judgement["verdict"])
    assert answers == ANSWERS

    sentences = {judgement["sentence"] for judgement in judgements}
    assert [each for each in sentences if re.search(r"^[^A-Z]|\b(undefined|null|NaN)\b|\[object", each)] == []


NEIGHBOUR, SECOND_NEIGHBOUR = f"{MODULE}::test_sub", f"{MODULE}::test_mul"
FAILS, PASSES = run2(failing()), run2(passing())
STOPPED = run2(passing(), ending="stopped", exit_status=-9, reported_status=None)


def _flip_records(buggy=(FAILS,), fixed=(PASSES,), broken=(), how="called"):
    """Records in which the fix breaks these neighbours."""
    before = run2(passing(NEIGHBOUR), passing(SECOND_NEIGHBOUR))
    after = run2(*(failing(test=test) for test in broken))
    runs = {"buggy": buggy, "fixed": fixed}
    return {
        "runs": runs,
        "neighbours": {"buggy": [before] * 2, "fixed": [after] * 2},
        "traces": {"buggy": contact(how)},
    }


def _mission_records(after=PASSES, opened=()):
    contacts = [{"path": "calc.py", "how": "called"}, *({"path": path, "how": "opened"} for path in opened)]
    traces = {"before": {"contacts": contacts}, "after": {"contacts": contacts}}
    return {"runs": {"before": [FAILS], "after": [after]}, "neighbours": {}, "traces": traces}


def test_a_replay_is_compared_with_the_record(tmp_path):
    one_broken = _flip_records(broken=[NEIGHBOUR])
    with_data = {"before": {**START, "a.txt": b"1"}, "after": {**FIXED, "a.txt": b"2"}}
    exhibits = {
        "flip": flip2("", "", "ok"),
        "waived": flip2("", "", "ok", waivers=["breaks-tests"], neighbours=one_broken["neighbours"]),
        "done": mission2("", "", "ok", **with_data),
        "failed": mission2("", "", "check-failed", FAILS),
    }
    for name, case in exhibits.items():
        (tmp_path / name).write_bytes(build(case.draft)[0])

    other_line, other_class = run2(failing(failure(line=9, message="other"))), run2(failing(failure("a.KeyError")))
    deep_write = run2(passing(), changed=["tests/" + "a/" * 100_000 + "b"])
    replays = [
        ("flip", _flip_records(), 1, "reproduced", None),
        ("flip", _flip_records(buggy=[other_line], how="loaded"), 1, "reproduced", None),
        ("flip", _flip_records([FAILS] * 3, [PASSES] * 3), 3, "reproduced", None),
        ("flip", _flip_records(), 3, "diverged", "not-run"),
        ("flip", _flip_records(buggy=[other_class]), 1, "diverged", "different-failure"),
        ("flip", _flip_records(buggy=[PASSES]), 1, "diverged", "passes-on-buggy"),
        ("flip", _flip_records(fixed=[deep_write]), 1, "diverged", "tampered"),
        ("flip", one_broken, 1, "diverged", "breaks-tests"),
        ("flip", _flip_records(fixed=[STOPPED]), 1, "cannot-run", "ceiling-reached"),
        ("waived", one_broken, 1, "reproduced", None),
        ("waived", _flip_records(), 1, "reproduced", None),
        ("waived", _flip_records(broken=[NEIGHBOUR, SECOND_NEIGHBOUR]), 1, "diverged", "breaks-tests"),
        ("done", _mission_records(), 1, "reproduced", None),
        ("done", _mission_records(after=FAILS), 1, "diverged", "different-verdict"),
        ("done", _mission_records(opened=["a.txt"]), 1, "diverged", "different-verdict"),
        ("done", _mission_records(after=STOPPED), 1, "cannot-run", "ceiling-reached"),
        ("failed", _mission_records(after=other_class), 1, "reproduced", None),
        ("failed", _mission_records(), 1, "diverged", "different-verdict"),
    ]
    calls = [[str(tmp_path / name), complete(**records), reruns] for name, records, reruns, *_ in replays]
    answers = for_each(JUDGING, "module.replayWith", calls)
    assert [(answer["outcome"], answer["reason"]) for answer in answers] == [replay[3:] for replay in replays]
    assert answers[4]["sentence"] == (
        f"On the buggy side, {TEST} fails with a.KeyError in test_add ({MODULE}), "
        f"but on record it fails with AssertionError in test_add ({MODULE})."
    )
