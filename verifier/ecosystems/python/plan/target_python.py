"""The Python and the platform that the tests will run on, which need not be those that run exf."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.install.python_releases import supported_since
from verifier.ecosystems.python.markers import marker_environment
from verifier.ecosystems.python.plan.declared.model import parse_marker, with_marker, without_extra_clauses

# By minor version of Python 3, newest first. Earlier releases of pytest install on that Python, but break there.
_OLDEST_WORKING_PYTEST = ((12, "pytest>=7.3.2"), (10, "pytest>=6.2.5"))
_PYTEST_FOR_THE_PROBE = "pytest>=6"


@dataclass(frozen=True)
class TargetPython:
    """A CPython on Linux, for example `3.12.1` on `x86_64` with `glibc-2.36`."""

    version: str
    machine: str = "x86_64"
    libc: str = "glibc"

    @classmethod
    def of_runtime(cls, captured: CapturedRuntime) -> Self:
        """Return the description of a captured runtime."""
        machine = captured.runtime.platform.partition("-")[2]
        return cls(captured.runtime.version, machine, captured.libc)

    @property
    def release(self) -> str:
        """The version as three numbers, without a suffix such as `rc1`."""
        return ".".join(re.findall(r"\d+", self.version)[:3])

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    @property
    def platform(self) -> str:
        return f"linux-{self.machine}"

    @property
    def supported_since(self) -> datetime:
        """When most projects had caught up with this Python."""
        return supported_since(self.minor)

    @property
    def pytest_requirement(self) -> str:
        """The requirement for a pytest that works on this Python and with exf's probe."""
        for minor, requirement in _OLDEST_WORKING_PYTEST:
            if self.minor >= minor:
                return requirement
        return _PYTEST_FOR_THE_PROBE

    def satisfies(self, requires_python: str | None) -> bool:
        """Return whether this Python meets a distribution's `Requires-Python`."""
        try:
            return SpecifierSet(requires_python or "").contains(self.release)
        except InvalidSpecifier:
            return True  # installers ignore these too

    def admits(self, marker: Marker | None, extra: str = "") -> bool:
        """Return whether a project's marker holds on this Python. One that cannot be evaluated is taken to hold."""
        if marker is None:
            return True
        environment = marker_environment(self.version.removesuffix("+"), self.machine) | {"extra": extra}
        try:
            return marker.evaluate(environment)
        except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion, KeyError):
            return True

    def admits_some_extra(self, marker: str) -> bool:
        """Return whether a marker holds on this Python, with its clauses about extras and groups taken as true."""
        return self.admits(parse_marker(without_extra_clauses(marker)))

    def select(self, requirements: Iterable[Requirement], extra: str = "") -> list[Requirement]:
        """Return the requirements that apply to this Python, without their markers."""
        return [with_marker(each, None) for each in requirements if self.admits(each.marker, extra)]
