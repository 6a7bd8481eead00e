"""Rules that no vector can show, and that no other test holds exf to."""

import zipfile

import pytest
from msgspec.structs import replace

from exhibit_format import CannotRun, TrustPolicy, limits, wheel_blob
from exhibit_format.envelope.archive import read_archive
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import EXECUTABLE, Entry, write_tree
from exhibit_format.model.environment import Runtime
from exhibit_format.reader import open_archive
from tests.helpers.exhibits import key, small_exhibit
from tests.helpers.format import refused
from verifier.ecosystems.python.install.layers import prepare_system
from verifier.support.cache import Cache
from verifier.support.progress import SILENT


def test_a_blob_that_changes_after_it_was_hashed_is_refused(tmp_path):
    small_exhibit(path := tmp_path / "a.exf", key("author"))
    archive = read_archive(path)
    source = archive.blobs[archive.statement.predicate["source"]["pack"]]
    data = bytearray(path.read_bytes())
    data[source.offset + 4] ^= 0x10  # a bit that zstd ignores, so only the digest can tell
    path.write_bytes(data)
    with refused("digest-mismatch"):
        open_archive(archive, TrustPolicy(any_signer=True), keep_files=False)


@pytest.mark.parametrize(("limit", "amount"), [("MAX_PATHS", 2), ("MAX_EXPANDED_BYTES", 12)])
def test_a_wheel_is_held_to_the_limits(tmp_path, monkeypatch, limit, amount):
    with zipfile.ZipFile(path := tmp_path / "a-1-py3-none-any.whl", "w") as archive:
        archive.writestr("a.py", "x = 1\n")
        archive.writestr("b.py", "x = 2\n")
    monkeypatch.setattr(limits, limit, amount)
    assert wheel_blob(path).blob.expanded_size == 12
    monkeypatch.setattr(limits, limit, amount - 1)
    with refused("limit-exceeded"):
        wheel_blob(path)


def test_a_cached_runtime_does_not_answer_for_another_pack_with_its_tree_id(tmp_path, sandbox):
    objects, cache = ObjectStore("sha1"), Cache(tmp_path / "cache")
    tree = write_tree(objects, {"python": Entry(EXECUTABLE, objects.add("blob", b""))})
    pack = write_pack(objects, tmp_path / "pack")
    runtime = Runtime(pack=pack.blob.sha256, tree=tree, python="python", version="3.11.0", platform=sandbox.platform)
    first = prepare_system(runtime, [], {pack.blob.sha256: pack}, sandbox, cache, SILENT)
    assert prepare_system(runtime, [], {}, sandbox, cache, SILENT).root == first.root
    with pytest.raises(CannotRun, match="missing-blob"):
        prepare_system(replace(runtime, pack="0" * 64), [], {}, sandbox, cache, SILENT)
