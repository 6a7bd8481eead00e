"""§19.11, as far as level 1 reads it: the fields of the run kind `unittest`."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.flip2 import flip2

LEVEL = 1

_KIND = {"run.kind": "unittest"}


def cases() -> Iterator[Case]:
    yield flip2("defaults", "S11 S14 H1", "ok", predicate=_KIND)
    every_field = {"run.script": "tests/runtests.py", "run.labels": "none", "run.label_root": "", "run.config": None}
    yield flip2("every-field", "S14", "ok", predicate=_KIND | every_field)
    yield case("under-flip-1", "H1", "bad-statement", predicate=_KIND)

    malformed: dict[str, dict[str, Any]] = {
        "script-is-a-list": {"run.script": ["manage.py"]},
        "unknown-labels": {"run.labels": "classes"},
        "label-root-is-a-number": {"run.label_root": 1},
        "with-a-configuration": {"run.config": "pytest.ini"},
    }
    for name, fields in malformed.items():
        yield flip2(name, "S14", "bad-statement", predicate=_KIND | fields)
