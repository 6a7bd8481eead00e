"""Pulling onto an earlier copy of a collection, without losing anything that only the copy has."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import Rejected, Untrusted, UsageError
from exhibit_format.model import collection as layout
from verifier.collection import Collection, is_collection
from verifier.collection.reading import current_index
from verifier.collection.writing import LOCK, statements_in
from verifier.support.cache import locked
from verifier.support.outputs import FolderKind
from verifier.support.wording import counted
from verifier.verify.attach import add_attestations


def _own_files(folder: Path) -> Callable[[Path], bool] | None:
    """Return a test for the files of a collection, or None if the folder is not one."""
    if not (folder / layout.INDEX).is_file():
        return None
    if not (folder / layout.LIST).exists() and not (folder / layout.MEMBERS).exists():
        return None
    return lambda path: path.parts[0] in (layout.INDEX, layout.LIST, layout.INDEXES, layout.MEMBERS, layout.BLOBS)


COLLECTION = FolderKind("a collection", _own_files, keeps_other_files=True)


def holding_copy(folder: Path) -> AbstractContextManager[None]:
    """Keep other commands from adding members to the copy, if there is one."""
    return locked(folder / LOCK) if is_collection(folder) else nullcontext()


def keep_local_additions(copy: Path, pulled: Collection) -> None:
    """Add the copy's attestations to the pulled collection. Raises unless that is or extends the copy."""
    if not is_collection(copy):
        return
    _check_extends(copy, pulled)
    for member in pulled.members:
        earlier = copy / layout.MEMBERS / member.path.name
        if not earlier.is_file():
            continue
        try:
            archive = read_archive(earlier)
        except Rejected:  # the pull mends a damaged member
            continue
        statements = statements_in(archive) if archive.signed.id == member.id else None
        if statements:
            add_attestations(member.path, statements, exhibit_id=member.id, policy=pulled.policy)


def _check_extends(copy: Path, pulled: Collection) -> None:
    """Raise Untrusted unless the pulled collection is the copy, or grew from it."""
    names_here = {path.name for path in (copy / layout.MEMBERS).glob("*.exf")}
    only_here = names_here - {member.path.name for member in pulled.members}
    try:
        index_id = current_index(copy).id
    except (Rejected, UsageError):  # the pull mends a damaged index, so the members have to tell
        extends = not only_here
    else:
        extends = index_id == pulled.index_id or (pulled.folder / layout.INDEXES / f"{index_id}.json").is_file()
    if not extends:
        message = f"the mirror's history does not include the collection in {copy}: it is older, or another one"
        if only_here:
            message += f", and replacing the folder would lose {counted(len(only_here), 'member')}"
        raise Untrusted("history-diverged", message, f"pull into a new folder, or push {copy} to the mirror first")
