"""Reading the records of the evidence tree."""

import pytest
from msgspec.structs import replace

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, Entry, Tree
from exhibit_format.limits import MIB
from exhibit_format.model import records
from exhibit_format.rules.evidence import Records, read_records

TREE = "1" * 40
FAILURE = records.Failure(exception="builtins.KeyError", bases=("builtins.LookupError",), file="a.py", line=3)
FAILED = records.TestRecord(id="a", call=records.Phase(outcome="failed", raised=FAILURE), skipped_subtests=2)


def large_run(seed, *tests):
    skipped = records.Collection(id="b", outcome="skipped", note="." * (3 * MIB // 2))
    return records.RunRecord(
        side="buggy",
        tree=TREE,
        hash_seed=seed,
        ending="exited",
        exit_status=-9,
        reported_status=None,
        collection=(skipped,),
        tests=tests,
        changed=("é",),
    )


def read_back(runs):
    objects = ObjectStore()
    files = {path: Entry(FILE, objects.add("blob", data)) for path, data in Records({"buggy": runs}).files()}
    return read_records(Tree(objects, files), {"buggy": TREE}).runs["buggy"]


def test_runs_too_large_to_hold_decoded_read_as_they_were_written():
    runs = (large_run(1, FAILED), large_run(2, FAILED), large_run(3, replace(FAILED, call=None)))
    found = read_back(runs)
    assert tuple(found) == runs
    assert (len(found), found[-1], found[:1]) == (3, runs[2], runs[:1])


def test_every_large_run_is_checked_before_any_is_asked_for():
    with pytest.raises(Rejected, match=r"run 3 .* has a test twice"):
        read_back((large_run(1, FAILED), large_run(2, FAILED), large_run(3, FAILED, FAILED)))
