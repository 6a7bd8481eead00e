"""When each minor version of CPython came into use, and how a user installs one."""

import shlex
import shutil
import sys
from datetime import UTC, datetime

from verifier.ecosystems.python.install.facts import OLDEST_MINOR

_OLDEST_MINOR_OF_UV = 8
_CONDA_TOOLS = ("micromamba", "mamba", "conda")


def supported_since(minor: int) -> datetime:
    """Return when most projects had caught up with a Python: the February after its release.

    One comes out each October, 3.8 in 2019 (PEP 602). 3.6 and 3.7 came out a little earlier than this implies.
    """
    return datetime(2012 + minor, 2, 1, tzinfo=UTC)


def was_in_use(minor: int, date: datetime) -> bool:
    """Return whether most projects supported a Python by that day."""
    return supported_since(minor).date() <= date.date()


def released_minors() -> range:
    """Return the minor versions that exf can use and that have come out by now, oldest first."""
    today = datetime.now(UTC)
    year_of_last_release = today.year if today.month >= 10 else today.year - 1
    return range(OLDEST_MINOR, year_of_last_release - 2011 + 1)


def install_command(version: str) -> str:
    """Return a command that installs a Python such as `3.12` where exf finds it, with a tool that the user has."""
    minor = int(version.split(".")[1])
    uv_has_it = minor >= _OLDEST_MINOR_OF_UV
    if uv_has_it and shutil.which("uv"):
        return f"uv python install {version}"
    if shutil.which("pyenv"):
        return f"pyenv install {version}"
    for tool in _CONDA_TOOLS:
        if shutil.which(tool):
            return f"{tool} create -n python{version} -c conda-forge python={version}"
    if uv_has_it:  # exf comes with uv, though it need not be on PATH
        return f"{shlex.quote(sys.executable)} -m uv python install {version}"
    return f"pyenv install {version}"


def abi_tag(minor: int) -> str:
    """Return the ABI tag of the wheels that are compiled for a Python. Before 3.8 it ends in `m`, for pymalloc."""
    return f"cp3{minor}m" if minor < 8 else f"cp3{minor}"
