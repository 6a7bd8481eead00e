"""Whether wheels that were resolved for one Python make a whole environment for another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email.message import Message
from email.parser import BytesHeaderParser

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from exhibit_format.errors import CannotRun
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Runtime, Wheel
from exhibit_format.model.wheels import open_wheel
from verifier.ecosystems.python.markers import marker_environment

_HEADER_BYTES = 1 << 18


def check_needs(wheels: Sequence[Wheel], blobs: Mapping[str, BlobFile], runtime: Runtime, packed: Runtime) -> None:
    """A run that fails for want of what the wheels declare would say nothing about the claim."""
    carried = {canonicalize_name(wheel.filename.partition("-")[0]) for wheel in wheels}
    for wheel in wheels:
        headers = _metadata(wheel, blobs[wheel.sha256])
        pythons = str(headers.get("Requires-Python", ""))
        lacks = [f"Python {pythons}"] if _admits(pythons, packed) and not _admits(pythons, runtime) else []
        lacks += [
            f"{name}, which the exhibit does not carry"
            for name in _new_requirements(headers, runtime, packed)
            if name not in carried
        ]
        if lacks:
            message = f"{wheel.filename} cannot be used with Python {runtime.version}: it needs {lacks[0]}"
            raise CannotRun("wrong-python", message, f"use --python {packed.minor_version}")


def _metadata(wheel: Wheel, blob: BlobFile) -> Message:
    with open_wheel(blob, wheel.filename) as archive:
        for name in archive.namelist():
            if name.endswith(".dist-info/METADATA") and name.count("/") == 1:
                with archive.open(name) as file:
                    return BytesHeaderParser().parsebytes(file.read(_HEADER_BYTES))
    return Message()


def _admits(pythons: str, runtime: Runtime) -> bool:
    try:
        return SpecifierSet(pythons).contains(_version(runtime), prereleases=True)
    except InvalidSpecifier:
        return True  # installers ignore these too


def _new_requirements(headers: Message, runtime: Runtime, packed: Runtime) -> Iterator[str]:
    machine = runtime.platform.partition("-")[2]
    here, there = (marker_environment(_version(each), machine) | {"extra": ""} for each in (runtime, packed))
    for line in headers.get_all("Requires-Dist", []):
        with suppress(ValueError, KeyError, RecursionError):  # a line that cannot be read demands nothing
            requirement = Requirement(" ".join(str(line).split()))
            if (marker := requirement.marker) and marker.evaluate(here) and not marker.evaluate(there):
                yield canonicalize_name(requirement.name)


def _version(runtime: Runtime) -> str:
    return runtime.version.removesuffix("+")
