"""Choose, among this machine's toolchains, the one that is most like an exhibit's."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

Toolchain = TypeVar("Toolchain")

_NUMBER = re.compile(r"[0-9]{1,9}")


def nearest(packed: str | None, installed: Sequence[Toolchain], version_of: Callable[[Toolchain], str]) -> Toolchain:
    """Return the toolchain whose version is nearest to `packed`, or the first of several that are equally near."""
    wanted = _numbers(packed or "")
    return min(installed, key=lambda toolchain: _distance(wanted, _numbers(version_of(toolchain))))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(version)]


def _distance(wanted: list[int], found: list[int]) -> tuple[int, bool, int]:
    """Return a key that puts the longest common start first, and then a later version ahead of an earlier one.

    A later toolchain usually runs what an earlier one did, and the reverse is often not so.
    """
    for place, (wanted_number, found_number) in enumerate(zip(wanted, found, strict=False)):
        if found_number != wanted_number:
            return len(wanted) - place, found_number < wanted_number, abs(found_number - wanted_number)
    return 0, False, 0
