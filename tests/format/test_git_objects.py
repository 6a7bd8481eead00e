"""Trees and packs, with real git as the oracle."""

import hashlib
import pickle
import subprocess
import threading
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from exhibit_format import BlobFile, ObjectStore, Rejected, add_files, limits, write_pack
from exhibit_format.git import paths
from exhibit_format.git.changed_blobs import ChangedBlobs
from exhibit_format.git.objects import object_id
from exhibit_format.git.packs import pack_bytes, read_pack
from exhibit_format.git.trees import (
    EXECUTABLE,
    FILE,
    GITLINK,
    SYMLINK,
    Entry,
    folders_of,
    read_tree,
    tree_id,
    write_tree,
)
from exhibit_format.model.blobs import Blob
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, commit_states
from tests.helpers.format import quick, refused
from tests.helpers.repos import git

CHECK_VALUES = {
    "sha1": (
        "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
        "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
        "382369d6c366a7cba62b35f09ef5708542a68624",
    ),
    "sha256": (
        "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        "cf52659e97cf9471a551b42cc59066721b8221eab7ba970546c666a069bce9ca",
    ),
}

# The bytes around "/" are those on which git's order differs from a plain sort.
names = st.lists(st.sampled_from([b"a", b".", b"0", b"-", b" ", b"\n", b"\xc3\xa9", b"\xe9"]), min_size=1, max_size=2)
raw_paths = st.lists(names.map(b"".join).filter(lambda name: name.strip(b".")), min_size=1, max_size=3).map(b"/".join)
listings = st.dictionaries(raw_paths.map(paths.to_text), st.sampled_from([FILE, EXECUTABLE, SYMLINK, GITLINK]))


@pytest.fixture(scope="module", params=["sha1", "sha256"])
def hash_format(request):
    return request.param


@pytest.fixture(scope="module")
def repo(tmp_path_factory, hash_format):
    path = tmp_path_factory.mktemp("repo")
    git(path, "init", "--quiet", "--bare", f"--object-format={hash_format}")
    return path


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("packs") / "pack"


def feed_git(repo, data, *args):
    return subprocess.run(["git", f"--git-dir={repo}", *args], input=data, check=True, capture_output=True).stdout


def as_blob(path, frame, expanded_size, hash_format="sha1"):
    path.write_bytes(frame)
    digest = hashlib.sha256(frame).hexdigest()
    return BlobFile(Blob(sha256=digest, size=len(frame), expanded_size=expanded_size, format=hash_format), path)


def small_pack():
    objects = ObjectStore("sha1")
    commit_states(objects, {"buggy": BUGGY_FILES})
    return b"".join(pack_bytes(objects))


def test_check_values(hash_format):
    objects = ObjectStore(hash_format)
    x, link = objects.add("blob", b"x"), objects.add("blob", b"a/f")
    files = {"a/f": Entry(FILE, x), "a.b": Entry(FILE, x), "a0": Entry(EXECUTABLE, x), "l": Entry(SYMLINK, link)}
    files["m"] = Entry(GITLINK, "11" * objects.id_bytes)
    found = object_id(hash_format, "blob", b""), tree_id(hash_format, {}), tree_id(hash_format, files)
    assert found == CHECK_VALUES[hash_format]


@quick
@given(listing=listings)
@pytest.mark.slow
def test_any_tree_has_the_id_that_git_gives_and_reads_back(repo, hash_format, listing):
    objects, folders = ObjectStore(hash_format), folders_of(listing)
    files = {
        path: Entry(mode, objects.add("blob", path.encode())) for path, mode in listing.items() if path not in folders
    }
    lines = [b"%o %s\t%s\0" % (each.mode, each.oid.encode(), paths.to_bytes(path)) for path, each in files.items()]
    (repo / "index").unlink(missing_ok=True)
    feed_git(repo, b"".join(lines), "update-index", "-z", "--index-info")
    oid = write_tree(objects, files)
    assert oid == git(repo, "write-tree", "--missing-ok")
    assert read_tree(objects, oid).files == files


def test_git_reads_our_packs(repo, scratch, hash_format):
    sizes = (0, 15, 16, 65_534, 65_535, 65_536, 2 * 65_535, (1 << 20) + 1)
    files = FIXED_FILES | {f"size/{size}": hashlib.shake_128(b"%d" % size).digest(size) for size in sizes}
    objects = ObjectStore(hash_format)
    fixed = commit_states(objects, {"buggy": BUGGY_FILES, "fixed": files})["fixed"]
    pack = write_pack(objects, scratch)
    expanded = subprocess.run(["zstd", "-dc", scratch], check=True, capture_output=True).stdout
    feed_git(repo, expanded, "index-pack", "--stdin", "--strict")
    ours = read_tree(read_pack(pack), fixed.tree)
    for path, data in files.items():
        assert feed_git(repo, b"", "cat-file", "blob", f"{fixed.commit}:{path}") == ours.read(path) == data


