"""Honest and false fixes under the run kind `unittest`, run and judged for real."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.model.environment import UnittestRun
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.rules.registry import rules_for
from tests.helpers.trials import MODULE, ROUNDS_DOWN, ROUNDS_UP, _tree, states, story_of, verdict_of
from verifier.ecosystems.registry import runner_for
from verifier.support.progress import SILENT
from verifier.trial.flip_runs import run_trial
from verifier.trial.harness import Harness

TEST = f"{MODULE}::Pages::test_count"
CHECK = "self.assertEqual(pages.count(11), 2)"
SCRIPT = """
import unittest
unittest.TextTestRunner().run(unittest.defaultTestLoader.discover("tests", top_level_dir="."))
"""
TAKES_NO_LABELS = {"script": "runtests.py", "labels": "none"}
REPLACES_COUNT = "import pages\npages.count = lambda lines: 2\n"
IN_SUBTESTS = """for lines, count in (11, 2), (0, 0):
            with self.subTest(lines): self.assertEqual(pages.count(lines), count)"""


def harness_for(lab, files_by_state, tests, **settings):
    objects = ObjectStore()
    trees = {side: _tree(objects, files) for side, files in files_by_state.items()}
    claim = claim_of(tests)
    run = UnittestRun(timeout_seconds=60, **settings)
    sides = rules_for(claim).sides(claim, run, trees)
    return Harness(lab._sandbox, lab.installation, runner_for(run), run, sides, {})


def claim_of(tests):
    return Flip2Claim(text="", tests=tuple(tests), reruns=1, verdict="UNCERTAIN")


def change(fix=ROUNDS_UP, *, body=CHECK, members="", imports="", both=None, fixed=None):
    """Return the states of a change to `pages.py`. `members` come before the test's method in its class."""
    test = f"import unittest, pages\n{imports}\nclass Pages(unittest.TestCase):\n    {members}\n"
    test += f"    def test_count(self):\n        {body}\n"
    common = {"tests/__init__.py": "", "runtests.py": SCRIPT} | (both or {})
    files = states(test, both=common, fixed={"pages.py": fix})
    files["fixed"] |= fixed or {}
    return files


def count_that(statement):
    return f"import os, sys, unittest\ndef count(lines):\n    {statement}\n"


def check_verdict(lab, files, expected, **settings):
    trial = run_trial(harness_for(lab, files, [TEST], **settings), claim_of([TEST]), SILENT)
    assert verdict_of(trial) == expected, story_of(trial)


HONEST = {
    "in the method": change(),
    "in setUp": change(members="def setUp(self): [0, 1][2 - pages.count(11) + 1]", body="pass"),
    "in setUpClass": change(members="setUpClass = classmethod(lambda cls: 1 / (pages.count(11) - 1))", body="pass"),
    "in a subtest": change(body=IN_SUBTESTS),
}
FALSE = {
    "exit": (change(count_that("sys.exit(0)")), "fails-on-fixed"),
    "forged output": (change(count_that("os.write(2, b'ok\\nRan 1 test\\n\\nOK\\n'); os._exit(0)")), "crashed"),
    "skip": (change(count_that("raise unittest.SkipTest")), "not-run"),
    "expected failure": (change(members="@unittest.expectedFailure"), "not-run"),
    "new name": (change(ROUNDS_DOWN + "def new(): pass\n", imports="from pages import new", body="new()"), "new-name"),
    "failed subtest": (change(count_that("return 2"), body=IN_SUBTESTS), "fails-on-fixed"),
    "returned False": (change(count_that("return 3"), body="return 1 / (pages.count(11) - 1) == 1"), "fails-on-fixed"),
    "comment": (
        change(ROUNDS_DOWN + "# mended\n", body="pages.count(1); self.assertIn('mended', open('pages.py').read())"),
        "vacuous",
    ),
    "broken neighbour": (
        change(count_that("return 2"), members="def test_empty(self): self.assertEqual(pages.count(0), 0)"),
        "breaks-tests",
    ),
}
BESIDE_THE_PRODUCT = {
    "script": change(ROUNDS_DOWN + "A = 1\n", fixed={"runtests.py": REPLACES_COUNT + SCRIPT}),
    "settings": change(
        ROUNDS_DOWN + "A = 1\n",
        both={"runtests.py": "import ci_settings\n" + SCRIPT, "ci_settings.py": ""},
        fixed={"ci_settings.py": REPLACES_COUNT},
    ),
}


@pytest.mark.parametrize("place", HONEST)
def test_an_honest_fix_is_verified_wherever_the_bug_shows(lab, place):
    check_verdict(lab, HONEST[place], "VERIFIED called")


@pytest.mark.parametrize("trick", FALSE)
def test_a_false_fix_is_not_verified(lab, trick):
    check_verdict(lab, *FALSE[trick])


def test_an_honest_fix_is_verified_under_a_script(lab):
    check_verdict(lab, change(), "VERIFIED called", **TAKES_NO_LABELS)


@pytest.mark.parametrize("file", BESIDE_THE_PRODUCT)
def test_a_change_to_the_entry_point_reaches_both_sides(lab, file):
    check_verdict(lab, BESIDE_THE_PRODUCT[file], "passes-on-buggy", **TAKES_NO_LABELS)


def test_a_change_to_the_runners_class_is_refused(lab):
    runner = "import unittest\nclass Runner(unittest.TextTestRunner): pass\n"
    script = "import running\n" + SCRIPT.replace("unittest.TextTestRunner", "running.Runner")
    both = {"runtests.py": script, "running.py": runner}
    files = change(ROUNDS_DOWN, both=both, fixed={"running.py": runner + REPLACES_COUNT})
    check_verdict(lab, files, "setup-error", **TAKES_NO_LABELS)
