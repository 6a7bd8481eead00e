"""Outlines, which let a verifier fetch a tree of packages that a thin exhibit leaves out (spec §10).

The statement names such a tree only by its id. An outline is a pack with the tree's objects, less the archives that a
registry has. It therefore gives the name and the hash of each archive, and the signed id vouches for all of it.
"""

from collections.abc import Collection
from pathlib import Path

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import read_pack, write_pack
from exhibit_format.git.trees import Tree, read_trees, write_tree
from exhibit_format.model.blobs import BlobFile


def write_outline(tree: Tree, left_out: Collection[str], path: Path) -> BlobFile:
    """Write a pack with all of a tree but the contents of the files at `left_out`, and return it as a blob."""
    objects = ObjectStore(tree.objects.hash_format)
    for file in tree.files:
        if file not in left_out:
            objects.add("blob", tree.read(file))
    write_tree(objects, tree.files)
    return write_pack(objects, path)


def read_outline(pack: BlobFile, tree_id: str) -> Tree | None:
    """Return the tree with this id, or None if the pack is not its outline. The absent files are `Tree.withheld`."""
    if pack.blob.format != "sha256":  # a download must be pinned by a hash that has no collisions
        return None
    objects = read_pack(pack)
    if tree_id not in objects.trees:
        return None
    return read_trees(objects, {"outline": tree_id}, may_lack_files=True)["outline"]
