"""Open the repositories to mine, and name them in the manifest."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.source.git import Repository, find_repository
from verifier.source.intake.remotes import fetch_repository, is_url
from verifier.support.cache import Cache
from verifier.support.credentials import redact
from verifier.support.files import real_path
from verifier.support.progress import Progress

_MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class Source:
    """A repository to mine. `cell` is what the manifest's column `repo` holds, and `name` begins its rows' ids."""

    repository: Repository
    cell: str
    name: str


def open_sources(places: Sequence[str], manifest_folder: Path, cache: Cache, progress: Progress) -> list[Source]:
    """Return the repositories in these folders and at these addresses, each once however often it is named."""
    sources: dict[Path, Source] = {}
    for given in places:
        source = _open_source(given, manifest_folder, cache, progress)
        sources.setdefault(real_path(source.repository.git_folder), source)
    return list(sources.values())


def _open_source(given: str, manifest_folder: Path, cache: Cache, progress: Progress) -> Source:
    """Return the repository in a folder or at an HTTPS address. Raise `UsageError` if there is none."""
    folder = os.path.expanduser(given)
    if not os.path.isdir(folder):
        if not is_url(given):
            raise UsageError("not-a-repository", f"there is no folder {given}", "name a clone or an https:// address")
        fetched = fetch_repository(given, cache, progress)
        address = redact(given).partition("#")[0].rstrip("/")
        return Source(fetched, address, _name(address))
    repository = find_repository(Path(folder))
    if not repository:
        raise UsageError("not-a-repository", f"{given} is not in a git repository", "name the folder of a clone")
    place = real_path(repository.folder)
    if real_path(Path(folder)) != place:  # as when `clones/*` matches a plain folder within the study's own repository
        progress.note(f"{given} is not the top of a clone, so the whole history of {place} is read")
    return Source(repository, _path_cell(place, manifest_folder), _name(place.as_posix()))


def _path_cell(place: Path, manifest_folder: Path) -> str:
    """Return the way from the manifest to a clone, so that the manifest says nothing of the folders above both."""
    cell = Path(os.path.relpath(place, real_path(manifest_folder))).as_posix()
    if not cell.isprintable():
        raise UsageError("bad-option", f"a manifest cannot hold the path {cell!a}", "rename the folder")
    # With a dot in front, no spreadsheet takes it for a formula, and no reader for a home folder or an address.
    return cell if cell.startswith(".") else f"./{cell}"


def _name(place: str) -> str:
    """Return the last part of a path or an address, in the characters that a member's name may have."""
    last_part = place.removesuffix(".git").rstrip("/").rpartition("/")[2]
    name = re.sub(r"[^A-Za-z0-9._+]+", "-", last_part)[:_MAX_NAME_LENGTH].strip(".+-")
    return name or "repo"
