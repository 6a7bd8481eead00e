"""Tell which optional packages are meant for the sandbox's platform."""

import platform
import re
from dataclasses import dataclass

from verifier.source.config_files import Table, strings

_CPUS = {"x86_64": "x64", "aarch64": "arm64", "i686": "ia32", "armv7l": "arm", "ppc64le": "ppc64"}
_SYSTEM_WORDS = "aix|android|darwin|freebsd|linux|linuxmusl|netbsd|openbsd|openharmony|sunos|win32|windows"
_CPU_WORDS = "x64|64|32|ia32|arm|arm64|loong64|mips64el|ppc64|ppc64le|riscv64|s390x|universal"
# How packages with binaries are named, such as `@rollup/rollup-linux-x64-musl`.
_PLATFORM_IN_NAME = re.compile(rf"[/-]({_SYSTEM_WORDS})-({_CPU_WORDS})(?:-(\w+))?\Z")


@dataclass(frozen=True)
class Platform:
    """A kind of Linux, in npm's words."""

    cpu: str
    libc: str

    @classmethod
    def of_sandbox(cls, sandbox_platform: str) -> "Platform":
        machine = sandbox_platform.partition("-")[2]
        return cls(_CPUS.get(machine, machine), "glibc" if platform.libc_ver()[0] == "glibc" else "musl")

    def suits(self, manifest: Table) -> bool:
        """Return whether the fields `os`, `cpu` and `libc` of a manifest, or of a lock's entry, allow this platform."""
        own = {"os": "linux", "cpu": self.cpu, "libc": self.libc}
        return all(_allows(strings(manifest.get(field)), value) for field, value in own.items())

    def may_suit(self, name: str) -> bool:
        """Return False for a name that gives another platform. Some locks say no more, and a binary is large."""
        found = _PLATFORM_IN_NAME.search(name)
        if not found:
            return True
        system, cpu, libc = found.groups()
        is_other_libc = "musl" in f"{system}{libc}" and self.libc != "musl"
        is_own_cpu = cpu in (self.cpu, self.cpu.removeprefix("x"), f"{self.cpu}le")
        return system.startswith("linux") and is_own_cpu and not is_other_libc


def _allows(listed: list[str], value: str) -> bool:
    allowed = [entry for entry in listed if not entry.startswith("!")]
    return f"!{value}" not in listed and (not allowed or value in allowed or "any" in allowed)
