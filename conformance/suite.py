"""The stored vectors, and what counts as the right answer to one. Standard library only."""

import functools
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

VECTORS = Path(__file__).parent / "vectors"
INDEX = VECTORS / "index.jsonl"

EXIT_CODES = {"ok": 0, "not-proven": 1, "usage": 2, "rejected": 3, "untrusted": 4, "cannot-run": 5}


@dataclass(frozen=True)
class Vector:
    name: str
    level: int
    rules: list[str]
    expect: dict[str, Any]
    trust: str
    revoked: str
    clock: str
    policy: dict[str, Any]

    @property
    def archive(self) -> Path:
        return VECTORS / f"{self.name.partition('/')[0]}.tar.gz"

    @property
    def needs_timestamps(self) -> bool:
        """Whether it is only for a verifier that supports timestamps, which are optional."""
        return "tsa_roots" in self.policy

    def exhibit(self) -> bytes:
        return _cached(self.archive)[f"{self.name}.exf"]

    def unpack(self, level: int, scratch: Path) -> list[str]:
        """Write this vector's files below `scratch`, and return the protocol's arguments."""
        folder = scratch.resolve() / self.name
        folder.mkdir(parents=True, exist_ok=True)
        files = {"exhibit.exf": self.exhibit(), "trust": self.trust.encode(), "revoked": self.revoked.encode()}
        for name, data in files.items():
            (folder / name).write_bytes(data)
        return [str(level), *(str(folder / name) for name in files), self.clock, json.dumps(self.policy)]

    def fault_in(self, answer: dict[str, Any], level: int) -> str | None:
        """What is wrong with an answer, if anything."""
        wanted = {field: value for field, value in self.expect.items() if level > 1 or field != "verdict"}
        given = {field: answer[field] for field in wanted if field in answer}
        return None if given == wanted else f"expected {json.dumps(wanted)}, got {json.dumps(given)}"


def read_archive(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        return {member.name: file.read() for member in archive if (file := archive.extractfile(member))}


_cached = functools.cache(read_archive)


def load_vectors(*, timestamps: bool = True) -> list[Vector]:
    """Every vector, or without `timestamps` those for a verifier that does not support them."""
    vectors = [Vector(**json.loads(line)) for line in INDEX.read_bytes().splitlines()]
    return [vector for vector in vectors if timestamps or not vector.needs_timestamps]
