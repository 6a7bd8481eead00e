"""§22.1: the blobs of layers."""

from collections.abc import Iterator

from conformance.generator.cases import Case
from conformance.generator.layers import LAYER, layered

LEVEL = 2


def cases() -> Iterator[Case]:
    yield layered("carried", "Z3", "ok")
    yield layered("left-out", "Z3 S9", "ok", left_out=["layer"])
    yield layered("not-listed", "Z3", "bad-statement", layers=[LAYER | {"pack": "0" * 64}])
