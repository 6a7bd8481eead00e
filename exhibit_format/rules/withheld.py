"""What a claim may not withhold, and how a failure shows that a withheld file was needed (spec §5.5)."""

import re
from collections.abc import Collection, Iterable, Mapping

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of
from exhibit_format.git.withheld import changed_withheld_paths, withheld_paths
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Missing
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.test_file_rules import TestFileRule

_WORD = re.compile(r"[A-Za-z0-9_.-]+")


def check_can_be_withheld(
    states: Mapping[str, Tree], selectors: Iterable[str], rule: TestFileRule, *, record_version: int
) -> None:
    """Raise `Rejected` if the states withhold a file without which the claim would not be about their commits."""
    withheld = withheld_paths(states.values())
    if withheld and record_version == 1:
        raise Rejected("bad-statement", f"{withheld[0]!r} is withheld, which flip/1 and mission/1 do not allow")
    needed = needed_files(states, selectors, rule)
    if needed:
        path = min(needed)
        raise Rejected("bad-statement", f"{path!r} cannot be withheld, since {needed[path]}")


def needed_files(states: Mapping[str, Tree], selectors: Iterable[str], rule: TestFileRule) -> dict[str, str]:
    """Return the withheld paths that a claim about these tests cannot do without, each with the reason in words."""
    withheld = withheld_paths(states.values())
    if not withheld:
        return {}
    needed = {}
    for path in changed_withheld_paths(states.values()):
        if path.endswith(rule.code_endings):
            needed[path] = "it is code that differs between the states"
    modules = set(map(file_of, selectors))
    folders_above_tests = folders_of(modules) | {""}
    for path in withheld:
        if path in modules:
            needed[path] = "it holds tests that the claim names"
        elif paths.name(path) in rule.loaded_with_tests and paths.parent(path) in folders_above_tests:
            needed[path] = f"{rule.runner} loads it with the tests"
    return needed


class WithheldNames:
    """Finds the withheld file that a failure is about."""

    def __init__(self, withheld: Collection[str], code_endings: tuple[str, ...]) -> None:
        self._by_file_name = {paths.name(path): path for path in withheld}
        self._by_module_name: dict[str, str] = {}
        for path in withheld:
            if path.endswith(code_endings):
                self._by_module_name.setdefault(paths.name(paths.parent(path)), path)
                self._by_module_name[paths.name(path).partition(".")[0]] = path

    def named_by(self, failure: Failure, missing: Missing | None) -> str | None:
        """Return a withheld file whose name is a word of the failure's message, or that is the missing module."""
        for word in _WORD.finditer(failure.message):
            if word[0] in self._by_file_name:
                return self._by_file_name[word[0]]
        if missing and missing.kind == "module":
            return self._by_module_name.get(missing.name.rpartition(".")[2])
        return None
