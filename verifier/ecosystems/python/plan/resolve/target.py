"""The Python and the platform that wheels are chosen for: the runtime's, never the host's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_wheel_filename

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.markers import marker_environment

_UV_GLIBC_MINORS = (17, 28, *range(31, 41))
_MANYLINUX_ALIASES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}

# Earlier releases install on the given Python 3.x and later ones, but break there.
_TOOL_FLOORS = (
    (10, "pytest>=6.2.5"),
    (12, "pytest>=7.3.2"),
    (10, "setuptools>=50"),
    (12, "setuptools>=66.1"),
)


@dataclass(frozen=True)
class Target:
    """For example `3.12.1`, `linux-x86_64` and `glibc-2.36`."""

    version: str
    platform: str
    libc: str

    @property
    def python(self) -> str:
        return ".".join(re.findall(r"\d+", self.version)[:3])

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])

    @property
    def machine(self) -> str:
        return self.platform.partition("-")[2]

    @property
    def supported_since(self) -> datetime:
        """When most projects had caught up with this Python. One comes out each October, 3.8 in 2019."""
        return datetime(2012 + self.minor, 2, 1, tzinfo=UTC)

    @property
    def tool_floors(self) -> tuple[str, ...]:
        return tuple(floor for minor, floor in _TOOL_FLOORS if self.minor >= minor)

    @property
    def uv_platform(self) -> str:
        if self.machine == "riscv64":
            return "riscv64-unknown-linux"
        if self.machine not in ("x86_64", "aarch64"):
            raise CannotRun(
                "wrong-platform",
                f"wheels cannot be resolved for {self.platform}",
                "pack with an x86-64 or 64-bit ARM Python",
            )
        if self._is_musl:
            return f"{self.machine}-unknown-linux-musl"
        minor = max((known for known in _UV_GLIBC_MINORS if known <= self._libc_minor), default=17)
        return f"{self.machine}-manylinux_2_{minor}"

    def best_wheel(self, files: Iterable[IndexFile]) -> IndexFile | None:
        ranked = []
        for file in files:
            if file.is_wheel and file.release:
                *_, build, offered = parse_wheel_filename(file.filename)
                if ranks := [self._ranks[tag] for tag in offered if tag in self._ranks]:
                    ranked.append(((-min(ranks), build), file))
        return max(ranked, key=lambda item: item[0])[1] if ranked else None

    def satisfies(self, requires_python: str | None) -> bool:
        try:
            return SpecifierSet(requires_python or "").contains(self.python)
        except InvalidSpecifier:
            return True  # installers ignore these too

    def needs(self, requirement: Requirement) -> bool:
        marker = requirement.marker
        return marker is None or marker.evaluate(marker_environment(self.python, self.machine))

    @property
    def _is_musl(self) -> bool:
        return self.libc.startswith("musl")

    @property
    def _libc_minor(self) -> int:
        found = re.search(r"\d+\.(\d+)", self.libc)
        return int(found[1]) if found else 2 if self._is_musl else 17

    @cached_property
    def _ranks(self) -> dict[tags.Tag, int]:
        families = []
        for minor in range(self._libc_minor, -1, -1):
            families.append(f"musllinux_1_{minor}" if self._is_musl else f"manylinux_2_{minor}")
            if not self._is_musl and minor in _MANYLINUX_ALIASES:
                families.append(_MANYLINUX_ALIASES[minor])
        platforms = [f"{family}_{self.machine}" for family in (*families, "linux")]
        version, abi = (3, self.minor), f"cp3{self.minor}"
        order = [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, abi, platforms)]
        return {tag: rank for rank, tag in enumerate(dict.fromkeys(order))}
