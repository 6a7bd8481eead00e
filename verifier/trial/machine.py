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
    """Return the description of this machine. `sandbox` is None if nothing was run.

    The machine's id is hashed with the exhibit's salt. That shows whether a witness used the author's machine, and
    does not link one exhibit to another.
    """
    machine = None
    if salt:
        machine = hashlib.sha256(f"{salt}\n{_machine_id()}".encode()).hexdigest()
    return Host(
        platform=sandbox.platform if sandbox else host_platform(),
        sandbox=sandbox.name if sandbox else None,
        cpus=available_cores(),
        machine=machine,
    )


def _machine_id() -> str:
    """Return the most lasting name that this machine has for itself."""
    for name in _ID_FILES:
        try:
            machine_id = Path(name).read_text().strip()
        except OSError:
            continue
        if machine_id:
            return machine_id
    import uuid  # slow to import, and seldom needed

    return f"{platform.node()} {uuid.getnode()}"
