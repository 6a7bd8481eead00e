"""The dependency tree: writing it, and reading a stranger's."""

import hashlib
import json

import pytest
from msgspec.structs import replace

from exhibit_format.errors import Rejected
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import FILE, SYMLINK, Entry, write_tree
from exhibit_format.model.environment import DependencyTree
from verifier.ecosystems.layered.packages import Dependencies, Package, pack_dependencies
from verifier.support.cache import Cache

LEFT = Package(name="left", version="1.0", path="left.tgz")
RIGHT = Package(name="right", version="2.0", path="scope/right.tgz", built=True)
LISTED = {"name": "left", "version": "1.0", "path": "left.tgz"}


def test_the_same_packages_give_the_same_blob_in_any_order(tmp_path):
    cache = Cache(tmp_path / "cache")
    (tmp_path / "right").write_bytes(b"right")
    first = pack_dependencies([LEFT, RIGHT], {LEFT.path: b"left", RIGHT.path: tmp_path / "right"}, cache)
    second = pack_dependencies([RIGHT, LEFT], {RIGHT.path: b"right", LEFT.path: b"left"}, cache)
    assert first == second
    assert (first.reference.count, first.reference.built) == (2, True)
    dependencies = first.opened()
    assert dependencies.packages == (LEFT, RIGHT)
    assert dependencies.digest(RIGHT.path, "sha512") == hashlib.sha512(b"right").digest()


def tree_of(folder, listed, mode=FILE, **stated):
    objects = ObjectStore("sha256")
    files = {"left.tgz": Entry(mode, objects.add("blob", b"left"))}
    if listed is not None:
        content = listed if isinstance(listed, bytes) else json.dumps(listed).encode()
        files["packages.json"] = Entry(FILE, objects.add("blob", content))
    tree = write_tree(objects, files)
    pack = write_pack(objects, folder / "pack")
    return Dependencies(replace(DependencyTree(pack.blob.sha256, tree, 1), **stated), lambda digest: pack)


@pytest.mark.parametrize(
    ("listed", "changes"),
    [
        (None, {}),
        (b"[\xff", {}),
        ({"left": "1.0"}, {}),
        ([LISTED | {"path": "absent.tgz"}], {}),
        ([LISTED | {"path": "packages.json"}], {}),
        ([LISTED, LISTED | {"name": "other"}], {"count": 2}),
        ([LISTED | {"built": True}], {}),
        ([LISTED], {"count": 0}),
        ([LISTED], {"mode": SYMLINK}),
    ],
)
def test_a_malformed_tree_is_rejected(tmp_path, listed, changes):
    assert tree_of(tmp_path, [LISTED]).packages == (LEFT,)
    with pytest.raises(Rejected) as raised:
        _ = tree_of(tmp_path, listed, **changes).packages
    assert raised.value.reason == "bad-dependencies"
