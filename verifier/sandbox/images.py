"""A `System` as a Docker image. It is sent as a stream, so the engine may be remote, and nothing is pulled."""

import os
import stat
import tarfile
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import Places, System
from verifier.sandbox.containers import create, owner_labels, sweep
from verifier.sandbox.engine import LABEL, connect, engine_errors, inspect_image
from verifier.sandbox.mounts import shown_folders
from verifier.support import guest_files
from verifier.support.cache import cache_key

if TYPE_CHECKING:
    from docker import APIClient

_REPOSITORY = "exf-system"
_LAYOUT = 1  # changes when the same System would give another image
_CHUNK_BYTES = 1 << 20
_MAKING_SECONDS = 3600


@dataclass(frozen=True)
class Image:
    """A Docker image that exf made."""

    id: str
    size: int  # bytes, with those of any base image
    created: float  # seconds since the epoch


def list_images() -> list[Image]:
    """Return the images that exf made. Raises CannotRun("no-sandbox") if there is no engine."""
    with connect() as api, engine_errors("list images"):
        return [Image(each["Id"], each["Size"], each["Created"]) for each in api.images(filters={"label": LABEL})]


def remove_images(images: Iterable[Image] | None = None) -> list[Image]:
    """Remove these, or all of exf's, except any in use, and return those that went. They are made again on demand."""
    with connect() as api, engine_errors("remove images"):
        sweep(api)
        if images is None:
            images = list_images()
        # An image cannot go while a later one is laid over it.
        newest_first = sorted(images, key=lambda image: (image.created, image.size), reverse=True)
        return [image for image in newest_first if _remove(api, image)]


def _remove(api: "APIClient", image: Image) -> bool:
    from docker.errors import APIError

    try:
        api.remove_image(image.id)
    except APIError as error:
        if error.status_code in (404, 409):  # gone already, or in use
            return False
        raise
    return True


def provide_image(api: "APIClient", system: System, base: str | None, platform: str | None) -> str:
    """Return the id of an image of `system`. Given the id of a `base`, the system is laid over that image.

    `platform` is the system's, as Docker spells it, unless that is the engine's own.
    """
    if system.layers and base is None:
        return _image_in_layers(api, system, platform)
    # Under Docker those folders are all cache entries, whose names say what they hold.
    build_folders = [[name, source.name] for name, source in sorted(system.build_folders.items())]
    tag = cache_key(_LAYOUT, system.key, base, *build_folders)
    return _image(api, tag, base, shown_folders(system, on_other_root=base is not None), platform)


def _image_in_layers(api: "APIClient", system: System, platform: str | None) -> str:
    """Return the id of an image in which each folder is a layer of its own, so that exhibits share a toolchain."""
    shown = shown_folders(system, on_other_root=False)
    places = ["/", *(layer.mount for layer in system.layers)]
    if system.dependencies:
        places.append(Places().dependencies)
    image = None
    tag = cache_key(_LAYOUT)
    for place in places:
        tag = cache_key(tag, place, ascii(shown[place]))
        image = _image(api, tag, image, {place: shown[place]}, platform)
    assert image is not None
    return image


def _image(api: "APIClient", tag: str, base: str | None, folders: Mapping[str, Path], platform: str | None) -> str:
    """Return the id of the image with this tag. If there is none, make it from the folders, over any `base`."""
    with engine_errors("import the runtime"):
        found = _find(api, tag)
        if found:
            return found
        if base is None:
            answer = _import(api, folder_archive(folders), tag, platform)
        else:
            answer = _lay_over(api, base, folder_archive(folders), tag)
        found = _find(api, tag)
        if found:
            return found
    raise CannotRun("sandbox-failed", f"Docker could not import the runtime: {' '.join(answer.split())[-300:]}")


def _find(api: "APIClient", tag: str) -> str | None:
    found = inspect_image(api, f"{_REPOSITORY}:{tag}")
    return found["Id"] if found else None


def _import(api: "APIClient", archive: Iterator[bytes], tag: str, platform: str | None) -> str:
    """Import an archive as an image, and return the engine's answer. The SDK's own method cannot name a platform.

    Containers get their platform from the image. Docker 20.10 marks every import with its own, and would refuse a
    container that asked for another. Its kernel still chooses the emulator, by the header of each program.
    """
    query = {"fromSrc": "-", "repo": _REPOSITORY, "tag": tag, "changes": f"LABEL {LABEL}=1", "platform": platform}
    address = f"{api.base_url}/v{api.api_version}/images/create"
    return api.post(address, params=query, data=archive, headers={"Content-Type": "application/tar"}).text


def _lay_over(api: "APIClient", base: str, archive: Iterator[bytes], tag: str) -> str:
    config = {"Image": base, "Entrypoint": ["never-started"], "Labels": owner_labels(_MAKING_SECONDS)}
    container = create(api, config)
    try:
        api.put_archive(container, "/", archive)
        return str(api.commit(container, _REPOSITORY, tag))
    finally:
        api.remove_container(container, v=True, force=True)


def folder_archive(folders: Mapping[str, Path]) -> Iterator[bytes]:
    """Yield a tar archive that has each folder at its place."""
    batch = bytearray()
    for place, source in folders.items():
        for piece in _tar_chunks(place.rstrip("/"), str(source), folders.keys()):
            batch += piece
            if len(batch) >= _CHUNK_BYTES:
                yield bytes(batch)
                batch.clear()
    yield bytes(batch) + bytes(2 * tarfile.BLOCKSIZE)  # pads to a whole block


def _tar_chunks(place: str, source: str, covered: Container[str]) -> Iterator[bytes]:
    """Yield one folder as the bytes of a tar file. Skip the paths in `covered`, which other folders supply."""
    waiting = [(place, source)]
    while waiting:
        place, source = waiting.pop()
        member = _header(f".{place}", source)
        yield member.tobuf(encoding="utf-8")
        if member.isdir():
            for name, inner_source in guest_files.list_folder(source).items():
                inner_place = f"{place}/{_as_tar_text(name)}"
                if inner_place not in covered:
                    waiting.append((inner_place, inner_source))
        elif member.isfile():
            with open(source, "rb") as file:
                yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
            yield bytes(-member.size % tarfile.BLOCKSIZE)


def _header(name: str, source: str) -> tarfile.TarInfo:
    """Return a file's tar header.

    Everything is root's and readable by all. Times are kept, because bytecode records that of its source.
    """
    facts = os.lstat(source)
    member = tarfile.TarInfo(name)
    member.mtime = int(facts.st_mtime)
    member.mode = 0o755
    target = guest_files.link_target(source)
    if stat.S_ISDIR(facts.st_mode):
        member.type = tarfile.DIRTYPE
    elif target is not None:
        member.type = tarfile.SYMTYPE
        member.linkname = _as_tar_text(target)
    else:
        member.size = facts.st_size
        if not guest_files.is_program(source):
            member.mode = 0o644
    return member


def _as_tar_text(name: bytes) -> str:
    """Return the text that `tarfile` turns into these bytes."""
    return name.decode(errors="surrogateescape")
