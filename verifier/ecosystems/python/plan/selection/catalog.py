"""List the declared sets of requirements that tests might need, the likeliest first."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from packaging.requirements import Requirement

from exhibit_format.git import paths
from verifier.ecosystems.python.plan.declared.folder import read_sets
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, name_of, normal
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.target_python import TargetPython


class Purpose(IntEnum):
    """What a set is for. The lower the value, the likelier it is that the tests need the set."""

    TESTS = 0
    DEVELOPMENT = 1
    FEATURES = 2
    OTHER = 3  # never installed whole


# The words in the name of a set. Filler says nothing about its purpose.
_FILLER = re.compile(r"requirements?|reqs|deps|dependencies|txt|in|pip|lock|tox|nox|hatch|require|github|py\d*|\d+|")
_PYTHON = re.compile(r"\b(?:py|python)?([23])[._]?(\d{1,2})\b")
_TESTS = re.compile(r"tests?|testing|pytest|unit|unittests?")
_DEVELOPMENT = re.compile(r"dev|devel|develop|development|ci|local|main|base|common|prod|production")
_OTHER = re.compile(
    r"docs?|documentation|sphinx|rtd|lint|linting|linters?|style|format|typing|types?|typecheck|mypy|pyright|flake8"
    r"|release|publish|build|packaging|bench|benchmarks?|examples?|gpu|cuda\d*|cu\d+|rocm|tpu|constraints|commit|check"
    r"|min|minimum|minimal|mindeps|oldest|lowest|nightly|upstream|downstream|emscripten|pyodide|pypy\d*|windows"
)


def purpose_of(name: str, target: TargetPython) -> Purpose:
    """Return what a set is for, judging by its name. A set that names only other Pythons counts as OTHER."""
    pythons = {(int(major), int(minor)) for major, minor in _PYTHON.findall(name.lower())}
    if pythons and (3, target.minor) not in pythons:
        return Purpose.OTHER
    words = [word for word in re.split(r"[^a-z0-9]+", name.lower()) if not _FILLER.fullmatch(word)]
    if any(map(_OTHER.fullmatch, words)):
        return Purpose.OTHER
    if words and all(map(_TESTS.fullmatch, words)):
        return Purpose.TESTS
    if all(map(_DEVELOPMENT.fullmatch, words)) or any(map(_TESTS.fullmatch, words)):
        return Purpose.DEVELOPMENT
    return Purpose.FEATURES


class _Entry(NamedTuple):
    purpose: Purpose
    declared: DeclaredSet


class SetCatalog:
    """The sets that some folders declare, each evaluated for the target Python."""

    def __init__(
        self, repository: ProjectTree, folders: Sequence[str], projects_under_test: Sequence[str], target: TargetPython
    ) -> None:
        self._repository = repository
        self._projects_under_test = projects_under_test
        self._target = target
        self._entries: list[_Entry] = []
        for folder in folders:
            for declared in self._read_sets(folder):
                name = paths.relative(declared.name, folder) if declared.kind == "file" else declared.name
                purpose = Purpose.OTHER if declared.is_implied else purpose_of(name, target)
                self._entries.append(_Entry(purpose, self.evaluate(declared)))
        self._entries.sort(key=lambda entry: entry.purpose)

    def sets(self, *purposes: Purpose) -> list[DeclaredSet]:
        """Return the sets that have one of these purposes, or all sets if no purpose is given."""
        return [entry.declared for entry in self._entries if not purposes or entry.purpose in purposes]

    def put_first(self, declared: DeclaredSet) -> None:
        """Add a set as the likeliest one for tests."""
        self._entries.insert(0, _Entry(Purpose.TESTS, declared))

    def find(self, names: Iterable[str], widest: Purpose = Purpose.OTHER) -> tuple[DeclaredSet, Requirement] | None:
        """Return the first of these distributions that any set lists, with the likeliest set that does."""
        sets = [entry.declared for entry in self._entries if entry.purpose <= widest]
        for name in names:
            for declared in sets:
                for requirement in declared.requirements:
                    if name_of(requirement) == name:
                        return declared, requirement
        return None

    def evaluate(self, declared: DeclaredSet) -> DeclaredSet:
        """Return the set with its markers applied, and each extra of a project under test replaced by its entries."""
        requirements = tuple(self._expand_extras(declared.requirements, set()))
        constraints = tuple(self._target.select(declared.constraints))
        return dataclasses.replace(declared, requirements=requirements, constraints=constraints)

    def _read_sets(self, folder: str) -> Iterator[DeclaredSet]:
        metadata = self._repository.metadata(folder)
        if metadata:
            for name, requirements in metadata.extras.items():
                yield DeclaredSet("extra", name, requirements)
        yield from read_sets(self._repository.tree, folder, self._target)

    def _expand_extras(self, requirements: Iterable[Requirement], seen: set[tuple[str, str]]) -> Iterator[Requirement]:
        """Yield the requirements that apply. `seen` has the extras that were expanded, as extras can form a cycle."""
        for requirement in self._target.select(requirements):
            folder = self._repository.folder_for(requirement)
            metadata = None
            if folder is not None and folder in self._projects_under_test:
                metadata = self._repository.metadata(folder)
            if folder is None or metadata is None:
                yield self._repository.with_project_name(requirement)
                continue
            for extra in sorted(map(normal, requirement.extras)):
                if (folder, extra) not in seen:
                    seen.add((folder, extra))
                    yield from self._expand_extras(metadata.extras.get(extra, ()), seen)
