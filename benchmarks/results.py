"""What a row finds, and the tables that show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from benchmarks.measuring import Cost

MEMORY_TARGET_MB = 150
GROWTH = 10


@dataclass(frozen=True)
class Race:
    """exf beside its peers. The target is a ratio to the fastest of them, on the named clock."""

    work: str
    exf: Cost
    peers: dict[str, Cost]
    clock: Literal["wall", "cpu"]
    target: float | None

    @property
    def ratio(self) -> float:
        return getattr(self.exf, self.clock) / min(getattr(cost, self.clock) for cost in self.peers.values())

    def cells(self) -> list[str]:
        peers = "<br>".join(f"{name}: {_times(cost)}" for name, cost in self.peers.items())
        figure = _against(self.ratio, self.target, " CPU" if self.clock == "cpu" else " wall")
        return [self.work, _times(self.exf), peers, figure, f"{self.target}x" if self.target else "", _memory(self.exf)]


@dataclass(frozen=True)
class Size:
    work: str
    exf_bytes: int
    peer: str
    peer_bytes: int
    target: float

    def cells(self) -> list[str]:
        sizes = [f"{self.exf_bytes / 1e6:.1f} MB", f"{self.peer}: {self.peer_bytes / 1e6:.1f} MB"]
        return [self.work, *sizes, _against(self.exf_bytes / self.peer_bytes, self.target), f"{self.target}x", ""]


@dataclass(frozen=True)
class Growth:
    work: str
    usual: Cost
    tenfold: Cost

    def cells(self) -> list[str]:
        growths = [_against(after / before, GROWTH) for before, after in zip(self.usual, self.tenfold, strict=True)]
        memory = f"{_memory(self.usual)}, then {_memory(self.tenfold)}"
        return [self.work, _times(self.usual), _times(self.tenfold), *growths, memory]


@dataclass(frozen=True)
class Floor:
    """The parts of a row's work that cannot be left out, which add up, beside that row's peer and target."""

    work: str
    parts: dict[str, float]
    peer: str
    peer_amount: float
    unit: Literal["s", "MB"]
    target: float

    def cells(self) -> list[str]:
        parts = "<br>".join(f"{name}: {amount:.2f} {self.unit}" for name, amount in self.parts.items())
        ratio = sum(self.parts.values()) / self.peer_amount
        return [
            self.work,
            parts,
            f"{self.peer}: {self.peer_amount:.2f} {self.unit}",
            f"{ratio:.2f}x",
            f"{self.target}x",
        ]


Result = Race | Size | Growth | Floor


def tables(results: Sequence[Result]) -> str:
    beside_peers = _table(
        ["Work", "exf, wall / CPU", "Peers, wall / CPU", "Ratio", "Target", "exf's peak memory"],
        [each.cells() for each in results if isinstance(each, Race | Size)],
    )
    growth = _table(
        ["Work", "Wall / CPU", "At ten times", "Wall grows", "CPU grows", "Memory grows", "exf's peak memory"],
        [each.cells() for each in results if isinstance(each, Growth)],
    )
    floors = _table(
        ["Floor of", "Work that cannot be left out", "Peer", "Ratio", "Target"],
        [each.cells() for each in results if isinstance(each, Floor)],
    )
    return "\n".join(filter(None, (beside_peers, growth, floors)))


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _times(cost: Cost) -> str:
    return f"{cost.wall:.2f} / {cost.cpu:.2f} s"


def _against(ratio: float, target: float | None, unit: str = "") -> str:
    return _marked(f"{ratio:.2f}x{unit}", met=target is None or round(ratio, 2) <= target)


def _memory(cost: Cost) -> str:
    return _marked(f"{cost.peak_mb:.0f} MB", met=cost.peak_mb <= MEMORY_TARGET_MB)


def _marked(figure: str, *, met: bool) -> str:
    return figure if met else f"**{figure}, missed**"
