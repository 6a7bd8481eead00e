"""The most that one run may use. These are the verifier's own; no exhibit can raise them."""

import os
from dataclasses import dataclass, fields

from exhibit_format.errors import UsageError


@dataclass(frozen=True)
class Ceilings:
    seconds: int = 3600
    memory_mb: int = 4096
    disk_mb: int = 2048
    processes: int = 512

    @classmethod
    def from_environment(cls) -> "Ceilings":
        """Each field has a variable, such as `EXF_MAX_MEMORY_MB`."""
        chosen = {}
        for field in fields(cls):
            variable = f"EXF_MAX_{field.name.upper()}"
            if text := os.environ.get(variable, "").strip():
                if not text.isdecimal() or int(text) == 0:
                    raise UsageError("bad-option", f"{variable} must be a whole number above 0, not {text!r}")
                chosen[field.name] = int(text)
        return cls(**chosen)
