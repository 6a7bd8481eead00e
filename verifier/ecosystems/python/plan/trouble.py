"""What a trial run lacked, as far as the probe could tell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Trouble:
    """All of it is empty when a test simply failed on the fixed side."""

    modules: tuple[str, ...] = ()  # could not be imported, by importorskip or a skipped test's caught ImportError too
    fixtures: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # unknown command-line options and ini keys, and missing `required_plugins`
    marks: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()  # the reasons given
    log: str = ""
