"""The rounds of neighbouring tests, run for real."""

import dataclasses

import pytest
from msgspec.structs import asdict

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.model import records, records2
from exhibit_format.model.environment import PytestRun2
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.rules.flip2.neighbours import Round
from tests.helpers.trials import MODULE, ROUNDS_DOWN, ROUNDS_UP, TEST, states, story_of
from verifier.ecosystems.registry import runner_for
from verifier.sandbox import parallel
from verifier.support.progress import SILENT
from verifier.trial.flip_runs import run_trial
from verifier.trial.harness import Harness, Run
from verifier.trial.module_runs import Budget, ModuleRuns, run_module
from verifier.trial.round_record import merge_round

OTHER = "tests/test_other.py"


@pytest.fixture
def harness_of(lab):
    def make(files, **settings):
        harness = lab.harness(files, **settings)
        run = PytestRun2(**asdict(harness.settings))
        return dataclasses.replace(harness, settings=run, runner=runner_for(run))

    return make


def trial_of(harness, **fields):
    return run_trial(harness, Flip2Claim(text="", tests=(TEST,), reruns=1, verdict="UNCERTAIN", **fields), SILENT)


def with_action(before, after, **both):
    """The fix of the page count, where `pages.act` has another body on each side."""
    function = "\nimport os, time, unittest\ndef act(what=None):\n    {}\n"
    return states(
        both=both,
        buggy={"pages.py": ROUNDS_DOWN + function.format(before)},
        fixed={"pages.py": ROUNDS_UP + function.format(after)},
    )


def module_of(*names):
    return "import pages\n" + "".join(f"def test_{name}():\n    pages.act({name!r})\n" for name in names)


def one_round(harness, seconds):
    return merge_round(harness, "fixed", 1, [run_module(harness, "fixed", [OTHER], 1, Budget(seconds))], ()).record


def test_a_neighbour_that_exits_or_skips_is_broken_and_hides_no_other(harness_of):
    after = "{'exit': lambda: os._exit(0), 'skip': skip, 'fail': lambda: 1 / 0}.get(what, int)()"
    after += "\ndef skip():\n    raise unittest.SkipTest"
    modules = {OTHER: module_of("exit", "skip", "fail", "fine"), "tests/test_bad.py": "import absent_everywhere\n"}
    trial = trial_of(harness_of(with_action("pass", after, **modules)), also=("tests/test_bad.py", OTHER))
    judgement = trial.judgement
    assert (judgement.reason, judgement.waiver) == ("breaks-tests", "breaks-tests"), story_of(trial)
    assert judgement.broken_neighbours == [f"{OTHER}::test_{name}" for name in ("exit", "fail", "skip")]
    assert judgement.kept_neighbours == [f"{OTHER}::test_fine"]
    assert b"ZeroDivisionError" in trial.objected_run.log
    assert dict(trial.logs())["neighbours/fixed/1.log"] == trial.objected_run.log
    second = trial.records.neighbours["fixed"][1]
    assert not second.collection and all(test.id.startswith(OTHER) for test in second.tests)


def test_a_fix_that_exits_while_a_neighbour_loads_breaks_it(harness_of):
    files = with_action("pass", "os._exit(0)", **{OTHER: "import pages\npages.act()\ndef test_old(): ...\n"})
    assert trial_of(harness_of(files), also=(OTHER,)).judgement.broken_neighbours == [f"{OTHER}::test_old"]


def test_a_fix_that_rewrites_a_neighbours_answer_is_tampering(harness_of):
    test = "import pages\ndef test_old():\n    pages.act()\n    assert open('tests/want.txt').read()\n"
    files = with_action("pass", "open('tests/want.txt', 'w').write('2')", **{OTHER: test, "tests/want.txt": "1"})
    judgement = trial_of(harness_of(files), also=(OTHER,)).judgement
    assert judgement.reason == "tampered" and "tests/want.txt" in judgement.detail


def test_a_module_of_only_named_tests_is_not_run_again(harness_of):
    trial = trial_of(harness_of(states()))
    assert trial.judgement.verdict == "VERIFIED", story_of(trial)
    (only,) = trial.records.neighbours["fixed"]
    assert only.milliseconds == trial.records.runs["fixed"][0].milliseconds