@quick
@given(
    added=st.lists(st.tuples(st.sampled_from(["commit", "tree", "blob"]), st.binary(), st.sampled_from([1, 40_000])))
)
@pytest.mark.slow
def test_any_objects_read_back_and_encode_to_the_same_bytes(scratch, hash_format, added):
    objects = ObjectStore(hash_format)
    for kind, data, times in added:
        objects.add(kind, data * times)
    again = read_pack(write_pack(objects, scratch))
    assert (again.commits, again.trees, again.blobs.keys()) == (objects.commits, objects.trees, objects.blobs.keys())
    assert b"".join(pack_bytes(again)) == b"".join(pack_bytes(objects))


def test_a_pack_with_any_byte_changed_is_rejected_even_with_a_right_checksum(scratch):
    body, readable = small_pack()[:-20], []
    for offset in range(len(body)):
        changed = body[:offset] + bytes([body[offset] ^ 1 << offset % 8]) + body[offset + 1 :]
        changed += hashlib.sha1(changed).digest()
        with suppress(Rejected):
            readable.append((changed, read_pack(as_blob(scratch, zstandard.compress(changed), len(changed)))))
    # An object's kind is the one thing that can change and leave a pack, of other objects.
    assert len(readable) <= 3
    assert all(b"".join(pack_bytes(objects)) == changed for changed, objects in readable)


def test_a_damaged_zstd_frame_gives_the_same_objects_or_is_rejected(scratch):
    pack = small_pack()
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(pack)
    for offset in range(len(frame)):
        with refused("bad-pack"):
            read_pack(as_blob(scratch, frame[:offset], len(pack)))
        changed = frame[:offset] + bytes([frame[offset] ^ 0xFF]) + frame[offset + 1 :]
        with suppress(Rejected):
            assert b"".join(pack_bytes(read_pack(as_blob(scratch, changed, len(pack))))) == pack


def test_only_changed_and_named_files_are_held_while_a_pack_is_read(scratch):
    objects = ObjectStore()
    shared = {"a/b/same.py": b"same", "tests/named.py": b"named", "tests/other.py": b"other"}
    before = add_files(objects, shared | {"a/b/edited.py": b"old" * 30_000, "gone/x.py": b"gone", "turns": b"file"})
    after = add_files(objects, shared | {"a/b/edited.py": b"new", "turns/x.py": b"folder", "huge": bytes(2 << 20)})
    malformed = objects.add("tree", b"100644 " * 50_000)
    pack = write_pack(objects, scratch)

    def held(*roots):
        changed = ChangedBlobs(roots, ["tests/named.py", "tests/absent.py"])
        read_pack(pack, keep_blobs=False, changed=changed)
        assert all(content == objects.read(oid) for oid, content in changed.contents.items())
        return set(changed.contents.values())

    assert held(before, after) == {b"named", b"old" * 30_000, b"new", b"gone", b"file", b"folder"}
    assert held(malformed, "0" * 64) == set()


def test_a_few_trees_cannot_spell_billions_of_paths():
    objects = ObjectStore()
    oid = add_files(objects, {"f": b""})
    for _ in range(40):
        oid = objects.add("tree", b"".join(b"40000 %s\0%s" % (name, bytes.fromhex(oid)) for name in (b"a", b"b")))
    with refused("limit-exceeded"):
        read_tree(objects, oid)


def test_nested_submodules_stop_at_the_depth_limit():
    objects = ObjectStore()
    oid = add_files(objects, {})
    for _ in range(limits.MAX_PATH_DEPTH + 1):
        oid = write_tree(objects, {"m": Entry(GITLINK, objects.add("commit", b"tree %s\n" % oid.encode()))})
    with refused("limit-exceeded"):
        read_tree(objects, oid, ["m" + "/m" * depth for depth in range(200)])


def test_a_blob_that_another_thread_adds_meanwhile_overwrites_nothing():
    """Each side of a Rust project gets edited manifests in the exhibit's store, from the thread that runs it."""
    objects = ObjectStore()
    other = threading.Thread(target=objects.add, args=("blob", b"meanwhile"))

    def halves():
        yield b"first "
        other.start()
        other.join(0.05)  # it has to wait its turn, so the result does not depend on this time
        yield b"half"

    objects.add_blob(10, halves())
    other.join()
    assert {b"".join(objects.chunks(oid)) for oid in objects.blobs} == {b"first half", b"meanwhile"}


def test_a_store_that_keeps_no_blobs_can_be_pickled():
    objects = ObjectStore(keep_blobs=False)
    oid = objects.add("blob", b"measured")
    assert pickle.loads(pickle.dumps(objects)).size(oid) == 8
