"""Find out from the index whether requirements were given up only because they need another Python."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import IndexClient, IndexFile
from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.ecosystems.python.install.interpreters import allowed_minors, installed_minors
from verifier.ecosystems.python.install.python_releases import install_command
from verifier.ecosystems.python.plan.resolve import ResolveError
from verifier.ecosystems.python.plan.resolve.wheel_tags import best_wheel
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.support.wording import abridged

_LATE_PATCH = 99  # stands for the latest release of a minor version


@dataclass(frozen=True)
class PythonNeed:
    """Requirements that do not suit the current Python, and the minor versions that suit them all, nearest first."""

    requirements: list[str]
    current: int
    suitable: list[int]
    installed: list[int]  # those of `suitable` that are

    @property
    def problem(self) -> str:
        return f"{abridged(self.requirements)} cannot be installed on Python 3.{self.current}"

    @property
    def advice(self) -> str:
        """The problem, and what the author can do about it."""
        if self.installed:
            return f"{self.problem}; try --python 3.{self.installed[0]}"
        return f"{self.problem}; install one that suits with `{install_command(f'3.{self.suitable[0]}')}`"


class NeedsAnotherPython(ResolveError):
    """No environment can be made on this Python, and the index shows that another would suit."""

    def __init__(self, error: CannotRun, need: PythonNeed) -> None:
        super().__init__(error.reason, error.message, need.advice, error.details)
        self.need = need


def find_python_need(unmet: Sequence[Requirement], target: TargetPython, requires: str | None) -> PythonNeed | None:
    """Return the need for another Python that lies behind unmet requirements, or None if no one Python would help.

    `requires` is the project's requires-python.
    """
    if not unmet:
        return None
    client = IndexClient(read_index_settings())
    allowed = allowed_minors(requires)
    suitable = set(allowed)
    causes = []
    for requirement in unmet:
        releases = _matching_releases(requirement, client)
        if any(_suits(files, target) for files in releases):
            continue
        minors = set()
        for minor in allowed:
            other = dataclasses.replace(target, version=f"3.{minor}.{_LATE_PATCH}")
            if minor != target.minor and any(_suits(files, other) for files in releases):
                minors.add(minor)
        if minors:
            causes.append(str(requirement))
            suitable &= minors
    if not causes or not suitable:
        return None
    nearest_first = sorted(suitable, key=lambda minor: abs(minor - target.minor))
    installed = installed_minors(requires)
    return PythonNeed(causes, target.minor, nearest_first, [minor for minor in nearest_first if minor in installed])


def _matching_releases(requirement: Requirement, client: IndexClient) -> list[list[IndexFile]]:
    """Return the files of each release that a requirement allows."""
    try:
        releases = client.releases(requirement.name)
    except CannotRun:  # a cached resolution needs no index, and has to work without one
        return []
    return [releases[version] for version in requirement.specifier.filter(releases)]


def _suits(files: Sequence[IndexFile], target: TargetPython) -> bool:
    """Return whether a release allows a Python, and has a wheel for it unless it has none for any."""
    allowing = [file for file in files if target.satisfies(file.requires_python)]
    if any(file.is_wheel for file in files):
        return best_wheel(target, allowing) is not None
    return bool(allowing)
