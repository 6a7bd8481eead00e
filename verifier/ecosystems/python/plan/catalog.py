"""The declared sets that tests might draw on, likeliest first."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from packaging.requirements import Requirement

from exhibit_format.git import paths
from verifier.ecosystems.python.plan.declared.folder import read_sets
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Target, name_of, normal
from verifier.ecosystems.python.plan.repository import Repository


class Purpose(IntEnum):
    TESTS = 0
    DEVELOPMENT = 1
    FEATURES = 2
    OTHER = 3  # never installed whole


_FILLER = re.compile(r"requirements?|reqs|deps|dependencies|txt|in|pip|lock|tox|nox|hatch|require|github|py\d*|\d+|")
_PYTHON = re.compile(r"\b(?:py|python)?([23])[._]?(\d{1,2})\b")
_TESTS = re.compile(r"tests?|testing|pytest|unit|unittests?")
_DEVELOPMENT = re.compile(r"dev|devel|develop|development|ci|local|main|base|common|prod|production")
_OTHER = re.compile(
    r"docs?|documentation|sphinx|rtd|lint|linting|linters?|style|format|typing|types?|typecheck|mypy|pyright|flake8"
    r"|release|publish|build|packaging|bench|benchmarks?|examples?|gpu|cuda\d*|cu\d+|rocm|tpu|constraints|commit|check"
    r"|min|minimum|minimal|mindeps|oldest|lowest|nightly|upstream|downstream|emscripten|pyodide|pypy\d*|windows"
)


def purpose_of(name: str, target: Target) -> Purpose:
    pythons = {int(minor) if major == "3" else None for major, minor in _PYTHON.findall(name.lower())}
    if pythons and target.minor not in pythons:
        return Purpose.OTHER
    words = [word for word in re.split(r"[^a-z0-9]+", name.lower()) if not _FILLER.fullmatch(word)]
    if any(map(_OTHER.fullmatch, words)):
        return Purpose.OTHER
    if words and all(map(_TESTS.fullmatch, words)):
        return Purpose.TESTS
    if all(map(_DEVELOPMENT.fullmatch, words)) or any(map(_TESTS.fullmatch, words)):
        return Purpose.DEVELOPMENT
    return Purpose.FEATURES


class Catalog:
    """Markers are settled, and a set that names an extra of a project under test holds that extra's entries."""

    def __init__(self, repository: Repository, homes: Sequence[str], owners: Sequence[str], target: Target) -> None:
        self._repository = repository
        self._owners = owners
        self._target = target
        found = []
        for home in homes:
            for each in self._read(home):
                name = paths.relative(each.name, home) if each.kind == "file" else each.name
                purpose = Purpose.OTHER if each.is_implied else purpose_of(name, target)
                found.append((purpose, self.settle(each)))
        self._sets = sorted(found, key=lambda item: item[0])

    def sets(self, *purposes: Purpose) -> list[DeclaredSet]:
        return [each for purpose, each in self._sets if not purposes or purpose in purposes]

    def put_first(self, declared: DeclaredSet) -> None:
        self._sets.insert(0, (Purpose.TESTS, declared))

    def find(self, names: Iterable[str], widest: Purpose = Purpose.OTHER) -> tuple[DeclaredSet, Requirement] | None:
        """The first of these distributions that any set lists, from the likeliest set that does."""
        for name in names:
            for purpose, declared in self._sets:
                for requirement in declared.requirements if purpose <= widest else ():
                    if name_of(requirement) == name:
                        return declared, requirement
        return None

    def settle(self, declared: DeclaredSet) -> DeclaredSet:
        requirements = tuple(self._flatten(declared.requirements, set()))
        constraints = tuple(self._target.select(declared.constraints))
        return dataclasses.replace(declared, requirements=requirements, constraints=constraints)

    def _read(self, home: str) -> Iterator[DeclaredSet]:
        if metadata := self._repository.metadata(home):
            yield from (DeclaredSet("extra", name, listed) for name, listed in metadata.extras.items())
        yield from read_sets(self._repository.tree, home, self._target)

    def _flatten(self, requirements: Iterable[Requirement], seen: set[tuple[str, str]]) -> Iterator[Requirement]:
        for requirement in self._target.select(requirements):
            folder = self._repository.folder_for(requirement)
            metadata = self._repository.metadata(folder) if folder is not None and folder in self._owners else None
            if folder is None or metadata is None:
                yield self._repository.named(requirement)
                continue
            for extra in sorted(map(normal, requirement.extras)):
                if (folder, extra) not in seen:
                    seen.add((folder, extra))
                    yield from self._flatten(metadata.extras.get(extra, ()), seen)
