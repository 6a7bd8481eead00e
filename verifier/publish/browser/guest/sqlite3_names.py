"""Stands in for `sqlite3`, which Pyodide lacks. pytest-cov imports it, even though the probe switches coverage off."""

from typing import NoReturn


class Error(Exception):
    """Never raised, since there is no database."""


class Connection:
    """A name for annotations."""


class Cursor:
    """A name for annotations."""


def connect(*arguments: object, **named: object) -> NoReturn:
    """Fail as importing the real module would."""
    raise ModuleNotFoundError("No module named '_sqlite3'", name="_sqlite3")
