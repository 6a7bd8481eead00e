"""Find an exhibit's environment blobs: in the file, in a folder, or in the cache. Each is hashed on arrival."""

from collections.abc import Collection, Sequence
from pathlib import Path

from exhibit_format.contents import essential_blobs
from exhibit_format.errors import CannotRun, Rejected, UsageError
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.model.collection import BLOBS, MEMBERS
from exhibit_format.reader import Opened
from verifier.ecosystems.interfaces import EnvironmentSummary
from verifier.ecosystems.registry import describe_environment
from verifier.support.cache import Cache
from verifier.support.wording import some_of


def gather_blobs(
    opened: Opened, wanted: Collection[str], folders: Sequence[Path], cache: Cache, *, exact: bool = False
) -> dict[str, BlobFile]:
    """Return the exhibit's blobs that have the `wanted` digests. Raise CannotRun, naming all that are not found.

    Unless `exact`, another pack of the same tree of packages may stand in for the signed one, under its digest. The
    pack that `--fetch` writes has other bytes if its zstd is not the author's.
    """
    found = _find_blobs(opened, wanted, folders, cache, exact=exact)
    missing = [digest for digest, source in found.items() if not source]
    if missing:
        raise missing_blobs_error(opened, missing, folders, cache)
    return {digest: source for digest, source in found.items() if source}


def absent_blobs(opened: Opened, wanted: Collection[str], folders: Sequence[Path], cache: Cache) -> list[str]:
    """Return those of the `wanted` digests that `gather_blobs` would not find."""
    return [digest for digest, source in _find_blobs(opened, wanted, folders, cache).items() if not source]


def find_outline(opened: Opened, folders: Sequence[Path], cache: Cache) -> Tree | None:
    """Return the outline of the exhibit's tree of packages, if it has one. The statement has no other use for it."""
    from verifier.ecosystems.outlines import read_outline

    summary = describe_environment(opened.predicate.environment)
    if not summary or not summary.package_tree:
        return None
    for pack in filter(None, _find_blobs(opened, _unused_blobs(opened, summary), folders, cache).values()):
        outline = read_outline(pack, summary.package_tree.tree)
        if outline:
            return outline
    return None


def options_for_dependencies(opened: Opened) -> list[str]:
    """Return the options that a stranger's `exf verify` needs in order to get the dependencies that the file lacks."""
    summary = describe_environment(opened.predicate.environment)
    if not summary:
        return []
    missing = summary.blob_names.keys() - summary.runtime_blobs - opened.blobs.keys()
    if not missing:
        return []
    has_outline = not _unused_blobs(opened, summary).isdisjoint(opened.blobs)
    return ["--blobs", "DIR"] if _obstacle_to_fetching(summary, missing, has_outline=has_outline) else ["--fetch"]


def missing_blobs_error(opened: Opened, missing: list[str], folders: Sequence[Path], cache: Cache) -> CannotRun:
    """Return the error that names the missing blobs, and `--fetch` if that would be enough for a replay."""
    summary = describe_environment(opened.predicate.environment)
    names = summary.blob_names if summary else {}
    listed = some_of(f"{names.get(digest, 'a blob')} ({digest[:12]})" for digest in missing)
    hint = "name the folder that has them with --blobs DIR, or check the records alone with --no-replay"
    dependencies = set(missing) - summary.runtime_blobs if summary else set()
    if summary and dependencies:
        has_outline = find_outline(opened, folders, cache) is not None
        obstacle = _obstacle_to_fetching(summary, dependencies, has_outline=has_outline)
        if obstacle:
            hint = f"--fetch cannot get {obstacle}; {hint}"
        else:
            own_runtime = "" if dependencies == set(missing) else f" and use your own {summary.toolchain}"
            hint = f"add --fetch to get the dependencies from your own registry{own_runtime}; or {hint}"
    return CannotRun("missing-blob", f"this thin exhibit needs {listed}", hint, {"missing": missing})


def blobs_beside(exhibit: Path) -> list[Path]:
    """Return the blob folder of the collection that the file lies in, or an empty list if it lies in none."""
    folder = exhibit.resolve().parent
    blob_folder = folder.parent / BLOBS
    if folder.name == MEMBERS and blob_folder.is_dir():
        return [blob_folder]
    return []


def in_folders(blob: Blob, folders: Sequence[Path]) -> BlobFile | None:
    """Return the first file in the folders that is named for the blob. Raise Rejected if it has other bytes."""
    for folder in folders:
        if not folder.is_dir():
            raise UsageError("missing-file", f"the blob folder {folder} does not exist")
        for path in (folder / blob.sha256, folder / "blobs" / blob.sha256):
            if path.is_file():
                return _checked(blob, path)
    return None


def _checked(blob: Blob, path: Path) -> BlobFile:
    if path.stat().st_size != blob.size:
        raise Rejected("digest-mismatch", f"{path} does not have its signed size")
    source = BlobFile(blob, path)
    source.check()
    return source


def _find_blobs(
    opened: Opened, wanted: Collection[str], folders: Sequence[Path], cache: Cache, *, exact: bool = False
) -> dict[str, BlobFile | None]:
    folders = [*folders, *blobs_beside(opened.archive.path)]
    found = {}
    for blob in opened.predicate.blobs:
        if blob.sha256 not in wanted:
            continue
        source = opened.blobs.get(blob.sha256) or in_folders(blob, folders) or cache.find_blob(blob)
        if not source and not exact:
            source = _other_pack_of_packages(opened, blob, cache)
        found[blob.sha256] = source
    return found


def _other_pack_of_packages(opened: Opened, blob: Blob, cache: Cache) -> BlobFile | None:
    """Return the cache's pack of the exhibit's tree of packages, if that tree is all that `blob` is needed for."""
    from verifier.ecosystems.layered.packages import find_pack_of

    summary = describe_environment(opened.predicate.environment)
    if not summary or not summary.package_tree or blob.sha256 in summary.runtime_blobs:
        return None
    return find_pack_of(summary.package_tree.tree, cache) if blob.sha256 == summary.package_tree.pack else None


def _unused_blobs(opened: Opened, summary: EnvironmentSummary) -> set[str]:
    """Return the digests that the statement pins and does not otherwise refer to."""
    used = essential_blobs(opened.predicate) | summary.blob_names.keys()
    return {blob.sha256 for blob in opened.predicate.blobs} - used


def _obstacle_to_fetching(summary: EnvironmentSummary, missing: set[str], *, has_outline: bool) -> str | None:
    """Return the words for what no registry can supply of the missing dependencies, or None if there is nothing."""
    built = [each.filename for each in summary.all_dependencies if each.built and each.sha256 in missing]
    if built:
        return f"{some_of(built)}, which the author built"
    if summary.package_tree and summary.package_tree.pack in missing and not has_outline:
        return "packages that the file does not list"
    return None
