"""Facts about this machine, and safe ways for it to look into a stranger's root file system."""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from verifier.sandbox.base import Places
from verifier.support import guest_files

_MAX_LINKS = 40  # as in Linux
_MACHINE_NAMES = {"amd64": "x86_64", "arm64": "aarch64"}


def platform_name(system: str, machine: str) -> str:
    """Return a platform as exhibits spell it, such as `linux-x86_64`."""
    machine = machine.lower()
    return f"{system}-{_MACHINE_NAMES.get(machine, machine)}"


def host_platform() -> str:
    return platform_name(sys.platform, platform.machine())


def check_mount_points(root: Path, further: Sequence[str] = ()) -> None:
    """Raise Rejected unless each mount point is a plain folder. Mounting on a link would follow it on the host."""
    for place in (Places().dependencies, *Places().writable, "/proc", "/dev", *further):
        folder = guest_files.place_of(root, place.lstrip("/"))
        if resolve_within(root, place) != folder or not folder.is_dir():
            raise Rejected("unsafe-path", f"{place} is not a plain folder in the runtime")


def resolve_within(root: Path, path: str) -> Path:
    """Return where `path` leads for a process whose root is `root`. No part of the result below `root` is a link."""
    found: list[str] = []
    waiting = path.split("/")[::-1]  # the next name is last
    links = 0
    while waiting:
        name = waiting.pop()
        if name in ("", "."):
            continue
        if name == "..":
            del found[-1:]
            continue
        target = guest_files.link_target(guest_files.place_of(root, paths.join(*found, name)))
        if target is None:
            found.append(name)
            continue
        links += 1
        if links > _MAX_LINKS:
            raise Rejected("unsafe-path", f"{path!r} is a loop of links in the runtime")
        if target.startswith(b"/"):
            found.clear()
        waiting += paths.to_text(target).split("/")[::-1]
    return guest_files.place_of(root, paths.join(*found))
