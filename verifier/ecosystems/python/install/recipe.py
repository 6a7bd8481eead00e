"""The code that makes a cache entry is one of its inputs."""

import hashlib
from functools import cache
from pathlib import Path

from exhibit_format.version import __version__


@cache
def recipe() -> str:
    digest = hashlib.sha256(__version__.encode())
    for module in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()
