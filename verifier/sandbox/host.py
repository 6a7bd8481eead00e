"""Facts about this machine, and safe ways for it to look into a stranger's root file system."""

import os
import platform
import sys
from pathlib import Path

from exhibit_format.errors import Rejected
from verifier.sandbox.base import Places

_MOST_LINKS = 40  # as in Linux


def platform_name(system: str, machine: str) -> str:
    machine = machine.lower()
    return f"{system}-{ {'amd64': 'x86_64', 'arm64': 'aarch64'}.get(machine, machine) }"


def host_platform() -> str:
    return platform_name(sys.platform, platform.machine())


def check_mount_points(root: Path) -> None:
    """Whoever mounts on a link follows it, and does so with the host's view of the world."""
    for place in (Places().dependencies, *Places().writable, "/proc", "/dev"):
        folder = root / place.lstrip("/")
        if resolve_within(root, place) != folder or not folder.is_dir():
            raise Rejected("unsafe-path", f"{place} is not a plain folder in the runtime")


def resolve_within(root: Path, path: str) -> Path:
    """Where `path` leads for a process whose root is `root`. No part of the result below `root` is a link."""
    found: list[str] = []
    waiting, links = path.split("/")[::-1], 0
    while waiting:
        name = waiting.pop()
        if name == "..":
            del found[-1:]
        elif name in ("", "."):
            continue
        elif os.path.islink(place := root.joinpath(*found, name)):
            if (links := links + 1) > _MOST_LINKS:
                raise Rejected("unsafe-path", f"{path!r} is a loop of links in the runtime")
            target = os.readlink(place)
            found = [] if target.startswith("/") else found
            waiting += target.split("/")[::-1]
        else:
            found.append(name)
    return root.joinpath(*found)
