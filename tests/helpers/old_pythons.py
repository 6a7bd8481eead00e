"""Find the old interpreters that some tests need."""

import os
from pathlib import Path

import pytest

# Read as the suite starts, since tests change HOME.
_PYENV = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")


def old_python(version):
    """Return the path of pyenv's CPython of a version such as "3.6", or skip the test."""
    found = sorted(_PYENV.glob(f"versions/{version}.*/bin/python{version}"))
    if not found:
        pytest.skip(f"needs CPython {version}: run `pyenv install {version}`")
    return found[-1]
