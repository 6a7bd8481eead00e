"""Have the kernel start another processor's programs with qemu-user, within one sandbox only.

Since Linux 6.7, a user namespace can have a binfmt_misc of its own. `bwrap` is started in such a namespace, so the
machine's own table is neither used nor changed. The sandbox sees neither the table nor the emulator's file.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from verifier.sandbox.emulation import Processor, no_emulator, processor_of
from verifier.sandbox.host import host_platform

_INSTALL = "install it, for example with `sudo apt install qemu-user-static` or `sudo dnf install qemu-user-static`"

# Its arguments are the emulator, the line that registers it, and the command to start.
# /sys is only a folder that every machine has and bwrap does not need. What is registered is a private copy of the
# emulator, since a job can reach that file through /proc/self/exe.
_PREPARE = """\
mount -n -t tmpfs tmpfs /sys
cp "$1" /sys/qemu
mkdir /sys/binfmt_misc
mount -n -t binfmt_misc binfmt_misc /sys/binfmt_misc
printf %s "$2" > /sys/binfmt_misc/register
shift 2
exec env -i "$@"
"""

# The first 20 bytes of a 64-bit, little-endian ELF file, up to its machine. The mask lets any ABI byte pass, and both
# kinds of executable.
_ELF_START = bytes.fromhex("7f454c46 020101 00 0000000000000000 0200")
_ELF_MASK = bytes.fromhex("ffffffff ffffff 00 ffffffffffffffff feff ffff")


@dataclass(frozen=True)
class Qemu:
    """A statically linked qemu-user of this machine's, and the processor that it emulates."""

    path: Path
    processor: Processor

    def launcher(self, reachable_path: Path) -> list[str]:
        """Return the words to put before a command. `reachable_path` is `path` as the command's account finds it."""
        namespaces = ["unshare", "--user", "--map-root-user", "--mount"]
        script = ["sh", "-e", "-c", _PREPARE, "sh", str(reachable_path), self._registration()]
        return ["/usr/bin/env", f"PATH={os.defpath}", *namespaces, *script]

    def _registration(self) -> str:
        """Return the line for binfmt_misc. The flag P keeps argv[0], and with F the kernel holds the emulator open."""
        magic = _ELF_START + self.processor.elf_machine.to_bytes(2, "little")
        return f":qemu:M::{_escaped(magic)}:{_escaped(_ELF_MASK)}:/sys/qemu:PF"


def find_qemu(platform: str) -> Qemu:
    """Return this machine's emulator for a platform, or raise CannotRun."""
    processor = processor_of(platform, host_platform())
    plain_name = f"qemu-{processor.qemu_name}"
    for name in (f"{plain_name}-static", plain_name):
        found = shutil.which(name)
        if found and _is_static(found):
            return Qemu(Path(found).resolve(), processor)
    raise no_emulator(platform, f"there is no statically linked {plain_name}", _INSTALL)


def _is_static(program: str) -> bool:
    """Return whether a program needs no loader. In the sandbox it would get the exhibit's, or none."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with open(program, "rb") as file:
            return not list(ELFFile(file).iter_segments("PT_INTERP"))
    except (OSError, ELFError):
        return False


def _escaped(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)
