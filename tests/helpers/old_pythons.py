"""Find the old interpreters that some tests need."""

import pytest

from verifier.ecosystems.python.install.interpreters import list_interpreters

# Listed as the suite starts, since tests change HOME.
_INSTALLED = list_interpreters()


def old_python(version):
    """Return the path of an installed CPython of a version such as "3.6", or skip the test."""
    for interpreter in _INSTALLED:
        if interpreter.version.startswith(f"{version}."):
            return interpreter.path
    pytest.skip(f"needs CPython {version}: run `pyenv install {version}`")
