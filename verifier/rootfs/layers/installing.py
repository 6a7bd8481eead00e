"""Unpack layers into the cache, and add them to a system."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import read_tree
from exhibit_format.limits import KIB
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.layers import Layer
from verifier.rootfs.space import disk_errors, require_space
from verifier.sandbox.base import MountedLayer, System
from verifier.sandbox.context import Context
from verifier.support import guest_files
from verifier.support.cache import cache_key

_BLOCK_BYTES = 4 * KIB


def with_layers(system: System, layers: Sequence[Layer], blobs: Mapping[str, BlobFile], context: Context) -> System:
    """Return the system with these layers mounted. `blobs` has the pack of each, by SHA-256."""
    if not layers:
        return system
    mounted = []
    for layer in layers:
        unpack = partial(_unpack, layer, blobs[layer.pack], context)
        with disk_errors(context.cache):
            folder = context.cache.entry("layers", cache_key(layer.pack, layer.tree), unpack)
        mounted.append(MountedLayer(layer.name, layer.mount, folder))
    key = cache_key(system.key, [(layer.mount, layer.pack, layer.tree) for layer in layers])
    return replace(system, key=key, layers=tuple(mounted))


def _unpack(layer: Layer, pack: BlobFile, context: Context, folder: Path) -> None:
    context.progress.step(f"Unpacking {layer.name}")
    require_space(folder, pack.blob.expanded_size)
    tree = read_tree(read_pack(pack), layer.tree)
    require_space(folder, sum(tree.size(path) + _BLOCK_BYTES for path in tree.files))
    guest_files.writer_for(folder).tree(tree)
