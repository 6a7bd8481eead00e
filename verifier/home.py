"""Where exf keeps things: under `EXF_HOME`, or where the platform says."""

import os
from pathlib import Path
from typing import Literal


def config_folder() -> Path:
    """Keys and trust."""
    return _folder("config", "")


def cache_folder() -> Path:
    return _folder("cache", "cache")


def data_folder() -> Path:
    return _folder("data", "")


def is_on_the_way(path: str) -> bool:
    """Whether it is one of these folders, or one that has to be made first."""
    return any(folder.is_relative_to(path) for folder in (config_folder(), cache_folder(), data_folder()))


def _folder(kind: Literal["config", "cache", "data"], below_home: str) -> Path:
    if home := os.environ.get("EXF_HOME"):
        return Path(home, below_home).expanduser().absolute()
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("exf"))
