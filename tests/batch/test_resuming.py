"""A batch is killed at each of its writes in turn, and must then finish with every fix filed once."""

import dataclasses
import itertools
import os
import signal
import subprocess
import sys

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.packs import write_pack
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, small_draft
from tests.helpers.killing import forks, killed_at
from verifier.batch import packing
from verifier.batch.attempt import Attempt, BatchOptions
from verifier.batch.manifest import read_manifest
from verifier.collection import ledger, own_members
from verifier.keys.signing import generate_key
from verifier.pack.request import PackRequest
from verifier.sandbox.processes import Ended
from verifier.support.errors import no_space
from verifier.support.progress import SILENT

KILLED_ONCE_A_MEMBER_IS_ADDED = """
import os, sys
from verifier.cli.main import main

def hook(event, arguments, added=[]):
    if event == "os.rename" or (event == "os.link" and not os.path.exists(arguments[1])):
        if added:
            os.kill(os.getpid(), 9)
        if str(arguments[1]).endswith("out/index.dsse.json"):
            added.append(True)

sys.addaudithook(hook)
main()
"""


def test_killed_between_a_member_and_its_checkpoint(exf, shop):
    shop.manifest.write_text(f"id,repo,fixed\nfix,shop,{shop.fixed}\nidle,shop,{shop.idle}\n")
    argv = [sys.executable, "-c", KILLED_ONCE_A_MEMBER_IS_ADDED, *shop.argv, "--jobs", "1"]
    assert subprocess.run(argv, env=exf.environment(), capture_output=True).returncode == -signal.SIGKILL
    [member] = own_members(shop.folder, shop.key)
    done = exf(*shop.argv)
    assert done.data["results"][0]["id"] == member.id
    assert ("fix:" in done.stderr, "idle:" in done.stderr) == (False, True)
    assert own_members(shop.folder, shop.key) == [member]
    generate_key(exf.home / "other")
    assert exf(*shop.argv, "--key", exf.home / "other").result == (2, "usage", "batch-changed")
    assert exf(*shop.argv, "--timeout", "5", "--update").result == (2, "usage", "name-taken")


@pytest.fixture
def run(shop, tmp_path, monkeypatch):
    """The real coordinator. Its workers' answers are made ahead, so that dozens of runs cost little."""
    shop.manifest.write_text("id,repo\nproven,a\nsilent,b\nfailed,c\n")
    manifest, answers = read_manifest(shop.manifest, PackRequest()), {}
    for name, buggy in (("proven", BUGGY_FILES), ("silent", FIXED_FILES)):
        (tmp_path / name).mkdir()
        draft = small_draft(tmp_path / name, buggy=buggy, salt=name.encode().hex().ljust(64, "0"))
        parts = {field: value for field, value in vars(draft).items() if field not in ("objects", "blobs")}
        source = write_pack(draft.objects, tmp_path / name / "source")
        answers[name] = Ended(Attempt(parts, source, tuple(draft.blobs), "", None, ()), None)
    answers["failed"] = Ended(None, UsageError("missing-revision", "no such commit"))

    def run(folder):
        run.attempted.clear()
        return packing.run_batch(manifest, folder, shop.key, BatchOptions(), packing.Schedule(jobs=1), SILENT)

    def answer(call, *_, **__):
        run.attempted.append(call.args[0].name)
        return answers[call.args[0].name]

    run.attempted, run.answers = [], answers
    monkeypatch.setattr(packing, "call_limited", answer)
    return run


def is_write(event, arguments):
    appends = event == "open" and str(arguments[0]).endswith("notes.jsonl")
    creates = event == "os.link" and not os.path.exists(arguments[1]) and not str(arguments[1]).endswith(".part")
    return event == "os.rename" or creates or appends


@forks
def test_killed_at_every_write(run, shop, tmp_path, monkeypatch):
    for point in itertools.count():
        folder = tmp_path / f"out-{point}"
        monkeypatch.setenv("EXF_HOME", str(tmp_path / f"home-{point}"))
        if not killed_at(point, lambda: run(folder), is_write):  # noqa: B023
            break
        filed = {member.name for member in own_members(folder, shop.key)}
        filed |= {"silent" if entry.id else "failed" for entry in ledger.read_ledger()[0]}
        results = run(folder).results
        assert not filed & set(run.attempted), point
        assert [(each.name, each.id) for each in own_members(folder, shop.key)] == [("proven", results["proven"].id)]
        assert len(list((folder / "members").glob("*.exf"))) == 1
        entries = sorted((entry.reason, entry.id) for entry in ledger.read_ledger()[0])
        assert entries == [("missing-revision", None), ("no-change", results["silent"].id)], point
        assert (run(folder).results, run.attempted) == (results, [])
    assert point > 15


def test_a_verdict_that_a_workers_records_do_not_support_is_not_signed(run, shop):
    proven, silent = run.answers["proven"].value, run.answers["silent"].value
    boast = dataclasses.replace(silent, parts=silent.parts | {"claim": proven.claim})
    run.answers["silent"] = Ended(boast, None)
    result = run(shop.folder).results["silent"]
    assert (result.verdict, result.reason) == (None, "verdict-mismatch")
    assert [member.name for member in own_members(shop.folder, shop.key)] == ["proven"]


def test_a_full_disk_stops_the_batch_and_counts_against_no_fix(run, shop):
    proven = run.answers["proven"]
    run.answers["proven"] = Ended(None, no_space(None))
    with pytest.raises(CannotRun, match="no-space"):
        run(shop.folder)
    run.answers["proven"] = proven
    assert run(shop.folder).results["proven"].verdict == "VERIFIED"
    assert "no-space" not in [entry.reason for entry in ledger.read_ledger()[0]]
