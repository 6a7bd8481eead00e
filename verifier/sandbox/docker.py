"""A sandbox made of containers. They use no bind mount and no inherited descriptor, so the engine may be remote.

The kernel enforces every ceiling but time. Each writable place may reach the one on disk, and files count as memory.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from exhibit_format.errors import CannotRun, UsageError
from verifier.sandbox import containers
from verifier.sandbox.base import HOSTNAME, LOCALE, PATH, USER_ID, Exit, Places, RootedInstance, System
from verifier.sandbox.ceilings import Ceilings
from verifier.sandbox.emulation import PROCESSORS, emulated_platform, no_emulator, processor_of
from verifier.sandbox.engine import connect, engine_errors, inspect_image
from verifier.sandbox.host import platform_name
from verifier.sandbox.images import provide_image
from verifier.sandbox.mounts import library_variables, with_layer_variables
from verifier.sandbox.process_driver import ProcessDriver

_NO_EMULATOR = "exec format error"  # how a container ends whose first program the engine's kernel cannot start
_ADD_EMULATOR = "install qemu-user-static and binfmt-support on the engine's machine"


class Docker:
    """The sandbox that runs each job in a new container."""

    name = "docker"

    def __init__(self, ceilings: Ceilings, image: str | None = None) -> None:
        """Builds run in `image`, if given. Raises CannotRun("no-sandbox") unless an engine that can isolate answers."""
        self.ceilings = ceilings
        self._driver = ProcessDriver()
        self._importing = threading.Lock()
        self._api = connect()
        with engine_errors("describe itself"):
            engine = self._api.info()
            _refuse_podman(self._api.version())
            _check_engine(engine)
            self._base = self._inspect(image) if image is not None else None
            containers.sweep(self._api)
        self.platform = platform_name("linux", (self._base or engine)["Architecture"])
        self.description = f"Docker {engine['ServerVersion']}, {self.platform}"

    def require_platform(self, platform: str) -> None:
        """Whether the engine has an emulator shows only when the first container starts."""
        if platform != self.platform:
            processor_of(platform, self.platform)

    @contextmanager
    def open(self, system: System) -> Iterator["DockerInstance"]:
        self._driver.refuse_if_stopped()
        emulated = emulated_platform(self, system)
        base = self._base if system.toolchain and not emulated else None
        with self._importing:
            image = provide_image(self._api, system, base["Id"] if base else None, _docker_platform(emulated))
        variables = {"PATH": _search_path(base), **library_variables(system)} if base else {"PATH": PATH}
        variables["LANG"] = LOCALE
        yield DockerInstance(self, image, with_layer_variables(variables, system), emulated)

    def stop(self) -> None:
        self._driver.stop()

    def run(
        self,
        instance: "DockerInstance",
        argv: Sequence[str],
        stdin: Iterable[bytes],
        stdout: Callable[[bytes], None],
        seconds: float,
    ) -> Exit:
        config = {
            "Image": instance.image,
            "Entrypoint": list(argv),  # which also drops the image's own command
            "Env": [f"{name}={value}" for name, value in instance.variables.items()],
            "Labels": containers.owner_labels(seconds),
            **_isolation(self.ceilings),
        }
        ended = self._driver.run(containers.started(self._api, config), stdin, stdout, seconds)
        if instance.emulated and ended.status != 0 and _NO_EMULATOR.encode() in ended.stderr:
            raise no_emulator(instance.emulated, "the Docker engine has no emulator for it", _ADD_EMULATOR)
        return ended

    def _inspect(self, image: str) -> dict[str, Any]:
        found = inspect_image(self._api, image)
        if found:
            return found
        hint = "exf pulls nothing: fetch it first with `docker pull`"
        raise UsageError("no-such-image", f"the Docker engine has no image named {image!r}", hint)


@dataclass(frozen=True)
class DockerInstance(RootedInstance):
    """The image and variables with which one job's container is to start."""

    sandbox: Docker
    image: str
    variables: dict[str, str]
    emulated: str | None = None  # the platform that the engine has to emulate
    places = Places()

    def run(self, argv: Sequence[str], stdin: Iterable[bytes], stdout: Callable[[bytes], None], seconds: float) -> Exit:
        return self.sandbox.run(self, argv, stdin, stdout, seconds)


def _docker_platform(emulated: str | None) -> str | None:
    """Return Docker's name for a platform that has to be emulated, such as `linux/arm64`."""
    return f"linux/{PROCESSORS[emulated].docker_name}" if emulated else None


def _refuse_podman(version: dict[str, Any]) -> None:
    """Raise CannotRun if Podman is what answers at Docker's socket.

    It refuses an owner for a tmpfs. It also has no `oom` event, so a run that met the ceiling would pass for a crash.
    """
    components = version.get("Components") or ()
    if any("podman" in component.get("Name", "").lower() for component in components):
        message = "the engine is Podman, which does not report when it stops a run at the ceiling on memory"
        raise CannotRun("no-sandbox", message, "use bubblewrap, or set DOCKER_HOST to a Docker engine")


def _check_engine(engine: dict[str, Any]) -> None:
    """Raise CannotRun unless the engine runs Linux containers and can enforce the ceilings."""
    if engine.get("OSType") != "linux":
        raise CannotRun("no-sandbox", "the Docker engine does not run Linux containers", "switch it to them")
    if not (engine.get("MemoryLimit") and engine.get("PidsLimit")):  # it would drop those limits with a mere warning
        hint = "an administrator can give Docker the memory and pids cgroup controllers"
        raise CannotRun("no-sandbox", "the Docker engine cannot limit memory and processes", hint)


def _search_path(image: dict[str, Any]) -> str:
    """Return the PATH for a build in this image, which may keep its compiler in a place that only it names."""
    config = image.get("Config") or {}
    image_path = ""
    for variable in config.get("Env") or ():
        name, _, value = variable.partition("=")
        if name == "PATH":
            image_path = value
    runtime_folder, *usual_folders = PATH.split(":")
    folders = [runtime_folder, *image_path.split(":"), *usual_folders]
    return ":".join(dict.fromkeys(filter(None, folders)))


def _isolation(ceilings: Ceilings) -> dict[str, object]:
    """Return the settings that isolate a container and enforce the ceilings."""
    memory = ceilings.memory_mb << 20
    disk = ceilings.disk_mb << 20
    tmpfs = f"rw,exec,nosuid,nodev,size={disk},uid={USER_ID},gid={USER_ID},mode=755"
    return {
        "User": f"{USER_ID}:{USER_ID}",
        "Hostname": HOSTNAME,
        "WorkingDir": "/",
        "Healthcheck": {"Test": ["NONE"]},
        # With StdinOnce, the input ends when our connection does, even if exf is killed.
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": {
            "AutoRemove": True,
            "NetworkMode": "none",
            "ExtraHosts": [f"{HOSTNAME}:127.0.0.1"],
            "IpcMode": "private",
            "CapDrop": ["ALL"],
            "SecurityOpt": ["no-new-privileges"],
            "ReadonlyRootfs": True,
            "Tmpfs": dict.fromkeys(Places().writable, tmpfs),
            "ShmSize": disk,
            "Memory": memory,
            "MemorySwap": memory,
            "PidsLimit": ceilings.processes,
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
            "Init": False,
            "LogConfig": {"Type": "none"},
        },
    }
