"""Targets for the binary parts of an exhibit: the container, packs, trees and wheels."""

import hashlib
import io
import re

from conformance.generator import git_objects, signing, zstd_frames
from conformance.generator.draft import Draft, build
from exhibit_format.envelope import container
from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import folders_of, read_tree, write_tree
from exhibit_format.model.blobs import Blob, BlobFile, BlobFormat
from exhibit_format.model.wheels import open_wheel, wheel_blob
from exhibit_format.rules.sides import derive_sides
from fuzz.seeds import formats as seeds
from fuzz.target import Submission, Target
from fuzz.targets.files import file_with

_REFERENCE = re.compile(re.escape(seeds.REFERENCE) + rb"([btc][0-9])")


def zip_container(data: bytes) -> None:
    file, again = io.BytesIO(data), io.BytesIO()
    members = container.read_members(file)
    container.write_container(again, [(member.name, container.chunks(file, member)) for member in members])
    assert again.getvalue() == data


def zstd_frame(data: bytes) -> None:
    read_pack(_blob(data[2:], int.from_bytes(data[:2]), "sha1"), keep_blobs=False)


def pack(data: bytes) -> None:
    whole = data + hashlib.sha1(data).digest()
    store = read_pack(_blob(zstd_frames.frame(whole), len(whole), "sha1"))
    kinds = (store.commits.values(), store.trees.values(), map(store.read, store.blobs))
    objects = [git_objects.Object(kind, each) for kind, contents in enumerate(kinds, 1) for each in contents]
    assert git_objects.pack_body(objects) == data


def tree(data: bytes) -> None:
    """Several trees, each of which can name a blob, an earlier tree, or a commit of one."""
    store = ObjectStore("sha1", keep_blobs=False)
    ids, root = {b"b0": store.add("blob", b"")}, ""
    for number, text in enumerate(data.split(seeds.TREE_SEPARATOR)[:4]):
        root = store.add("tree", _REFERENCE.sub(lambda found: bytes.fromhex(ids.get(found[1], "0" * 40)), text))
        ids[b"t%d" % number], ids[b"c%d" % number] = root, store.add("commit", git_objects.commit_text(root))
    found = read_tree(store, root, ["m", "m/m"])
    for path in found.files:
        paths.check(path)
    assert read_tree(store, write_tree(store, found.files)).files == found.files
    sides = derive_sides({"buggy": read_tree(store, ids[b"t0"]), "fixed": found}, "fixed", ["a/test_a.py"], None)
    assert all(folders_of(side.files).isdisjoint(side.files) for side in sides.trees.values())


def wheel(data: bytes) -> None:
    blob = wheel_blob(file_with(data))
    with open_wheel(blob, "a-1-py3-none-any.whl") as archive:
        assert sum(len(archive.read(member)) for member in archive.infolist()) <= blob.blob.expanded_size


def _blob(data: bytes, expanded_size: int, blob_format: BlobFormat) -> BlobFile:
    blob = Blob(sha256=signing.sha256(data), size=len(data), expanded_size=expanded_size, format=blob_format)
    return BlobFile(blob, file_with(data))


def _with_source_frame(data: bytes) -> Submission:
    draft = Draft(frame=lambda _: data[2:], pin={"expanded_size": int.from_bytes(data[:2])})
    return Submission(build(draft)[0])


def _with_source_pack(data: bytes) -> Submission:
    return Submission(build(Draft(pack_body=lambda _: data))[0])


def _with_buggy_tree(data: bytes) -> Submission:
    """Return an exhibit whose buggy state is the last of the trees that the target `tree` reads from this input."""
    store = git_objects.Store()
    ids = {b"b0": store.add(git_objects.BLOB, b"")}
    for number, text in enumerate(data.split(seeds.TREE_SEPARATOR)[:4]):
        with_ids = _REFERENCE.sub(lambda found: bytes.fromhex(ids.get(found[1], "0" * 40)), text)
        root = ids[b"t%d" % number] = store.add(git_objects.TREE, with_ids)
        ids[b"c%d" % number] = store.add(git_objects.COMMIT, git_objects.commit_text(root))
    draft = Draft(
        commit=None,
        objects=lambda own: sorted({*own, *store.objects()}),
        predicate={"source.states.buggy.tree": root},
    )
    return Submission(build(draft)[0])


TARGETS = {
    "container": Target(zip_container, seeds.small_containers, 200_000, submit=Submission),
    "zstd": Target(zstd_frame, seeds.zstd_packs, 40_000, submit=_with_source_frame),
    "pack": Target(pack, seeds.pack_bodies, 200_000, submit=_with_source_pack),
    "tree": Target(tree, seeds.trees, 80_000, submit=_with_buggy_tree),
    "wheel": Target(wheel, seeds.wheels, 30_000),
}
