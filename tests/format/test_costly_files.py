"""Costly files get their answer. benchmarks/refusals.py measures the cost, and has the ones that are slow to make."""

import hashlib
import struct
import tracemalloc
import zipfile
from contextlib import contextmanager

import pytest

from benchmarks import costly_files
from conformance.generator.draft import build
from exhibit_format import Rejected, limits
from exhibit_format.model.wheels import wheel_blob
from tests.helpers.format import opened, refused

SLOW_TO_MAKE = ("500,001 paths", "nested folders", "100,000 blobs")
QUICK = [name for name in costly_files.PAST if not any(words in name for words in SLOW_TO_MAKE)]


def answer(path):
    try:
        return opened(path).reason or "ok"
    except Rejected as error:
        assert len(error.message) < 1000
        return error.reason


def written(folder, draft):
    (path := folder / "costly.exf").write_bytes(build(draft)[0])
    return path


@contextmanager
def allocating_at_most(mib):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < mib * limits.MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.slow
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    reason, recipe = costly_files.PAST[name]
    assert answer(written(tmp_path, recipe())) == reason


def test_entries_are_counted_across_folders_that_are_still_being_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PATHS", 1000)
    path = written(tmp_path, costly_files.with_folder(costly_files.nested_wide(30, 900)))
    with allocating_at_most(5):
        assert answer(path) == "limit-exceeded"


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        pytest.param(lambda: costly_files.deep_changed_path(20_000), "ok", id="a deep path in a record"),
        pytest.param(lambda: costly_files.unrun_tests(1000, 100), "not-run", id="tests times runs"),
        pytest.param(lambda: costly_files.unrun_tests(1000, 1, "." * 100_000), "not-run", id="tests times a note"),
    ],
)
def test_memory_is_not_the_product_of_two_sizes(tmp_path, draft, expected):
    path = written(tmp_path, draft())
    with allocating_at_most(10):
        assert answer(path) == expected


def test_a_commit_may_be_mounted_many_times(tmp_path):
    assert answer(written(tmp_path, costly_files.one_commit_mounted_often(100, 1000))) == "ok"


def test_a_wheel_that_announces_too_many_members_is_refused_unread(tmp_path):
    count = limits.MAX_PATHS + 1
    end64 = b"PK\x06\x06" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, count, count, 0, 0)
    (path := tmp_path / "a.whl").write_bytes(
        end64 + b"PK\x06\x07" + struct.pack("<IQI", 0, 0, 1) + b"PK\x05\x06" + bytes(18)
    )
    with refused("limit-exceeded"):
        wheel_blob(path)


def test_deep_names_in_a_wheel_do_not_multiply(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.whl", "w") as archive:
        for number in range(500):
            archive.writestr(f"{number}/" + "a/" * 126 + "b", b"")
    with allocating_at_most(3):
        assert wheel_blob(path).blob.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
