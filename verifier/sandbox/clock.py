"""Run jobs at another date, with this machine's libfaketime. Monotonic clocks, sleeps and time limits stay real."""

import io
import sysconfig
import time
from dataclasses import dataclass, replace
from pathlib import Path

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import read_tree, write_tree
from verifier.sandbox.base import Sandbox, SandboxInstance, System
from verifier.sandbox.job import Command, ExtraFile, Job, Pipes, run_job

_LIBRARY = "faketime/libfaketimeMT.so.1"  # the build that is safe with threads
_LIBRARY_FOLDERS = ("/usr/local/lib", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib64", "/usr/lib")
_SECONDS_TO_CHECK = 20
_PRINT_TIME = "import time; time.sleep(0.001); print(int(time.time()))"
_SYMBOL_INFO_OFFSETS = {32: 12, 64: 4}  # where a symbol has its binding and type, by the file's class
_LOCAL_FUNCTION = 0x02


@dataclass(frozen=True)
class ShiftedClock:
    """A wall clock that shows `start`, in seconds since the epoch, as each job begins. None means the present."""

    library: bytes
    start: float | None

    def apply(self, job: Job) -> Job:
        """Return the same job under this clock."""

        def command(instance: SandboxInstance) -> Command:
            original = job.command(instance)
            path = f"{instance.places.tools}/libfaketime.so"
            offset = 0 if self.start is None else round(self.start - time.time())
            variables = {
                "LD_PRELOAD": f"{path} {original.env.get('LD_PRELOAD', '')}".strip(),
                "FAKETIME": f"{offset:+d}",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            }
            files = [*original.files, ExtraFile(path, self.library)]
            return replace(original, env={**original.env, **variables}, files=files)

        return replace(job, command=command)

    def works(self, sandbox: Sandbox, system: System) -> bool:
        """Return whether a program of this runtime starts under the clock, and reads the date that it should.

        The library may need a newer glibc than the runtime has, and a loader only warns of one that it cannot use.
        """

        def command(instance: SandboxInstance) -> Command:
            python = instance.program_argv(system.supervisor_python)
            return Command([*python, "-I", "-S", "-c", _PRINT_TIME], instance.variables)

        objects = ObjectStore()
        no_files = read_tree(objects, write_tree(objects, {}))
        printed = bytearray()
        streams = Pipes(b"", stdout=printed.extend, stderr=lambda _: None)
        began = time.time()
        run_job(sandbox, self.apply(Job(system, [no_files], command, seconds=_SECONDS_TO_CHECK, streams=streams)))
        seconds_taken = time.time() - began
        shown = printed.strip()
        start = began if self.start is None else self.start
        # The offset and the printed time are both whole seconds.
        return shown.isdigit() and len(shown) < 20 and start - 2 <= int(shown) <= start + seconds_taken + 2


def read_libfaketime() -> bytes | None:
    """Return this machine's libfaketime, ready for a sandbox, or None if it has none."""
    for folder in _LIBRARY_FOLDERS:
        path = Path(folder, _LIBRARY)
        if path.is_file():
            # Up to 0.9.10, its clock_nanosleep fails with EINVAL when the monotonic clock is real (its issue 426).
            return _without_export(path.read_bytes(), "clock_nanosleep")
    return None


def _without_export(library: bytes, function: str) -> bytes:
    """Return a shared library with one function made local, so that programs get the C library's instead."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    elf = ELFFile(io.BytesIO(library))
    changed = bytearray(library)
    for table in elf.iter_sections("SHT_DYNSYM"):
        assert isinstance(table, SymbolTableSection)
        for number, symbol in enumerate(table.iter_symbols()):
            if symbol.name == function:
                entry = table["sh_offset"] + number * table["sh_entsize"]
                changed[entry + _SYMBOL_INFO_OFFSETS[elf.elfclass]] = _LOCAL_FUNCTION
    return bytes(changed)
