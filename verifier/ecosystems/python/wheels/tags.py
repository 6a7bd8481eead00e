"""Check, by the tags in their file names, that an exhibit's wheels suit another interpreter than the packed one."""

from collections.abc import Sequence

from packaging.tags import Tag, parse_tag

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import Runtime, Wheel
from verifier.ecosystems.python.install.python_releases import abi_tag


def check_tags(wheels: Sequence[Wheel], runtime: Runtime, packed: Runtime) -> None:
    """Raise CannotRun if a wheel was compiled for another Python or another processor than `runtime` has."""
    for wheel in wheels:
        tags = _tags_of(wheel.filename)
        if not any(_suits_python(tag, runtime) for tag in tags):
            reason = "wrong-python"
        elif not any(_suits_processor(tag, runtime) for tag in tags):
            reason = "wrong-platform"
        else:
            continue
        message = f"{wheel.filename} cannot be used with Python {runtime.version} on {runtime.platform}"
        raise CannotRun(reason, message, f"use --python {packed.minor_version} on {packed.platform}")


def _tags_of(filename: str) -> frozenset[Tag]:
    """Return the tags in a wheel's file name. A malformed name has none."""
    last_parts = filename.removesuffix(".whl").split("-")[-3:]
    try:
        return parse_tag("-".join(last_parts))
    except ValueError:
        return frozenset()


def _suits_python(tag: Tag, runtime: Runtime) -> bool:
    major, minor = map(int, runtime.minor_version.split("."))
    if tag.abi == "abi3":  # the stable ABI works on the version that the tag names, and on every later one
        return tag.interpreter in {f"cp{major}{earlier}" for earlier in range(minor + 1)}
    return tag.abi in ("none", abi_tag(minor))


def _suits_processor(tag: Tag, runtime: Runtime) -> bool:
    # A runtime does not record its C library, so the rest of the platform tag cannot be compared.
    processor = runtime.platform.partition("-")[2]
    return tag.platform == "any" or processor in tag.platform
