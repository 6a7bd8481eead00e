"""What a replay found."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from verifier.trial.basis import Basis
from verifier.trial.concerns import Concern

ReplayKind = Literal["sealed", "independent"]


@dataclass(frozen=True)
class Divergence:
    """How a replay differed from what was signed. `log` is the saved log of a run that shows it."""

    reason: str
    detail: str
    log: Path | None
    hash_seed: int | None = None  # set if only the runs with this further seed differed
    date_note: str | None = None  # what came of trying the date of packing


class Toolchain(NamedTuple):
    """The toolchain that ran, by its name for people."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class Replay:
    """The result of a replay. `sandbox` and `toolchain` are None for a mission that has nothing to run."""

    kind: ReplayKind
    sandbox: str | None
    toolchain: Toolchain | None
    reruns: int
    verdict: str
    detail: str  # the judge's words on these runs
    divergence: Divergence | None
    hash_seeds: tuple[int, ...] = ()  # of the further runs that were made
    clock: Literal["now", "packed"] = "now"
    difference_today: str | None = None  # with the clock `packed`, how the replay diverges at the present date
    emulated: str | None = None  # the platform of the runs, if it was emulated
    basis: Basis | None = None  # of these runs, if they reproduced a flip
    concerns: Sequence[Concern] = ()  # of the exhibit and of these runs, if they reproduced it
    toolchain_remark: str | None = None  # set if the verifier's toolchain had to stand in for the exhibit's

    @property
    def python(self) -> str | None:
        """The toolchain's version if it is Python, for the field of that name in attestations and JSON output."""
        return self.toolchain.version if self.toolchain and self.toolchain.name == "Python" else None

    @property
    def outcome(self) -> Literal["reproduced", "diverged"]:
        return "diverged" if self.divergence else "reproduced"
