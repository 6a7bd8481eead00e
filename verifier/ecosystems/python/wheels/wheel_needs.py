"""Whether wheels that were resolved for one Python make a whole environment for another."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from email.message import Message
from email.parser import BytesHeaderParser

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from exhibit_format.errors import CannotRun
from exhibit_format.limits import KIB
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Runtime, Wheel
from exhibit_format.model.wheels import open_wheel
from verifier.ecosystems.python.markers import marker_environment

_MAX_HEADER_BYTES = 256 * KIB


def check_needs(
    wheels: Sequence[Wheel], blobs: Mapping[str, BlobFile], runtime: Runtime, packed_runtime: Runtime
) -> None:
    """Raise CannotRun if, a wheel needs something absent on `runtime` that it did not need on `packed_runtime`.

    A run that fails for want of what the wheels declare would say nothing about the claim.
    """
    carried = {canonicalize_name(wheel.filename.partition("-")[0]) for wheel in wheels}
    for wheel in wheels:
        headers = _metadata(wheel, blobs[wheel.sha256])
        pythons = str(headers.get("Requires-Python", ""))
        unmet = []
        if _admits(pythons, packed_runtime) and not _admits(pythons, runtime):
            unmet.append(f"Python {pythons}")
        for name in _new_requirements(headers, runtime, packed_runtime):
            if name not in carried:
                unmet.append(f"{name}, which the exhibit does not carry")
        if unmet:
            message = f"{wheel.filename} cannot be used with Python {runtime.version}: it needs {unmet[0]}"
            raise CannotRun("wrong-python", message, f"use --python {packed_runtime.minor_version}")


def _metadata(wheel: Wheel, blob: BlobFile) -> Message:
    with open_wheel(blob, wheel.filename) as archive:
        for name in archive.namelist():
            if name.endswith(".dist-info/METADATA") and name.count("/") == 1:
                with archive.open(name) as file:
                    return BytesHeaderParser().parsebytes(file.read(_MAX_HEADER_BYTES))
    return Message()


def _admits(pythons: str, runtime: Runtime) -> bool:
    """Return whether a Requires-Python value allows the runtime."""
    try:
        return SpecifierSet(pythons).contains(_version(runtime), prereleases=True)
    except InvalidSpecifier:
        return True  # installers ignore these too


def _new_requirements(headers: Message, runtime: Runtime, packed_runtime: Runtime) -> Iterator[str]:
    """Yield the packages that a wheel requires on `runtime`, but not on `packed_runtime`."""
    machine = runtime.platform.partition("-")[2]
    markers = marker_environment(_version(runtime), machine) | {"extra": ""}
    packed_markers = marker_environment(_version(packed_runtime), machine) | {"extra": ""}
    for line in headers.get_all("Requires-Dist", []):
        with suppress(ValueError, KeyError, RecursionError):  # a line that cannot be read demands nothing
            requirement = Requirement(" ".join(str(line).split()))
            marker = requirement.marker
            if marker and marker.evaluate(markers) and not marker.evaluate(packed_markers):
                yield canonicalize_name(requirement.name)


def _version(runtime: Runtime) -> str:
    return runtime.version.removesuffix("+")
