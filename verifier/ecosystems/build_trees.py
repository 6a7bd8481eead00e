"""Store build trees, which hold what a build adds to a side's tracked files."""

from collections.abc import Collection, Mapping

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import Entry, Tree, write_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import TreeRef
from verifier.support.cache import Cache
from verifier.support.scratch import scratch_folder


def copy_files(tree: Tree, objects: ObjectStore, *, without: Collection[str] = ()) -> dict[str, Entry]:
    """Add a build tree's files to another store, in the order of their paths, and return their entries there."""
    copied = {}
    for path, entry in sorted(tree.files.items()):
        if path not in without:
            copied[path] = Entry(entry.mode, objects.add("blob", tree.read(path)))
    return copied


def pack_builds(builds: Mapping[str, Tree], cache: Cache) -> tuple[dict[str, TreeRef], BlobFile]:
    """Write the build trees into one pack in the cache, and return a reference for each side, and the pack.

    With one pack, the sides share the files that they have in common.
    """
    objects = ObjectStore("sha256")
    tree_ids = {side: write_tree(objects, copy_files(tree, objects)) for side, tree in builds.items()}
    with scratch_folder() as scratch:
        pack = cache.keep_blob(write_pack(objects, scratch / "builds"))
    return {side: TreeRef(pack.blob.sha256, tree_id) for side, tree_id in tree_ids.items()}, pack
