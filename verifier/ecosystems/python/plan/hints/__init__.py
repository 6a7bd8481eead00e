"""Read Python's failures for what the tests missed. This only ever shapes a hint."""

import re
from collections.abc import Collection

from exhibit_format.git import paths
from exhibit_format.model.records import Failure
from verifier.ecosystems.planning import MissingName, Symptoms
from verifier.ecosystems.python.plan.hints.programs import missing_programs
from verifier.ecosystems.python.plan.hints.surroundings import missing_surroundings
from verifier.ecosystems.python.plan.hints.system_data import missing_system_data

_MISSING_NAME = re.compile(
    r"cannot import name '(?P<member>\w+)'|No module named '(?P<module>[\w.]+)'|has no attribute '(?P<attribute>\w+)'"
)


class PythonHints:
    """Implements `planning.Hints`."""

    def missing_programs(self, symptoms: Symptoms) -> list[str]:
        return missing_programs(symptoms)

    def missing_system_data(self, symptoms: Symptoms) -> str | None:
        return missing_system_data(symptoms)

    def missing_surroundings(self, symptoms: Symptoms) -> str | None:
        return missing_surroundings(symptoms)

    def added_module(self, name: str, added_paths: Collection[str]) -> str | None:
        return _path_of_module(name.partition(".")[0], added_paths)

    def missing_name(self, failure: Failure, added_paths: Collection[str]) -> MissingName | None:
        found = _MISSING_NAME.search(failure.message)
        if not found:
            return None
        if found["module"]:
            return MissingName(found["module"], _path_of_module(found["module"], added_paths))
        return MissingName(found["member"] or found["attribute"], None)


def _path_of_module(name: str, files: Collection[str]) -> str | None:
    """Return the file or package that has this top-level name. A part of an existing package is product code."""
    for path in sorted(files):
        if paths.name(path) == f"{name}.py":
            return path
        if f"/{path}".endswith(f"/{name}/__init__.py"):
            return paths.parent(path)
    return None
