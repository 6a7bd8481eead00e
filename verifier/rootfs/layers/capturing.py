"""Keep a layer that was made from this machine's files in the cache, as one blob."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.git.packs import write_large_pack
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.layers import Layer, Origin
from verifier.rootfs.captures import cached_capture
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles
from verifier.sandbox.context import Context
from verifier.support.cache import cache_key, code_digest

_PACK, _DESCRIPTION = "layer.pack.zst", "layer.json"
_ZSTD_LEVEL = 9
_ROOTFS = Path(__file__).parents[1]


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
        blob = write_large_pack(files.objects, folder / _PACK, _ZSTD_LEVEL).blob
        (folder / _DESCRIPTION).write_bytes(msgspec.json.encode((blob, files.tree, files.origin)))

    code = code_digest(*sorted(_ROOTFS.rglob("*.py")))
    folder = cached_capture(context.cache, "captured-layers", cache_key(code, mount, inputs), write)
    blob, tree, origin = msgspec.json.decode((folder / _DESCRIPTION).read_bytes(), type=tuple[Blob, str, Origin])
    layer = Layer(name=name, role=role, mount=mount, pack=blob.sha256, tree=tree, origin=origin)
    return CapturedLayer(layer, BlobFile(blob, folder / _PACK))
