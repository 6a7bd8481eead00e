"""§23.1: the blobs and paths that an environment of the kind `layers` names."""

from collections.abc import Iterator
from functools import partial

from conformance.generator.cases import Case
from conformance.generator.layered import in_layers

LEVEL = 2

_rust = partial(in_layers, ecosystem="rust", run="cargo-test")


def cases() -> Iterator[Case]:
    yield _rust("carried", "EN3", "ok")
    yield _rust("left-out", "EN3 S9", "ok", left_out=["runtime", "dependencies"])
    for part in ("runtime", "dependencies"):
        yield _rust(f"{part}-not-listed", "EN3", "bad-statement", predicate={f"environment.{part}.pack": "0" * 64})
    yield _rust("project-outside", "EN3", "unsafe-path", predicate={"environment.project": "../calc"})
    yield _rust("python-outside", "EN3", "unsafe-path", predicate={"environment.runtime.python": "../python"})
