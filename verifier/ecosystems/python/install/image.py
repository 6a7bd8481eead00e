"""Capture a runtime from a local Docker image. Only the engine runs the image's programs, so any host will do."""

import posixpath
import re
import stat
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exhibit_format.errors import CannotRun, UsageError
from verifier.ecosystems.python.install.capture import CapturedRuntime, read_capture, write_capture
from verifier.ecosystems.python.install.facts import ANSWER_SECONDS, Facts, guest_arguments, parse_facts
from verifier.ecosystems.python.install.interpreters import is_release_of, requested_version
from verifier.ecosystems.python.install.recipe import recipe
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.program_names import settle
from verifier.rootfs.space import disk_errors, require_space
from verifier.sandbox.base import PATH
from verifier.sandbox.containers import create, owner_labels
from verifier.sandbox.engine import connect, engine_errors, inspect_image
from verifier.support.cache import Cache, cache_key
from verifier.support.progress import Progress

if TYPE_CHECKING:
    from docker import APIClient

_CONTAINER_SECONDS = 3600


def capture_image(
    name: str, python: str | None, cache: Cache, progress: Progress, programs: Sequence[str] = ()
) -> CapturedRuntime:
    """Return the runtime of a Python in the image `name`.

    `python` is a version, a command or a path in the image. The default is the `python3` on its PATH.
    """
    programs = settle(programs)
    with connect() as api, disk_errors(cache):
        image = _describe(api, name)

        def make(folder: Path) -> None:
            progress.step(f"Capturing Python from the image {name}")
            require_space(folder, image["Size"])
            with _exported(api, image["Id"], folder) as source:
                write_capture(source, _find_python(api, image, source, python, name), folder, programs)

        return read_capture(cache.entry("runtimes", cache_key(recipe(), image["Id"], python, programs), make))


class ArchiveFiles(FileSystem):
    """A tar file, read where it lies. Nothing is extracted, so no name or link in it can reach the host."""

    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self._members = {_absolute(member.name): member for member in archive}
        self._folders: dict[str, set[str]] = defaultdict(set)
        for path in self._members:
            while path != "/":
                path, name = posixpath.split(path)
                self._folders[path].add(name)

    def mode(self, path: str) -> int:
        member = self._member(path)
        if member is None:
            return stat.S_IFDIR if path in self._folders else 0
        permissions = stat.S_IMODE(member.mode)
        if member.isdir():
            return stat.S_IFDIR | permissions
        if member.issym():
            return stat.S_IFLNK | permissions
        if member.isreg():
            return stat.S_IFREG | permissions
        return 0

    def link_target(self, path: str) -> str:
        member = self._member(path)
        return member.linkname if member else ""

    def names(self, folder: str) -> list[str]:
        return list(self._folders.get(folder, ()))

    def read(self, path: str) -> bytes:
        member = self._member(path)
        file = self._archive.extractfile(member) if member else None
        return file.read() if file else b""

    def _member(self, path: str) -> tarfile.TarInfo | None:
        """Return the member at a path, or for a hard link the member that it shares its content with."""
        member = self._members.get(path)
        if member and member.islnk():
            return self._members.get(_absolute(member.linkname))
        return member


def _absolute(name: str) -> str:
    return posixpath.normpath("/" + name.lstrip("/"))


def _describe(api: "APIClient", name: str) -> dict[str, Any]:
    with engine_errors("describe the image"):
        image = inspect_image(api, name)
    if image:
        return image
    hint = "exf pulls nothing: fetch it first with `docker pull`"
    raise UsageError("no-such-image", f"the Docker engine has no image named {name!r}", hint)


@contextmanager
def _exported(api: "APIClient", image: str, folder: Path) -> Iterator[ArchiveFiles]:
    """Give the image's files, from a temporary tar file in `folder`."""
    with tempfile.TemporaryFile(dir=folder) as file:
        with engine_errors("export the image"), _container(api, image, ["never-started"]) as container:
            file.writelines(api.export(container))
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:", encoding="utf-8") as archive:
            yield ArchiveFiles(archive)


def _find_python(api: "APIClient", image: dict[str, Any], source: FileSystem, request: str | None, name: str) -> Facts:
    """Return the facts of the first interpreter in the image that meets the request."""
    version = requested_version(request or "")
    seen = []
    for program in _candidates(image, source, request, version):
        facts = parse_facts(_ask(api, image["Id"], program), f"{program} in {name}")
        if version is None or is_release_of(facts.version, version):
            return facts
        seen.append(facts.version)
    found = f" (it has {', '.join(seen)})" if seen else ""
    hint = "use an image such as python:3.12-slim, or name the interpreter in it with --python PATH"
    raise CannotRun("no-python", f"found no Python {request or 3} in the image {name}{found}", hint)


def _candidates(image: dict[str, Any], source: FileSystem, request: str | None, version: str | None) -> list[str]:
    """Return the paths of the programs in the image that the request could mean, in the order of its PATH."""
    if version:
        major_and_minor = re.sub(r"^(\d+\.\d+).*", r"\1", version)
        command = f"python{major_and_minor}"
    else:
        command = request or "python3"
    programs: dict[str, str] = {}  # by real path, so that each is tried once
    for folder in _path_folders(image):
        program = posixpath.join(folder, command)
        # The request may also name the folder of an installation.
        real = source.find_file(program, f"{program}/bin/python3")
        if real:
            programs.setdefault(real, program if source.find_file(program) else real)
    return list(programs.values())


def _path_folders(image: dict[str, Any]) -> list[str]:
    """Return the absolute folders on the image's PATH, and then the usual ones."""
    config = image.get("Config") or {}
    own_path = ""
    for variable in config.get("Env") or ():
        name, _, value = variable.partition("=")
        if name == "PATH":
            own_path = value
    return [folder for folder in f"{own_path}:{PATH}".split(":") if folder.startswith("/")]


def _ask(api: "APIClient", image: str, program: str) -> bytes:
    """Run a program of the image on `inspect_python.py`, and return its output."""
    argv = [program, *guest_arguments("inspect_python.py")]
    with engine_errors(f"run {program}"), _container(api, image, argv) as container:
        api.start(container)
        api.wait(container, timeout=ANSWER_SECONDS)
        return api.logs(container, stdout=True, stderr=False)


@contextmanager
def _container(api: "APIClient", image: str, argv: list[str]) -> Iterator[str]:
    """Give the id of a new, confined container, and remove it afterwards.

    It runs as the image's own user, who alone may be able to reach the interpreter.
    """
    config = {
        "Image": image,
        "Entrypoint": argv,
        "Labels": owner_labels(_CONTAINER_SECONDS),
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "LogConfig": {"Type": "json-file"},
        },
    }
    container = create(api, config)
    try:
        yield container
    finally:
        api.remove_container(container, v=True, force=True)
