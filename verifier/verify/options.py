"""What a verifier may choose about a replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    """`python` asks for an independent replay."""

    reruns: int | None = None
    python: str | None = None
    blob_folders: Sequence[Path] = ()
