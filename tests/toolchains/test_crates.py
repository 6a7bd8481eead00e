"""A stranger's crates are unpacked within their own folders, and their checksums are never their own word."""

import gzip
import hashlib
import json

import pytest

from exhibit_format.errors import CannotRun
from tests.helpers.crates import archive
from verifier.support.cache import Cache
from verifier.toolchains.crates import pack_crates, read_crates, unpack_crates


def test_a_crate_cannot_bring_its_own_checksum_or_write_to_another(tmp_path):
    crate = archive({"a-1/src/lib.rs": "code", "a-1/.cargo-checksum.json": "{}", "b-1/src/lib.rs": "other"})
    folder = unpack_crates({"a-1.crate": crate}, Cache(tmp_path))
    assert [path.name for path in folder.iterdir()] == ["a-1"]
    assert (folder / "a-1/src/lib.rs").read_text() == "code"
    assert json.loads((folder / "a-1/.cargo-checksum.json").read_text())["package"] == hashlib.sha256(crate).hexdigest()


@pytest.mark.parametrize(
    "crate",
    [
        b"no archive",
        archive({"a-1/x": "x" * 9999})[:60],
        archive({"a-1/../../x": ""}),
        archive({"a-1/\udcff": ""}),
        gzip.compress(gzip.decompress(archive({"a-1/x": "x" * 9999}))[:2000]) + b"junk",
    ],
    ids=["no-archive", "cut", "leaves-its-folder", "name-is-not-utf-8", "junk-in-gzip"],
)
def test_a_malformed_crate_is_named(tmp_path, crate):
    with pytest.raises(CannotRun, match=r"a-1\.crate") as failure:
        unpack_crates({"a-1.crate": crate}, Cache(tmp_path))
    assert failure.value.reason == "bad-crate"


def test_only_files_named_like_crates_are_read_from_an_exhibit(tmp_path):
    reference, pack = pack_crates({"a-1.0.0+x.crate": b"a", "config.toml": b"b", "d/a-1.crate": b"c"}, Cache(tmp_path))
    assert read_crates(reference, pack) == {"a-1.0.0+x.crate": b"a"}
