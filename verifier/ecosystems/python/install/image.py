"""A runtime taken from a local Docker image. Only the engine runs the image's programs, so any host will do."""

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
    """`python` is a version, a command or a path in the image. The default is the `python3` on its PATH."""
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
        kinds = {stat.S_IFDIR: member.isdir(), stat.S_IFLNK: member.issym(), stat.S_IFREG: member.isreg()}
        return next((kind | stat.S_IMODE(member.mode) for kind, matches in kinds.items() if matches), 0)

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
        member = self._members.get(path)
        return self._members.get(_absolute(member.linkname)) if member and member.islnk() else member


def _absolute(name: str) -> str:
    return posixpath.normpath("/" + name.lstrip("/"))


def _describe(api: "APIClient", name: str) -> dict[str, Any]:
    with engine_errors("describe the image"):
        if image := inspect_image(api, name):
            return image
    hint = "exf pulls nothing: fetch it first with `docker pull`"
    raise UsageError("no-such-image", f"the Docker engine has no image named {name!r}", hint)


@contextmanager
def _exported(api: "APIClient", image: str, folder: Path) -> Iterator[ArchiveFiles]:
    with tempfile.TemporaryFile(dir=folder) as file:
        with engine_errors("export the image"), _container(api, image, ["never-started"]) as container:
            file.writelines(api.export(container))
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:", encoding="utf-8") as archive:
            yield ArchiveFiles(archive)


def _find_python(api: "APIClient", image: dict[str, Any], source: FileSystem, request: str | None, name: str) -> Facts:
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
    variables = dict(item.partition("=")[::2] for item in (image.get("Config") or {}).get("Env") or ())
    folders = [folder for folder in f"{variables.get('PATH', '')}:{PATH}".split(":") if folder.startswith("/")]
    command = "python" + re.sub(r"^(\d+\.\d+).*", r"\1", version) if version else request or "python3"
    programs: dict[str, str] = {}
    for program in (posixpath.join(folder, command) for folder in folders):
        if real := source.find_file(program, f"{program}/bin/python3"):
            programs.setdefault(real, program if source.find_file(program) else real)
    return list(programs.values())


def _ask(api: "APIClient", image: str, program: str) -> bytes:
    argv = [program, *guest_arguments("inspect_python.py")]
    with engine_errors(f"run {program}"), _container(api, image, argv) as container:
        api.start(container)
        api.wait(container, timeout=ANSWER_SECONDS)
        return api.logs(container, stdout=True, stderr=False)


@contextmanager
def _container(api: "APIClient", image: str, argv: list[str]) -> Iterator[str]:
    """It runs as the image's own user, who alone may be able to reach the interpreter."""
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
