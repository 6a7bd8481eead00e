"""The code that makes a cache entry is one of its inputs."""

import hashlib
from functools import cache
from pathlib import Path

from exhibit_format.version import __version__
from verifier import rootfs

_INSTALL = Path(__file__).parent
_ROOTFS = Path(rootfs.__file__).parent


@cache
def recipe() -> str:
    """Return a digest of the code that captures a runtime, unpacks it and installs wheels."""
    modules = [*sorted(_INSTALL.glob("*.py")), *sorted(_ROOTFS.glob("*.py"))]
    modules += [_INSTALL.parent / "guest" / name for name in ("compile_bytecode.py", "inspect_python.py")]
    digest = hashlib.sha256(__version__.encode())
    for module in modules:
        digest.update(module.read_bytes())
    return digest.hexdigest()
