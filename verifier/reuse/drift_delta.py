"""The difference between two graphs as a file, from which the new one is rebuilt exactly out of the old."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from exhibit_format.errors import Rejected, UsageError
from verifier.ecosystems.drift import Key, Node, Nodes

MAX_DEPTH = 100
_MAX_DELTA_BYTES = 256 << 20

Side = Literal["buggy", "fixed"]


class Delta(Struct, frozen=True, kw_only=True):
    """What turns one graph into another.

    `old` and `new` are the digests of the two. `drop` has the nodes that are gone, and `put` those that are new or
    differ.
    """

    format: Literal["exf-drift-delta/1"]
    exhibit: str
    side: Side
    depth: Annotated[int, Meta(ge=0, le=MAX_DEPTH)]
    old: str
    new: str
    drop: tuple[Key, ...]
    put: tuple[Node, ...]


def digest_of(nodes: Nodes) -> str:
    """Return the digest of a graph."""
    return hashlib.sha256(msgspec.json.encode([nodes[key] for key in sorted(nodes)], order="sorted")).hexdigest()


def make_delta(old: Nodes, new: Nodes, *, exhibit: str, side: Side, depth: int) -> Delta:
    """Return the delta from one graph to another."""
    return Delta(
        format="exf-drift-delta/1",
        exhibit=exhibit,
        side=side,
        depth=depth,
        old=digest_of(old),
        new=digest_of(new),
        drop=tuple(sorted(old.keys() - new.keys())),
        put=tuple(new[key] for key in sorted(new) if old.get(key) != new[key]),
    )


def apply_delta(old: Nodes, delta: Delta) -> dict[Key, Node]:
    """Return the new graph. Raise Rejected unless both graphs have the digests that the delta names."""
    if digest_of(old) != delta.old:
        hint = "use the versions of exf and Python that saved it, or save it again"
        raise Rejected("delta-mismatch", "the delta starts from another graph than this exhibit gives", hint)
    dropped = set(delta.drop)
    new = {key: node for key, node in old.items() if key not in dropped} | {node.key: node for node in delta.put}
    if digest_of(new) != delta.new:
        raise Rejected("delta-mismatch", "the rebuilt graph does not have the digest that the delta names")
    return new


def read_delta(path: Path) -> Delta:
    """Read a delta that `--save-delta` wrote."""
    with path.open("rb") as file:
        data = file.read(_MAX_DELTA_BYTES)
    try:
        return msgspec.json.decode(data, type=Delta)
    except (ValueError, RecursionError) as error:
        raise UsageError("bad-delta", f"{path} is not a delta: {error}", "--save-delta writes one") from None
