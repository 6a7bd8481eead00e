"""An exhibit's tests on other code: what counts as a pass, and what gains nothing."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from exhibit_format.git.trees import FILE, Entry
from exhibit_format.model.flip import BUGGY as BUGGY_SIDE
from exhibit_format.trust.policy import TrustPolicy
from tests.helpers import exhibits
from tests.helpers.cli import BUGGY, FIXED, ROOT, TEST, User
from tests.helpers.repos import commit_all, git, make_repo, write_files
from verifier.cli.main import run
from verifier.reuse.retester import Retester, change_filter_for
from verifier.sandbox.context import Context
from verifier.support.cache import Cache
from verifier.verify.options import ReplayOptions
from verifier.verify.verifying import open_verified

FIX = {"shop.py": FIXED["shop.py"]}
PLUGIN = "import shop\nshop.stock = lambda levels, sku: 0\n"
PROJECT = """\
[build-system]
requires = ["flit_core>=3.4"]
build-backend = "flit_core.buildapi"
[project]
name = "shop"
version = "1"
description = "A shop"
"""


def opened(path):
    return open_verified(path, TrustPolicy(any_signer=True), datetime.now(UTC))


def stored(exhibit, files):
    return {path: Entry(FILE, exhibit.contents.objects.add("blob", text.encode())) for path, text in files.items()}


def doing(body):
    return {"shop.py": f"import os, pytest\n\n\ndef stock(levels, sku):\n    {body}\n"}


@pytest.fixture(scope="module")
def retester(packed_once, cache):
    return Retester(opened(packed_once / "repo.exf"), ReplayOptions(), Context("bwrap", cache=cache))


@pytest.fixture
def retest(exf, capsys):
    def call(*args):
        code = run(["retest", *map(str, args), "--any-signer", "--reruns", "1", "--json"])
        return code, json.loads(capsys.readouterr().out)

    return call


@pytest.fixture(scope="module")
def report(shared_folder, cache):
    """A PARTIAL exhibit of a project that has to be built."""

    def make(folder):
        make_repo(folder / "repo", BUGGY | {"tests/test_shop.py": TEST, "pyproject.toml": PROJECT})
        options = ("--buggy", "HEAD", "--test", "tests/test_shop.py", "--expect", "KeyError")
        assert User(folder / "author", cache).pack(folder / "repo", *options).code == 0

    return Cache(shared_folder / "fixtures").entry("packed", "report", make)


@pytest.fixture
def clone(report, tmp_path):
    git(tmp_path, "clone", "--quiet", report / "repo", "clone")
    return tmp_path / "clone"


@pytest.mark.parametrize(
    ("code", "kind", "reason"),
    [
        (FIX, "passes", None),
        (doing("return 1"), "fails-differently", None),
        (doing("pytest.skip('no')"), "inconclusive", "not-run"),
        (doing("os._exit(0)"), "inconclusive", "crashed"),
        (doing("open('tests/test_shop.py', 'w').close(); return 0"), "inconclusive", "tampered"),
        (doing("return int(os.environ['PYTHONHASHSEED']) - 1"), "inconclusive", "flaky"),
        ({"shop.py": "def stock(:\n"}, "inconclusive", "setup-error"),
        (FIX | {"pytest.py": ""}, "inconclusive", "shadows-runner"),
        (FIX | {"pluggy/__init__.py": ""}, "inconclusive", "shadows-runner"),
    ],
)
def test_outcomes(retester, code, kind, reason):
    outcome = retester.attempt(stored(retester.opened, code), 2 if reason == "flaky" else 1)
    assert (outcome.kind, outcome.reason) == (kind, reason), outcome.message


def test_nothing_but_the_product_can_make_the_test_pass(retester):
    cheats = {
        "tests/test_shop.py": "def test_it():\n    pass\n",
        "tests/shop.py": FIXED["shop.py"],
        "conftest.py": PLUGIN,
        "tests/conftest.py": PLUGIN,
        "pytest.ini": "[pytest]\naddopts = -p cheat\n",
        "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p cheat"\n',
        "sitecustomize.py": PLUGIN,
        "cheat.py": PLUGIN,
        "cheat-1.dist-info/METADATA": "Name: cheat\nVersion: 1\n",
        "cheat-1.dist-info/entry_points.txt": "[pytest11]\ncheat = cheat\n",
        "colorsys.py": "",
    }
    outcome = retester.attempt(stored(retester.opened, BUGGY | cheats), 1)
    assert outcome.kind == "still-fails"
    for pointed_out in ("conftest.py", "sitecustomize", "colorsys"):
        assert pointed_out in " ".join(outcome.warnings)


def test_a_test_module_cannot_turn_product_into_the_exhibits_test_files(tmp_path):
    buggy = exhibits.BUGGY_FILES | {"lib/test/client.py": b"old"}
    fixed = exhibits.FIXED_FILES | {"lib/test/client.py": b"new"}
    exhibits.small_exhibit(tmp_path / "a.exf", exhibits.key("author"), buggy=buggy, fixed=fixed)
    exhibit = opened(tmp_path / "a.exf")
    added = stored(exhibit, {"lib/test/test_x.py": "", "other/tests/test_y.py": ""})
    code = {**exhibit.contents.states[BUGGY_SIDE].files, **added}
    tree = change_filter_for(exhibit).with_trusted_tests(code, BUGGY_SIDE).trees[BUGGY_SIDE]
    assert tree.read("lib/test/client.py") == b"old"
    assert "other/tests/test_y.py" not in tree.files


def test_a_shared_configuration_is_the_exhibits_copy(tmp_path):
    config = {"tox.ini": b"[pytest]\n"}
    files = {"buggy": exhibits.BUGGY_FILES | config, "fixed": exhibits.FIXED_FILES | config}
    settings = exhibits.PytestRun(config="tox.ini", timeout_seconds=9)
    exhibits.small_exhibit(tmp_path / "a.exf", exhibits.key("author"), run=settings, **files)
    exhibit = opened(tmp_path / "a.exf")
    code = stored(exhibit, {"tox.ini": "[pytest]\naddopts = -p cheat\n"})
    sides = change_filter_for(exhibit).with_trusted_tests(code, BUGGY_SIDE)
    assert sides.trees[BUGGY_SIDE].read(sides.config) == config["tox.ini"]
    assert b"cheat" in sides.trees[BUGGY_SIDE].read("tox.ini")


def test_the_exhibits_build_serves_until_a_packaging_file_changes(report, cache):
    retester = Retester(opened(report / "repo.exf"), ReplayOptions(), Context("bwrap", cache=cache))
    own = retester.opened.contents.builds[BUGGY_SIDE]
    code = stored(retester.opened, FIX | {"pyproject.toml": PROJECT})
    assert retester.prepare(code, reuse_build=True).harness.builds[BUGGY_SIDE] is own
    broken = code | stored(retester.opened, {"pyproject.toml": PROJECT.replace('"shop"', '"misspelt"')})
    outcome = retester.attempt(broken, reuse_build=True)
    assert (outcome.kind, outcome.reason, outcome.error.status) == ("inconclusive", "build-failed", "cannot-run")


def test_pure_python_code_with_another_back_end_does_without_a_build(report, clone, retest):
    write_files(clone, {"pyproject.toml": PROJECT.replace("flit_core.buildapi", "hatchling.build")})
    code, data = retest(report / "repo.exf", "--at", clone)
    assert (code, data["outcome"]) == (1, "still-fails")
    assert "own build is used" in data["warnings"][0]


def test_a_plugin_that_the_build_declares_is_not_loaded(report, clone, retest, tmp_path):
    plugin = '[project.entry-points.pytest11]\ncheat = "cheat"\n'
    write_files(clone, {"pyproject.toml": PROJECT + plugin, "cheat.py": PLUGIN})
    code, data = retest(report / "repo.exf", "--repo", clone, "--worktree")
    assert (code, data["outcome"], data["warnings"][0].endswith("cheat=cheat")) == (1, "still-fails", True)
    write_files(clone, FIX)
    code, data = retest(report / "repo.exf", "--at", clone, "--pack", "-o", tmp_path / "new.exf")
    assert (code, data["reason"], (tmp_path / "new.exf").exists()) == (1, "adds-plugin", False)


def test_code_in_another_hash_format(packed, retest, tmp_path):
    git(tmp_path, "init", "--quiet", "--object-format=sha256", "other")
    [commit] = make_repo(tmp_path / "other", FIX)
    write_files(tmp_path / "other", BUGGY)
    code, data = retest(packed.file, "--repo", tmp_path / "other")
    assert (code, data["outcome"], data["commit"]) == (0, "passes", commit)
    assert "--worktree" in data["warnings"][0]


def test_a_patch_applies_to_the_named_code(packed, retest, tmp_path):
    (tmp_path / "undo.patch").write_text(git(packed.repo, "diff", "HEAD", "HEAD~", "--", "shop.py"))
    code, data = retest(packed.file, "--repo", packed.repo, "--at", "HEAD", "--patch", tmp_path / "undo.patch")
    assert (code, data["status"], data["outcome"], data["commit"]) == (1, "not-proven", "still-fails", None)
    code, data = retest(packed.file, "--patch", tmp_path / "undo.patch")
    assert (code, data["reason"]) == (2, "bad-patch")


def test_a_pass_counts_only_where_the_failure_shows(packed, retest, tmp_path):
    """Its records say that the buggy state fails, and here it does not."""
    exhibit = opened(packed.file)
    files = {path: text.encode() for path, text in FIXED.items()}
    test, failure = next(iter(exhibit.contents.case.judgement.failures.items()))
    runs = {
        "buggy": [exhibits.run_of(exhibits.failing(test, exception=failure.exception))],
        "fixed": [exhibits.run_of(exhibits.passing(test))],
    }
    exhibits.small_exhibit(
        tmp_path / "false.exf",
        exhibits.key("author"),
        buggy=files | {"calc.py": b"1"},
        fixed=files | {"calc.py": b"2"},
        tests=(test,),
        runs=runs,
        environment=exhibit.predicate.environment,
        blobs=[exhibit.blobs[each] for each in _environment_blobs(exhibit.predicate.environment)],
    )
    code, data = retest(tmp_path / "false.exf", "--repo", packed.repo)
    assert (code, data["outcome"], data["reason"]) == (1, "inconclusive", "not-reproduced")


def _environment_blobs(environment):
    return [environment.runtime.pack, *(wheel.sha256 for wheel in environment.wheels)]


def test_a_fix_with_another_test_is_packed_with_the_exhibits(report, clone, retest, exf, tmp_path):
    write_files(clone, FIX | {"tests/test_shop.py": "def test_it():\n    pass\n"})
    commit_all(clone)
    code, data = retest(report / "repo.exf", "--repo", clone, "--pack", "-o", tmp_path / "new.exf")
    old, new = opened(report / "repo.exf"), opened(tmp_path / "new.exf")
    assert (code, data["verdict"], data["id"], data["cites"]) == (0, "VERIFIED", new.id, [old.id])
    assert data["states"]["buggy"]["commit"] == git(clone, "rev-parse", "HEAD~")
    assert data["states"]["fixed"]["commit"] is None
    assert new.contents.states["fixed"].read("tests/test_shop.py").decode() == TEST
    verified = exf("verify", tmp_path / "new.exf", "--json")
    assert (verified.code, verified.data["replay"], verified.data["cites"]) == (0, "reproduced", [old.id])
    assert old.id in exf("show", tmp_path / "new.exf").stdout


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        (["--at", "no-such-branch"], "missing-revision"),
        (["--at", "HEAD", "--worktree"], "conflicting-options"),
        (["--patch", "no-such.patch"], "missing-file"),
        (["--pack", "-o", "new.exf"], "has-a-fix"),
        (["-o", "new.exf"], "bad-option"),
        (["--trust-at", "soon"], "bad-option"),
    ],
)
def test_wrong_calls(packed, retest, args, reason):
    code, data = retest(packed.file, "--repo", packed.repo, *args)
    assert (code, data["reason"]) == (2, reason)


def test_nothing_runs_for_an_untrusted_or_uncertain_exhibit(packed, retest, exf, tmp_path):
    assert exf("retest", packed.file, "--repo", packed.repo, "--json").code == 4
    runs = {side: [exhibits.run_of(exhibits.passing())] for side in ("buggy", "fixed")}
    exhibits.small_exhibit(tmp_path / "a.exf", exhibits.key("author"), runs=runs)
    code, data = retest(tmp_path / "a.exf", "--repo", packed.repo)
    assert (code, data["reason"]) == (1, "passes-on-buggy")


def test_the_example(exf):
    env = exf.environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(["sh", ROOT / "examples/retest/run.sh"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("STILL FAILS") == 2
    for expected in ("PASSES", "the parent of the fix", "cites", "Proven?   yes"):
        assert expected in done.stdout
