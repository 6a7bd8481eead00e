"""Get the dependencies that a thin exhibit leaves out from the user's own registries, for `--fetch`.

The exhibit gives only names and hashes. Every address comes from the user's settings, no download may outgrow a signed
size, and none is kept unless it has the signed hash.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import CHUNK_BYTES
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.environment import TreeRef
from exhibit_format.reader import Opened
from verifier.ecosystems.interfaces import Dependency, Download
from verifier.ecosystems.layered.packages import Package, pack_files
from verifier.ecosystems.registry import ecosystem_for
from verifier.rootfs.space import disk_errors, require_space
from verifier.sandbox.context import Context
from verifier.support.scratch import scratch_folder
from verifier.support.wording import counted, some_of
from verifier.verify.blobs import find_outline

_PARALLEL_DOWNLOADS = 8
_OTHER_WAYS = "ask the author for the whole exhibit, or name a folder that has its blobs with --blobs DIR"


@dataclass(frozen=True)
class _Wanted:
    """A file to download. `digest` is the SHA-256 of its bytes, or with `is_git_id`, its id as a git blob."""

    package: Package
    digest: str
    max_bytes: int
    is_git_id: bool = False

    def is_met_by(self, path: Path) -> bool:
        """Return whether a file has the signed bytes."""
        digest = hashlib.sha256(b"blob %d\0" % path.stat().st_size if self.is_git_id else b"")
        with path.open("rb") as file:
            for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
                digest.update(chunk)
        return digest.hexdigest() == self.digest


def fetch_blobs(opened: Opened, digests: Collection[str], folders: Sequence[Path], context: Context) -> None:
    """Download the dependencies that have these digests into the cache. Raise CannotRun if one cannot be had.

    What no registry can have is passed over, for `gather_blobs` to name.
    """
    ecosystem = ecosystem_for(opened.predicate.environment)
    summary = ecosystem.describe(opened.predicate.environment)
    pins = {blob.sha256: blob for blob in opened.predicate.blobs if blob.sha256 in digests}
    files = {each.sha256: each for each in summary.all_dependencies if each.sha256 in pins and not each.built}
    if files:
        _fetch_files(list(files.values()), pins, ecosystem.downloader(), context)
    reference = summary.package_tree
    if reference and reference.pack in pins:
        outline = find_outline(opened, folders, context.cache)
        if outline:
            packages = ecosystem.packages_in(outline)
            _fetch_tree(reference, pins[reference.pack], outline, packages, ecosystem.downloader, context)


def _fetch_files(files: list[Dependency], pins: dict[str, Blob], download: Download, context: Context) -> None:
    """Fetch dependencies that are each a blob. Those that arrive are kept even if another does not."""
    wanted = []
    for file in files:
        package = Package(name=file.name, version=file.version, path=file.filename)
        wanted.append(_Wanted(package, file.sha256, pins[file.sha256].size))

    def keep(each: _Wanted, path: Path) -> None:
        pin = pins[each.digest]
        if path.stat().st_size != pin.size:
            raise CannotRun("download-mismatch", f"{each.package.path} does not have its signed size", _OTHER_WAYS)
        context.cache.keep_blob(BlobFile(pin, path))

    with scratch_folder() as scratch, disk_errors(context.cache):
        require_space(scratch, sum(each.max_bytes for each in wanted))
        _download_all(wanted, download, scratch, keep, context)


def _fetch_tree(
    reference: TreeRef,
    pin: Blob,
    outline: Tree,
    packages: Iterable[Package],
    downloader: Callable[[], Download],
    context: Context,
) -> None:
    """Fetch the archives that an outline lacks, and put the whole tree in the cache as a pack."""
    published = {package.path: package for package in packages if not package.built}
    unpublished = outline.withheld.keys() - published.keys()
    if unpublished:
        message = f"--fetch cannot get {some_of(unpublished)}, which the author built"
        raise CannotRun("missing-blob", message, _OTHER_WAYS, {"missing": [reference.pack]})
    wanted = []
    for path, entry in outline.withheld.items():
        wanted.append(_Wanted(published[path], entry.oid, pin.expanded_size, is_git_id=True))
    files: dict[str, bytes | Path] = {path: outline.read(path) for path in outline.files}
    sizes: dict[str, int] = {}  # by id, since a pack holds equal files once

    def keep(each: _Wanted, path: Path) -> None:
        files[each.package.path] = path
        sizes[each.digest] = path.stat().st_size
        if sum(sizes.values()) > pin.expanded_size:
            raise CannotRun("too-large", "the dependencies are larger than the exhibit says", _OTHER_WAYS)

    with scratch_folder() as scratch, disk_errors(context.cache):
        require_space(scratch, pin.expanded_size)
        _download_all(wanted, downloader(), scratch, keep, context)
        pack_files(files, context.cache)


def _download_all(
    wanted: list[_Wanted], download: Download, folder: Path, keep: Callable[[_Wanted, Path], None], context: Context
) -> None:
    """Download the files into `folder`, and call `keep` for each that is right. Raise CannotRun, naming all others."""
    context.progress.step(f"Fetching {counted(len(wanted), 'package')}", total=len(wanted))
    places = [folder / str(number) for number in range(len(wanted))]
    absent, differing = [], []
    pool = ThreadPoolExecutor(_PARALLEL_DOWNLOADS)
    try:
        results = pool.map(partial(_download_one, download), wanted, places)
        for each, place, is_right in zip(wanted, places, results, strict=True):
            if is_right:
                keep(each, place)
            elif is_right is None:
                absent.append(each.package.path)
            else:
                differing.append(each.package.path)
            context.progress.advance()
    finally:
        pool.shutdown(cancel_futures=True)
    if differing:
        message = f"your registry has other bytes than were signed under the same name: {some_of(differing)}"
        raise CannotRun("download-mismatch", message, "ask the author where that package came from")
    if absent:
        raise CannotRun("missing-blob", f"your registry does not have {some_of(absent)}", _OTHER_WAYS)


def _download_one(download: Download, wanted: _Wanted, place: Path) -> bool | None:
    """Return whether a copy with the signed bytes is now at `place`, or None if no registry has a file of its name."""
    is_right = None
    with closing(download(wanted.package)) as copies:
        for chunks in copies:
            is_right = _write_within(chunks, place, wanted.max_bytes) and wanted.is_met_by(place)
            if is_right:
                break
            place.unlink()
    return is_right


def _write_within(chunks: Iterable[bytes], path: Path, max_bytes: int) -> bool:
    """Write the chunks to a file. Stop and return False as soon as they prove longer than `max_bytes`."""
    with path.open("wb") as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > max_bytes:
                return False
            file.write(chunk)
    return True
