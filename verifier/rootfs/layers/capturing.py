"""Keep a layer that was made from this machine's files in the cache, as one blob."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.packs import write_pack
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.layers import Layer, Origin
from exhibit_format.version import __version__
from verifier.rootfs.captures import cached_capture
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key

_PACK, _DESCRIPTION = "layer.pack.zst", "layer.json"


@dataclass(frozen=True)
class CapturedLayer:
    """A layer as a statement describes it, and the blob in the cache that holds its files."""

    layer: Layer
    blob: BlobFile


def capture_layer(
    gather: Callable[[FileSystem], LayerFiles], inputs: object, context: Context, *, name: str, role: str, mount: str
) -> CapturedLayer:
    """Return the layer that `gather` makes. `inputs` are all that it depends on besides files, and encode as JSON."""

    def write(source: FileSystem, folder: Path) -> None:
        context.progress.step(f"Capturing {name}")
        try:
            files = gather(source)
        except PermissionError as error:
            raise CannotRun("bad-program", f"cannot read {error.filename}, which {name} needs") from None
        blob = write_pack(files.objects, folder / _PACK).blob
        (folder / _DESCRIPTION).write_bytes(msgspec.json.encode((blob, files.tree, files.origin)))

    folder = cached_capture(context.cache, "captured-layers", cache_key(_code_digest(), mount, inputs), write)
    blob, tree, origin = msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=tuple[Blob, str, Origin])
    layer = Layer(name=name, role=role, mount=mount, pack=blob.sha256, tree=tree, origin=origin)
    return CapturedLayer(layer, BlobFile(blob, folder / _PACK))


@cache
def _code_digest() -> str:
    """Return a digest of the code that makes layers, which is one of their inputs."""
    digest = hashlib.sha256(__version__.encode())
    for module in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()
