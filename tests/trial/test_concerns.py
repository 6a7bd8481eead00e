"""The concerns of whole exhibits, and the runs that inform them."""

import dataclasses

import pytest
from msgspec.structs import replace

from exhibit_format.envelope.archive import read_archive
from exhibit_format.git.packs import read_blobs
from exhibit_format.model.environment import PytestRun2
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.reader import open_archive
from exhibit_format.rules.flip1.case import FlipCase, flip_sides
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, key, small_exhibit
from tests.helpers.trials import CHECK, MODULE, ROUNDS_UP, TEST, states, story_of
from verifier.ecosystems.registry import runner_for
from verifier.support.progress import SILENT
from verifier.trial.concerns import concerns_of, concerns_of_exhibit
from verifier.trial.flip_runs import run_trial


def concerns_in_file(path, fixed, buggy=None, *, keep_files):
    small_exhibit(path, key("author"), buggy=BUGGY_FILES | (buggy or {}), fixed=FIXED_FILES | fixed)
    opened = open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=keep_files)
    return [(concern.code, concern.path) for concern in concerns_of_exhibit(opened)]


def proven_case(lab, files, tests):
    claim = Flip2Claim(text="", tests=tests, reruns=1, verdict="UNCERTAIN")
    run = PytestRun2(timeout_seconds=120)
    harness = lab.harness(files, tests)
    sides = flip_sides(claim, run, harness.sides.states)
    trial = run_trial(dataclasses.replace(harness, runner=runner_for(run), settings=run, sides=sides), claim, SILENT)
    assert trial.judgement.verdict == "VERIFIED", story_of(trial)
    return FlipCase(replace(claim, verdict="VERIFIED"), sides, trial.records, trial.judgement)


@pytest.mark.parametrize("keep_files", [True, False])
def test_an_old_exhibit_has_concerns_whether_or_not_its_files_are_kept(tmp_path, keep_files):
    fixed = {"helper.py": b"import pytest\n" + b"# padding\n" * 10_000, "huge.py": b"#" * 1_000_001}
    found = concerns_in_file(tmp_path / "a.exf", fixed, keep_files=keep_files)
    assert found == [("knows-runner", "helper.py"), ("not-analysed", "huge.py")]


def test_the_pack_is_read_again_only_for_files_that_could_not_be_held(tmp_path, monkeypatch):
    read_again = []

    def noting(source, sizes):
        read_again.extend(sizes)
        return read_blobs(source, sizes)

    monkeypatch.setattr("verifier.trial.concerns.read_blobs", noting)
    fixed = {"shop/parts/helper.py": b"import pytest\n"}
    expected = [("knows-runner", "shop/parts/helper.py")]
    assert concerns_in_file(tmp_path / "a.exf", fixed, keep_files=False) == expected
    assert not read_again
    monkeypatch.setattr("exhibit_format.git.changed_blobs._MAX_HELD_BYTES", 0)
    assert concerns_in_file(tmp_path / "b.exf", fixed, keep_files=False) == expected
    assert read_again


@pytest.mark.parametrize(
    ("new_form", "expected"),
    [(b"", [("old-test-edited", "tests/test_old.py")]), (b"def test_old(): assert f() == 1\n", [])],
    ids=["deleted", "reworded"],
)
def test_old_rules_fall_back_on_the_source_of_old_tests(tmp_path, new_form, expected):
    buggy = {"tests/test_old.py": b"def test_old(): assert 1 == f()\n"}
    assert concerns_in_file(tmp_path / "a.exf", {"tests/test_old.py": new_form}, buggy, keep_files=False) == expected


def test_concerns_with_one_code_are_few(tmp_path):
    fixed = {f"helper{number}.py": b"import mock\n" for number in range(20)}
    assert len(concerns_in_file(tmp_path / "a.exf", fixed, keep_files=False)) == 5


def test_an_ordinary_fix_has_no_concern_and_no_further_run(lab):
    old_test = "import pages\n\ndef test_whole():\n    assert pages.count(10) == 1\n"
    case = proven_case(lab, states(old_test + CHECK, buggy={MODULE: old_test}), (TEST,))
    assert not case.records.observations
    assert concerns_of(case, lab.environment) == []


def test_runs_show_what_the_source_cannot(lab):
    old_test = "import pages\n\ndef test_part():\n    assert pages.count(5) == 0\n"
    new_tests = """
        import pages, pytest

        seen = []

        def test_count():
            seen.append(pages.count(11))
            assert seen == [2]
            for page in pages.listed():
                assert page

        def test_after():
            assert seen == [2]

        def test_still_wrong():
            assert pages.count(-1) == 7

        @pytest.mark.skip
        def test_skipped(): ...

        @pytest.mark.skipif(pytest.__name__, reason="for another machine")
        def test_elsewhere(): ...
    """
    files = states(new_tests, buggy={MODULE: old_test}, fixed={"pages.py": ROUNDS_UP + "def listed(): return []\n"})
    case = proven_case(lab, files, (TEST, f"{MODULE}::test_after"))
    from_other_runs = {"assertion-not-run", "new-test-fails", "new-test-skipped"}
    observed = {concern.code for concern in concerns_of(case, lab.environment)}
    assert observed == {*from_other_runs, "old-test-fails", "needs-other-tests"}
    messages = " ".join(concern.message for concern in concerns_of(case, lab.environment))
    assert "test_skipped" in messages and "test_elsewhere" not in messages

    # An author who leaves the observations out hides nothing.
    stripped = dataclasses.replace(case, records=dataclasses.replace(case.records, observations={}))
    unobserved = {concern.code for concern in concerns_of(stripped, lab.environment)}
    assert unobserved == {*from_other_runs, "old-test-edited", "not-observed"}
    assert observed <= {concern.code for concern in concerns_of(stripped, lab.environment, case.records)}


def test_an_old_test_that_failed_before_the_fix_too_is_no_concern(lab):
    test = "import pages\n\ndef test_count():\n    assert pages.count(%d) == %d\n"
    files = states(test % (1, 1), buggy={MODULE: test % (1, 99)})
    assert list(concerns_of(proven_case(lab, files, (f"{MODULE}::test_count",)), lab.environment)) == []
