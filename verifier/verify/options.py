"""What a verifier may choose about a replay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LOCAL = "local"  # in place of a version or a path: this machine's toolchain that is nearest to the packed one


@dataclass(frozen=True, kw_only=True)
class ReplayOptions:
    """The verifier's choices for one replay. The defaults repeat what the author did."""

    reruns: int | None = None  # runs on each side, in place of the claim's own number
    toolchain: str | None = None  # a version, a path or `local`: one on this machine, for an independent replay
    blob_folders: Sequence[Path] = ()  # where to look for the blobs that a thin exhibit leaves out
    fetch: bool = False  # download the dependencies that are nowhere else to be had
    hash_seeds: Sequence[int] = ()  # each adds a run a side, with that seed
    random_seeds: bool = False  # also add runs with seeds that the author cannot have known
    # `supply` sets these two.
    is_settled: bool = False
    lacks_runtime: bool = False  # `toolchain` was not the verifier's choice: the exhibit's own is nowhere to be had
