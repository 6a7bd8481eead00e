"""What a signed statement says about this machine."""

import hashlib
import platform
from pathlib import Path

from exhibit_format.model.host import Host
from verifier.sandbox.base import Sandbox
from verifier.sandbox.host import host_platform
from verifier.sandbox.parallel import available_cores

_ID_FILES = ("/etc/machine-id", "/var/lib/dbus/machine-id", "/proc/sys/kernel/random/boot_id")


def describe_host(sandbox: Sandbox | None, salt: str | None) -> Host:
    return Host(
        platform=sandbox.platform if sandbox else host_platform(),
        sandbox=sandbox.name if sandbox else None,
        cpus=available_cores(),
        machine=hashlib.sha256(f"{salt}\n{_machine_id()}".encode()).hexdigest() if salt else None,
    )


def _machine_id() -> str:
    for name in _ID_FILES:
        try:
            if text := Path(name).read_text().strip():
                return text
        except OSError:
            continue
    import uuid

    return f"{platform.node()} {uuid.getnode()}"
