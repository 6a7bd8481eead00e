import itertools
import os
import threading

import pytest

from exhibit_format.envelope import ahead
from exhibit_format.envelope.ahead import made_ahead
from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack, write_pack

LARGE = 1 << 40


def test_an_error_comes_after_the_chunks_before_it():
    def chunks():
        yield from (b"%d" % number for number in range(30))
        raise Rejected("bad-pack", "late")

    seen = []
    with pytest.raises(Rejected, match="late"), made_ahead(chunks(), LARGE) as taken:
        for chunk in taken:
            seen.append(int(chunk))
    assert seen == list(range(30))


def test_leaving_early_ends_the_thread():
    before = set(threading.enumerate())
    with made_ahead(itertools.repeat(b"x"), LARGE) as taken:
        assert next(taken) == b"x"
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before


def test_a_pack_read_on_two_threads_is_still_hashed_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(ahead, "_MIN_BYTES_FOR_A_THREAD", 0)
    objects = ObjectStore()
    oid = objects.add("blob", data := os.urandom(3_000_000))
    pack = write_pack(objects, tmp_path / "pack")
    assert read_pack(pack).read(oid) == data
    objects = ObjectStore()
    objects.add("blob", os.urandom(len(data)))
    write_pack(objects, tmp_path / "pack")
    with pytest.raises(Rejected) as caught:
        read_pack(pack)
    assert caught.value.reason == "digest-mismatch"
