"""What the format knows about one kind of run (spec §4.4). `kinds` has the table of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from exhibit_format.rules.test_file_rules import TestFileRule

PYTHON = "python"  # the one ecosystem whose environments are not of the kind `layers`


@dataclass(frozen=True)
class RunKind:
    """One runner: the struct of its settings, which files are its tests, and the ecosystem in which it runs.

    `paths` are those that the settings name besides `directory`. They must be safe relative paths. `for_settings`
    returns this entry with the rule and the paths that particular settings give.
    """

    settings_type: type[Struct]
    test_file_rule: TestFileRule
    record_version: int = 1
    paths: tuple[str, ...] = ()
    ecosystem: str = PYTHON
    for_settings: Callable[["RunKind", Any], "RunKind"] = lambda kind, settings: kind
