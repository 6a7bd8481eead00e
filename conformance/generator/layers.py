"""Valid layers and services, and the case of an exhibit that has some."""

from collections.abc import Sequence
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.records import Record

SERVICE: Record = {"name": "store", "start": ["store-server"], "port": 6379}
# `Draft.layers` fills in the tree reference.
LAYER: Record = {"name": "store", "role": "service", "mount": "/opt/store", "origin": {"recipe": "programs"}}


def layered(
    name: str,
    rules: str,
    answer: str,
    *,
    layers: Sequence[Record] = (LAYER,),
    services: Sequence[Record] = (SERVICE,),
    requires: Sequence[str] = ("layers", "services"),
    **draft: Any,
) -> Case:
    """Return the case of an exhibit that has these layers and services."""
    predicate = {"environment.services": list(services), "requires": list(requires)}
    return case(name, rules, answer, layers=layers, predicate=predicate, **draft)
