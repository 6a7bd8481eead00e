"""§25.1: the fields of the run kind `go-test`."""

from collections.abc import Iterator
from functools import partial

from conformance.generator.cases import Case
from conformance.generator.layered import in_layers

LEVEL = 1

_go = partial(in_layers, ecosystem="go", run="go-test")


def cases() -> Iterator[Case]:
    yield _go("cgo-and-flags", "GO1", "ok", predicate={"run.cgo": True, "run.args": ["-race"], "run.build": []})
    yield _go("cgo-not-a-boolean", "GO1", "bad-statement", predicate={"run.cgo": 1})
    yield _go("configuration", "GO1", "bad-statement", predicate={"run.config": "go.mod"})
    yield _go("build-command", "GO1", "bad-statement", predicate={"run.build": [["go", "generate"]]})
