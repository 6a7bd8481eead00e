"""Choose among the wheels of a release for the target Python, and name its platform for uv."""

import re
from collections.abc import Iterable
from functools import cache

from packaging import tags
from packaging.utils import parse_wheel_filename

from exhibit_format.errors import CannotRun
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.install.python_releases import abi_tag
from verifier.ecosystems.python.plan.target_python import TargetPython

_UV_GLIBC_MINORS = (17, 28, *range(31, 41))
_MANYLINUX_ALIASES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_DEFAULT_GLIBC_MINOR = 17
_DEFAULT_MUSL_MINOR = 2


def best_wheel(target: TargetPython, files: Iterable[IndexFile]) -> IndexFile | None:
    """Return the wheel that an installer would prefer on the target, or None if no file is a wheel that fits."""
    ranks = _tag_ranks(target)
    preferences = []
    for file in files:
        if not (file.is_wheel and file.release):
            continue
        *_, build_tag, wheel_tags = parse_wheel_filename(file.filename)
        fitting = [ranks[tag] for tag in wheel_tags if tag in ranks]
        if fitting:
            preference = (-min(fitting), build_tag)
            preferences.append((preference, file))
    if not preferences:
        return None
    _, best = max(preferences, key=lambda item: item[0])
    return best


def uv_platform(target: TargetPython) -> str:
    """Return the value of uv's `--python-platform` for the target."""
    if target.machine == "riscv64":
        return "riscv64-unknown-linux"
    if target.machine not in ("x86_64", "aarch64"):
        message = f"wheels cannot be resolved for {target.platform}"
        raise CannotRun("wrong-platform", message, "pack with an x86-64 or 64-bit ARM Python")
    if _is_musl(target):
        return f"{target.machine}-unknown-linux-musl"
    supported = [minor for minor in _UV_GLIBC_MINORS if minor <= _libc_minor(target)]
    return f"{target.machine}-manylinux_2_{max(supported, default=_DEFAULT_GLIBC_MINOR)}"


def _is_musl(target: TargetPython) -> bool:
    return target.libc.startswith("musl")


def _libc_minor(target: TargetPython) -> int:
    version = re.search(r"\d+\.(\d+)", target.libc)
    if version:
        return int(version[1])
    return _DEFAULT_MUSL_MINOR if _is_musl(target) else _DEFAULT_GLIBC_MINOR


def _platform_tags(target: TargetPython) -> list[str]:
    """Return the platform tags that the target accepts, the most specific first."""
    families = []
    for minor in range(_libc_minor(target), -1, -1):
        if _is_musl(target):
            families.append(f"musllinux_1_{minor}")
            continue
        families.append(f"manylinux_2_{minor}")
        if minor in _MANYLINUX_ALIASES:
            families.append(_MANYLINUX_ALIASES[minor])
    families.append("linux")
    return [f"{family}_{target.machine}" for family in families]


@cache
def _tag_ranks(target: TargetPython) -> dict[tags.Tag, int]:
    """Return each tag that the target accepts with its rank, where 0 is the most preferred."""
    platforms = _platform_tags(target)
    version = (3, target.minor)
    interpreter = f"cp3{target.minor}"
    abi = abi_tag(target.minor)
    ordered = [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, interpreter, platforms)]
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(ordered))}
