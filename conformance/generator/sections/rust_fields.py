"""§26.1: the fields of the run kind `cargo-test`."""

from collections.abc import Iterator
from functools import partial

from conformance.generator.cases import Case
from conformance.generator.layered import in_layers

LEVEL = 1

_rust = partial(in_layers, ecosystem="rust", run="cargo-test")


def cases() -> Iterator[Case]:
    yield _rust("features", "S14", "ok", predicate={"run.features": ["serde"], "run.args": ["--release"]})
    yield _rust("features-not-a-list", "S14", "bad-statement", predicate={"run.features": "serde"})
    yield _rust("configuration", "S14", "bad-statement", predicate={"run.config": "Cargo.toml"})
