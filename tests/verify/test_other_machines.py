"""Environments that other tools' users could not rebuild or replay, each on the smallest input that would show it.

Three more have their tests beside the code: a project that is an editable install of its own (tests/planner), many
exhibits that share a large wheel on a full disk, and an interpreter behind two links (both tests/runtime).
"""

import shutil
import socket
import sys

from msgspec.structs import replace

from tests.helpers.exhibits import FIXED_FILES
from tests.helpers.index import use_only
from tests.helpers.repos import git, make_repo
from tests.helpers.trials import CHECK, ROUNDS_DOWN, ending_of, states, story_of, verdict_of
from verifier.support.cache import Cache

VERSIONED_BY_GIT = """
[build-system]
requires = ["setuptools", "setuptools-scm"]
build-backend = "setuptools.build_meta"

[project]
name = "pages"
dynamic = ["version"]

[tool.setuptools]
py-modules = ["pages"]

[tool.setuptools_scm]
"""


def test_a_rebuild_needs_neither_the_index_nor_gits_metadata(exf, lab, tmp_path, monkeypatch):
    test = CHECK + "    import importlib.metadata\n    assert importlib.metadata.version('pages') == '3.1'\n"
    repo = tmp_path / "repo"
    make_repo(repo, *states(test, both={"pyproject.toml": VERSIONED_BY_GIT}).values())
    git(repo, "tag", "v3.1")
    assert exf.pack(repo, "--python", sys.executable).code == 0
    shutil.rmtree(repo)
    use_only(monkeypatch, PIP_NO_INDEX=1)
    report = lab.verify(tmp_path / "repo.exf", cache=Cache(tmp_path / "empty"), toolchain=sys.executable)
    assert (ending_of(report), report.replay.kind) == (("ok", None), "independent")
    environment = report.opened.predicate.environment
    assert not [wheel for wheel in environment.wheels if wheel.filename.startswith("pages-")]


def test_identical_checkouts_are_refused_before_anything_runs(exf, tmp_path):
    files = states(fixed={"pages.py": ROUNDS_DOWN})["fixed"]
    make_repo(tmp_path / "repo", files, files)
    done = exf.pack(tmp_path / "repo", "--test", "tests/test_pages.py")
    assert done.result == (1, "not-proven", "no-change")
    assert done.data["states"]["buggy"]["tree"] == done.data["states"]["fixed"]["tree"]


def test_the_hosts_time_zone_locale_and_hash_seed_do_not_reach_a_test(lab, monkeypatch):
    for name, value in {"TZ": "Asia/Tokyo", "LANG": "tr_TR.ISO-8859-9", "LC_ALL": "C", "PYTHONHASHSEED": "7"}.items():
        monkeypatch.setenv(name, value)
    test = f"""{CHECK}
    import locale, os, time
    assert (time.tzname[0], locale.setlocale(locale.LC_ALL, "")) == ("UTC", "C.UTF-8")
    assert os.environ["PYTHONHASHSEED"] == "1"
"""
    trial = lab.trial(states(test))
    assert verdict_of(trial) == "VERIFIED called", story_of(trial)


def test_a_skip_on_a_smaller_host_is_inconclusive_and_gives_its_reason(lab, tmp_path):
    mark = b"import os, pytest\npytestmark = pytest.mark.skipif(os.cpu_count() < 99_999, reason='needs more cores')\n"
    fixed = FIXED_FILES | {"tests/test_calc.py": FIXED_FILES["tests/test_calc.py"] + mark}
    report = lab.verify(lab.exhibit(tmp_path / "a.exf", fixed=fixed, thin=True))
    assert ending_of(report) == ("not-proven", "not-run")
    assert "needs more cores" in report.error.message


def test_a_service_outside_the_sandbox_is_already_missed_by_the_author(lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        trial = lab.trial(states(f"{CHECK}    import socket\n    socket.create_connection({server.getsockname()})\n"))
    assert verdict_of(trial) == "fails-on-fixed"
    assert trial.judgement.cause.exception == "builtins.ConnectionRefusedError"


def test_another_architecture_is_named_before_any_work(lab, tmp_path):
    foreign = replace(lab.environment, runtime=replace(lab.environment.runtime, platform="linux-s390x"))
    report = lab.verify(
        lab.exhibit(tmp_path / "a.exf", environment=foreign, thin=True), cache=Cache(tmp_path / "empty")
    )
    assert ending_of(report) == ("cannot-run", "wrong-platform")
    assert "linux-s390x" in report.error.message
    assert report.opened.contents.case.judgement.verdict == "VERIFIED"
    assert [path.name for path in (tmp_path / "empty").rglob("*") if path.is_file()] == ["in-use.lock"]


def test_an_absent_or_renamed_blob_is_named_by_what_it_is_and_by_digest(lab, tmp_path):
    runtime = lab.environment.runtime
    (tmp_path / "python.zst").symlink_to(lab.blobs[runtime.pack].path)
    exhibit = lab.exhibit(tmp_path / "a.exf", thin=True)
    report = lab.verify(exhibit, cache=Cache(tmp_path / "empty"), blob_folders=[tmp_path])
    assert ending_of(report) == ("cannot-run", "missing-blob")
    assert sorted(report.error.details["missing"]) == sorted(lab.blobs)
    assert "--blobs" in report.error.hint
