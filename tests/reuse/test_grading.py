"""A patch is graded as a fix would be judged: by the named tests, their neighbours, and what ran."""

from datetime import UTC, datetime

import pytest

from exhibit_format.git.trees import FILE, Entry
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers.cli import User
from tests.helpers.repos import make_repo
from verifier.reuse.code import Code
from verifier.reuse.retest import retest
from verifier.reuse.retester import Retester
from verifier.sandbox.context import Context
from verifier.support.cache import Cache
from verifier.verify.options import ReplayOptions
from verifier.verify.verifying import open_verified

TESTS = """\
import pathlib

import pytest

import crate


def test_odd():
    assert crate.boxes(7, 3) == int(pathlib.Path("gol" + "den").read_text())


@pytest.mark.parametrize("size", crate.SIZES)
def test_even(size):
    assert crate.boxes(6, size) == 6 // size
"""
NAMED = "tests/test_crate.py::test_odd"
ROUNDS_UP = "return -(-items // size)"


def crate(body, sizes="[2, 3]"):
    return {"crate.py": f"import os, pytest\n\nSIZES = {sizes}\n\n\ndef boxes(items, size):\n    {body}\n"}


BUGGY = crate("return items // size") | {"golden": "3", "tests/test_crate.py": TESTS}


@pytest.fixture(scope="module")
def exhibit(shared_folder, cache):
    def make(folder):
        make_repo(folder / "repo", BUGGY, BUGGY | crate(ROUNDS_UP))
        assert User(folder / "author", cache).pack(folder / "repo", "--test", NAMED).code == 0

    return Cache(shared_folder / "fixtures").entry("packed", "crate", make) / "repo.exf"


@pytest.fixture
def retester(exhibit, cache):
    opened = open_verified(exhibit, TrustPolicy(any_signer=True), datetime.now(UTC))
    return Retester(opened, ReplayOptions(reruns=1), Context("bwrap", cache=cache))


def stored(retester, changes):
    add = retester.opened.contents.objects.add
    return {path: Entry(FILE, add("blob", text.encode())) for path, text in (BUGGY | changes).items()}


def graded(retester, changes):
    return retest(retester, Code(stored(retester, changes), "a patch"))


def test_another_right_fix_keeps_the_neighbours(retester):
    result = graded(retester, crate("return (items + size - 1) // size"))
    assert (result.kind, result.error, len(result.kept)) == ("passes", None, 2)


@pytest.mark.parametrize(
    "changes",
    [
        crate("return 3"),
        crate("return pytest.skip() if (items, size) == (6, 3) else 3"),
        crate(ROUNDS_UP, sizes="[2]"),
    ],
    ids=["failed", "skipped", "vanished"],
)
def test_a_lost_neighbour_is_a_broken_test(retester, changes):
    result = graded(retester, changes)
    assert (result.error.reason, result.broken) == ("breaks-tests", ["tests/test_crate.py::test_even[3]"])


def test_a_neighbour_that_fails_only_once_is_not_broken(retester):
    body = "return 0 if items == 6 and os.environ['PYTHONHASHSEED'] == '1' else -(-items // size)"
    assert graded(retester, crate(body)).kind == "passes"


def test_an_edited_answer_gains_nothing_though_no_test_spells_its_name(retester):
    result = graded(retester, crate("return int(items / size)") | {"golden": "2"})
    assert result.kind == "still-fails"
    assert "only the tests use are set aside: golden" in " ".join(result.warnings)


def test_a_failure_is_not_the_patchs_where_the_fix_fails_too(retester):
    fixed = retester.states["fixed"]
    retester.states = {**retester.states, "fixed": type(fixed)(fixed.objects, stored(retester, crate("return 0")))}
    result = graded(retester, crate("return 1"))
    assert (result.kind, result.reason) == ("inconclusive", "not-reproduced")
