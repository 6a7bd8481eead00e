"""Install an environment's layers, in the same way for every ecosystem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.layers import Layer
from verifier.ecosystems.interfaces import FindBlobs
from verifier.rootfs.layers.installing import with_layers
from verifier.sandbox.base import System
from verifier.sandbox.context import Context


@dataclass(frozen=True)
class FoundLayers:
    """Layers, and the blobs that hold them."""

    layers: tuple[Layer, ...]
    blobs: Mapping[str, BlobFile]

    def added_to(self, system: System, context: Context) -> System:
        return with_layers(system, self.layers, self.blobs, context)


def find_layers(packed: Sequence[Layer], find_blobs: FindBlobs, context: Context, *, own: bool) -> FoundLayers:
    """Return an exhibit's layers, or with `own`, layers that are made in their place from this machine's files."""
    if not packed:
        return FoundLayers((), {})
    if not own:
        return FoundLayers(tuple(packed), find_blobs({layer.pack for layer in packed}))
    from verifier.toolchains.own_layers import capture_own  # a sealed replay needs no ELF reader

    captured = [capture_own(layer, context) for layer in packed]
    return FoundLayers(tuple(each.layer for each in captured), {each.layer.pack: each.blob for each in captured})