def test_a_hang_gets_its_whole_time_and_the_tests_behind_it_still_run(harness_of):
    files = with_action("pass", "time.sleep(600 * (what == 'hang'))", **{OTHER: module_of("hang", "fine")})
    record = one_round(harness_of(files, timeout=8), seconds=8)
    assert (list(Round(record).failed), Round(record).passed) == ([f"{OTHER}::test_hang"], {f"{OTHER}::test_fine"})


def test_what_the_budget_cuts_off_is_recorded_and_has_not_failed(harness_of):
    files = with_action("pass", "time.sleep(1.5)", **{OTHER: module_of("a", "b", "c")})
    record = one_round(harness_of(files), seconds=1)
    assert not Round(record).needs_comparing
    assert {OTHER, f"{OTHER}::test_c"}.intersection(record.out_of_time)


def merged(harness, tests, needed=(), ceiling=None):
    ending, status = ("stopped", None) if ceiling else ("exited", 1)
    fields = {"ending": ending, "exit_status": 1, "reported_status": status, "tests": tuple(tests)}
    record = records2.RunRecord2(side="fixed", tree="", hash_seed=1, grade="phases", **fields)
    return merge_round(harness, "fixed", 1, [ModuleRuns(MODULE, [Run(record, b"", (), ceiling)])], needed).record


PASSED = records.Phase(outcome="passed")
FAILED = records.Phase(outcome="failed", raised=records.Failure(exception="builtins.KeyError", message="x" * 9000))


def record_of(name, call):
    return records2.TestRecord2(id=f"{MODULE}::{name}", setup=PASSED, call=call, teardown=PASSED)


def test_a_ceiling_fails_no_test_and_clears_none(harness_of):
    tests = [record_of("bad", FAILED), record_of("greedy", records.Phase(outcome="unfinished"))]
    record = merged(harness_of(states()), tests, ceiling="memory")
    assert (list(Round(record).failed), record.out_of_time) == ([f"{MODULE}::bad"], (f"{MODULE}::greedy",))


def test_a_huge_module_fits_in_a_record_with_the_tests_that_matter(harness_of):
    tests = [record_of(f"{number}{'x' * 500}", PASSED) for number in range(8000)]
    tests += [record_of("needed", PASSED), record_of("bad", FAILED)]
    record = merged(harness_of(states()), tests, needed={f"{MODULE}::needed"})
    assert len(strict_json.encode(record)) < limits.MAX_RECORD_BYTES
    assert [test.id for test in record.tests[-2:]] == [f"{MODULE}::needed", f"{MODULE}::bad"]
    assert record.out_of_time == (MODULE,)


@pytest.fixture
def started(monkeypatch):
    """The side and the seed of each run in the order in which they start, on one core. A round's are marked."""
    seen = []
    run = Harness.run

    def noting(harness, side, tests, seed=1, **options):
        seen.append(f"{'round ' * ('budget_seconds' in options)}{side} {seed}")
        return run(harness, side, tests, seed, **options)

    monkeypatch.setattr(Harness, "run", noting)
    monkeypatch.setattr(parallel, "available_cores", lambda: 1)
    return seen


def trial_with_reruns(harness):
    return run_trial(harness, Flip2Claim(text="", tests=(TEST,), reruns=2, verdict="UNCERTAIN"), SILENT)


def with_a_failing_neighbour(files):
    return {side: {**tree, MODULE: f"{tree.get(MODULE, '')}\ndef test_old(): 1 / 0\n"} for side, tree in files.items()}


def test_the_rounds_of_one_module_start_before_the_reruns_and_are_not_repeated(harness_of, started):
    trial = trial_with_reruns(harness_of(with_a_failing_neighbour(states())))
    assert trial.judgement.verdict == "VERIFIED", story_of(trial)
    assert started == ["buggy 1", "fixed 1", "round fixed 1", "round buggy 1", "buggy 2", "fixed 2"]
    assert list(Round(trial.records.neighbours["fixed"][0]).failed) == [f"{MODULE}::test_old"]


@pytest.mark.parametrize(
    ("reason", "files"),
    [
        ("fails-on-fixed", states(fixed={"pages.py": ROUNDS_DOWN + "\nOTHER = 1\n"})),
        ("new-name", states(buggy={"pages.py": ""})),
    ],
)
def test_no_round_starts_if_the_first_runs_show_no_fix(harness_of, started, reason, files):
    trial = trial_with_reruns(harness_of(with_a_failing_neighbour(files)))
    assert trial.judgement.reason == reason, story_of(trial)
    assert started == ["buggy 1", "fixed 1", "buggy 2", "fixed 2"]
