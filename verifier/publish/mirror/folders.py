"""A mirror in a plain folder, which holds the same files as a record. Replacing the manifest is the commit point."""

import os
from collections.abc import Iterator
from pathlib import Path

from exhibit_format.atomic import replacing
from exhibit_format.envelope.archive import open_file
from exhibit_format.errors import UsageError
from exhibit_format.git.objects import CHUNK_BYTES
from verifier.collection import Collection, is_collection
from verifier.collection.reading import holds_blob
from verifier.publish.export.catalog import unproven_warnings
from verifier.publish.export.inventory import take_inventory
from verifier.publish.mirror.deposit import MANIFEST, MAX_MANIFEST_BYTES, Manifest, make_deposit, read_manifest
from verifier.publish.mirror.pushing import Pushed, check_extends
from verifier.support.cache import locked
from verifier.support.outputs import check_growing_folder
from verifier.support.progress import SILENT, Progress

_LOCK = ".exf-mirror.lock"


def push_to_folder(
    collection: Collection, folder: Path, *, overwrite: bool = False, progress: Progress = SILENT
) -> Pushed:
    """Verify a collection, and bring the mirror in a folder up to date with it."""
    check_growing_folder(folder, source=collection.folder)
    if is_collection(folder):
        raise UsageError("cannot-write", f"{folder} is a collection", "name a folder for the mirror")
    inventory = take_inventory(collection, progress)
    deposit = make_deposit(inventory, progress)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / _LOCK):
        if not overwrite:
            check_extends(
                deposit, manifest_in(folder), str(folder), "name another folder, or add --force to replace it"
            )
        wanted = [each for each in deposit.files if not holds_blob(folder / each.name, each.sha256, each.size)]
        progress.step("Copying", total=len(wanted))
        for upload in wanted:
            with replacing(folder / upload.name) as file:
                file.writelines(upload.chunks())
            progress.advance()
        for name in filter(deposit.is_stale, os.listdir(folder)):
            (folder / name).unlink()
    return Pushed(
        state="copied" if wanted else "unchanged",
        sha256=deposit.manifest.sha256,
        uploaded=len(wanted),
        warnings=unproven_warnings(inventory.verdicts),
    )


def manifest_in(folder: Path) -> Manifest | None:
    """Return the manifest of a folder, or None if it has none."""
    if not os.path.lexists(folder / MANIFEST):
        return None
    with open_file(folder / MANIFEST) as file:
        return read_manifest(file.read(MAX_MANIFEST_BYTES + 1))


def read_from(path: Path, start: int) -> Iterator[bytes]:
    """Yield the bytes of a file from an offset on."""
    with open_file(path) as file:
        file.seek(start)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
