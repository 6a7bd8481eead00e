"""The most that one run may use. These are the verifier's own; no exhibit can raise them."""

import os
from dataclasses import dataclass, fields

from exhibit_format.errors import UsageError
from exhibit_format.limits import MIB

MAX_OUTPUT_BYTES = 256 * MIB
MAX_EVENT_BYTES = 16 * MIB

_HINTS = {
    "time": "EXF_MAX_SECONDS raises the ceiling on time",
    "memory": "EXF_MAX_MEMORY_MB raises the ceiling on memory",
    "disk": "EXF_MAX_DISK_MB raises the ceiling on disk, which is also the largest size of one file",
    "processes": "EXF_MAX_PROCESSES raises the ceiling on processes and threads",
    "open files": "`ulimit -n` raises the ceiling on open files; under Docker, the engine's `default-ulimits` does",
    "output": (
        f"the ceiling on output is fixed at {MAX_OUTPUT_BYTES // MIB} MiB of text and {MAX_EVENT_BYTES // MIB} MiB "
        "of test results; print less, or run fewer tests"
    ),
}


def ceiling_hint(ceiling: str) -> str:
    """Return what to do about a run that was stopped at this ceiling."""
    return _HINTS.get(ceiling, "the sandbox ended without naming a ceiling; check it with `exf doctor`")


@dataclass(frozen=True)
class Ceilings:
    """The most time, memory, disk and processes that one job may use."""

    seconds: int = 3600
    memory_mb: int = 4096
    disk_mb: int = 2048
    processes: int = 512

    @classmethod
    def from_environment(cls) -> "Ceilings":
        """Return the ceilings that the user has set. Each field has a variable, such as `EXF_MAX_MEMORY_MB`."""
        chosen = {}
        for field in fields(cls):
            variable = f"EXF_MAX_{field.name.upper()}"
            text = os.environ.get(variable, "").strip()
            if text:
                if not text.isdecimal() or int(text) == 0:
                    raise UsageError("bad-option", f"{variable} must be a whole number above 0, not {text!r}")
                chosen[field.name] = int(text)
        return cls(**chosen)
