"""Where exf keeps things: under `EXF_HOME`, or where the platform says."""

import os
from pathlib import Path
from typing import Literal

from exhibit_format.errors import UsageError


def config_folder() -> Path:
    """Return the folder of the user's key and trust files."""
    return _folder("config", "")


def cache_folder() -> Path:
    """Return the folder of the cache."""
    return _folder("cache", "cache")


def data_folder() -> Path:
    """Return the folder of the ledger, of kept mission runs and of what is known about mirrors."""
    return _folder("data", "")


def leads_to_own_folder(path: str) -> bool:
    """Return whether the path is one of exf's own folders, or a folder above one."""
    try:
        return any(folder.is_relative_to(path) for folder in (config_folder(), cache_folder(), data_folder()))
    except UsageError:  # there is no home
        return False


def _folder(kind: Literal["config", "cache", "data"], below_home: str) -> Path:
    """Return `below_home` in `EXF_HOME` if that is set, or else the platform's folder of this kind."""
    home = os.environ.get("EXF_HOME")
    if home:
        try:
            return Path(home, below_home).expanduser().absolute()
        except RuntimeError:
            raise _no_home(f"EXF_HOME is {home}, but that user has no home folder") from None
    import platformdirs

    try:
        # Without a home, some versions of platformdirs raise this error, and others leave the ~ for expanduser.
        return Path(getattr(platformdirs, f"user_{kind}_dir")("exf", appauthor=False)).expanduser()
    except RuntimeError:
        raise _no_home("this user has no home folder, where exf keeps keys, trust and its cache") from None


def _no_home(message: str) -> UsageError:
    return UsageError("no-home", message, "set EXF_HOME to a folder that you can write in")
