"""§24.1, as far as level 1 reads it: the fields of the kinds of run for JavaScript."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.layered import in_layers

LEVEL = 1


def cases() -> Iterator[Case]:
    every_field = {"run.node_args": ["--expose-gc"], "run.compiled": {"source": "", "output": "dist"}}
    for kind in ("node-test", "vitest", "jest", "mocha"):
        yield in_layers(kind, "JS1", "ok", ecosystem="node", run=kind, predicate=every_field)
    faults: dict[str, dict[str, Any]] = {
        "node-args-as-text": {"run.node_args": "--expose-gc"},
        "compiled-without-output": {"run.compiled": {"source": "src"}},
        "node-test-with-a-configuration": {"run.config": "calc.py"},
    }
    for name, fields in faults.items():
        yield in_layers(name, "JS1", "bad-statement", ecosystem="node", run="node-test", predicate=fields)
