"""What an author may say about the environment. An ordinary project needs none of it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class EnvironmentOptions:
    """`projects` and `requirement_files` are paths inside the repository; a `Path` among the latter is on the host."""

    python: str | None = None
    image: str | None = None
    with_: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    requirement_files: tuple[str | Path, ...] = ()
    projects: tuple[str, ...] = ()
    from_venv: Path | None = None
    exclude_newer: datetime | None = None
    no_build: bool = False
