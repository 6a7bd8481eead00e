"""What all sandboxes share when they run the programs of another processor."""

from dataclasses import dataclass

from exhibit_format.errors import CannotRun
from verifier.sandbox.base import Sandbox, System
from verifier.support.systems import IS_LINUX

SLOWDOWN = 20  # a job that is emulated gets this many times its time limits

if IS_LINUX:
    WITHOUT_EMULATION = "or try your own interpreter or toolchain with --toolchain local"
else:
    WITHOUT_EMULATION = "or check it without running it, with --no-replay"


@dataclass(frozen=True)
class Processor:
    """A 64-bit, little-endian processor that exf can emulate."""

    qemu_name: str
    docker_name: str
    elf_machine: int  # `e_machine` in the header of its programs


PROCESSORS = {
    "linux-x86_64": Processor("x86_64", "amd64", 62),
    "linux-aarch64": Processor("aarch64", "arm64", 183),
}


def emulated_platform(sandbox: Sandbox, system: System) -> str | None:
    """Return the system's platform if the sandbox has to emulate it, and otherwise None."""
    if system.platform == sandbox.platform:
        return None
    return system.platform


def time_factor(sandbox: Sandbox, system: System) -> int:
    """Return the factor by which the time limits of the system's jobs are stretched."""
    return SLOWDOWN if emulated_platform(sandbox, system) else 1


def processor_of(platform: str, native: str) -> Processor:
    """Return the processor to emulate for `platform`, or raise CannotRun if exf emulates no such one."""
    if platform not in PROCESSORS:
        message = f"it was packed for {platform}, which exf does not emulate, and this sandbox runs {native}"
        raise CannotRun("wrong-platform", message, f"use a {platform} machine, {WITHOUT_EMULATION}")
    return PROCESSORS[platform]


def no_emulator(platform: str, cause: str, remedy: str) -> CannotRun:
    """Return the error for a platform that this machine could emulate, if it were set up for that."""
    message = f"{platform} has to be emulated here, but {cause}"
    return CannotRun("no-emulator", message, f"{remedy}, {WITHOUT_EMULATION}")
