"""§23.1: the fields of the environment kind `layers`, as far as level 1 reads them."""

from collections.abc import Iterator
from functools import partial

from conformance.generator.cases import Case
from conformance.generator.flip2 import flip2
from conformance.generator.layered import in_layers

LEVEL = 1

_rust = partial(in_layers, ecosystem="rust", run="cargo-test")


def cases() -> Iterator[Case]:
    every_field = {"environment.project": "calc", "environment.dependencies.built": True, "run.build": [["make"]]}
    yield _rust("every-field", "EN1 EN2", "ok", predicate=every_field)
    yield _rust("no-dependencies", "EN1", "ok", predicate={"environment.dependencies": None})
    yield _rust("ecosystem-not-a-string", "EN1", "bad-statement", predicate={"environment.ecosystem": 1})
    yield _rust("later-ecosystem", "EN1", "unsupported-kind", ecosystem="later")
    yield _rust("python-as-ecosystem", "EN1", "unsupported-kind", ecosystem="python", run="pytest/2")
    yield _rust("run-of-python", "EN2", "bad-statement", run="pytest/2")
    yield flip2("environment-of-python", "EN2", "bad-statement", predicate={"run.kind": "cargo-test"})
    yield _rust("negative-count", "S14", "bad-statement", predicate={"environment.dependencies.count": -1})
    yield _rust("empty-build-command", "S14", "bad-statement", predicate={"run.build": [[]]})
