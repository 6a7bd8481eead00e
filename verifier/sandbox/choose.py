"""Pick a sandbox that works here, or say why none does. `auto` never means `none`."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from exhibit_format.errors import CannotRun, UsageError
from verifier.sandbox.ceilings import Ceilings
from verifier.support.systems import IS_LINUX

if TYPE_CHECKING:
    from verifier.sandbox.base import Sandbox
    from verifier.sandbox.bubblewrap import Bubblewrap
    from verifier.sandbox.docker import Docker

SandboxName = Literal["auto", "bwrap", "docker", "none"]
_Isolating = Literal["bwrap", "docker"]
_BY_PREFERENCE: tuple[_Isolating, ...] = ("bwrap", "docker") if IS_LINUX else ("docker",)


class SandboxStatus(Struct, frozen=True):
    """Whether one kind of sandbox works here, as `exf doctor` shows it."""

    name: str
    usable: bool
    detail: str
    remedy: str | None


def choose_sandbox(name: SandboxName, *, image: str | None = None) -> "Sandbox":
    """Return the named sandbox, or raise CannotRun. `image` names a local Docker image to build in."""
    ceilings = Ceilings.from_environment()
    if image is not None and name not in ("auto", "docker"):
        raise UsageError("bad-option", f"--image needs Docker, not --sandbox {name}", "leave out --sandbox")
    if name in ("bwrap", "none") and not IS_LINUX:
        raise CannotRun("no-sandbox", f"--sandbox {name} needs Linux", "leave out --sandbox to use Docker")
    if name == "none":
        from verifier.sandbox.unconfined import Unconfined

        return Unconfined(ceilings)
    if image is not None:
        return _start("docker", ceilings, image)
    return _first_usable(ceilings) if name == "auto" else _start(name, ceilings)


def survey_sandboxes() -> list[SandboxStatus]:
    """Try each sandbox that isolates, and return how it went."""
    statuses = []
    for name in _BY_PREFERENCE:
        try:
            statuses.append(SandboxStatus(name, True, _start(name, Ceilings()).description, None))
        except CannotRun as error:
            statuses.append(SandboxStatus(name, False, error.message, error.hint))
    return statuses


def _first_usable(ceilings: Ceilings) -> "Sandbox":
    errors = []
    for name in _BY_PREFERENCE:
        try:
            return _start(name, ceilings)
        except CannotRun as error:
            errors.append(error)
    remedies = [error.hint for error in errors if error.hint]
    if IS_LINUX:
        remedies.append("only for code that you trust, add `--sandbox none`")
    else:
        remedies.append("check an exhibit without running it, with `exf verify --no-replay`")
    raise CannotRun("no-sandbox", "; ".join(error.message for error in errors), "; or ".join(remedies))


def _start(name: _Isolating, ceilings: Ceilings, image: str | None = None) -> "Bubblewrap | Docker":
    if name == "docker":
        from verifier.sandbox.docker import Docker

        return Docker(ceilings, image)
    from verifier.sandbox.bubblewrap import Bubblewrap

    return Bubblewrap(ceilings)
