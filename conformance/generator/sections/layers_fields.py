"""§22.1: the fields of layers and services, as far as level 1 reads them."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.layers import LAYER, SERVICE, layered

LEVEL = 1

_OTHER_LAYER = LAYER | {"name": "other", "mount": "/opt/other"}
_OTHER_SERVICE = SERVICE | {"name": "other", "port": 65_535}


def cases() -> Iterator[Case]:
    yield from _valid()
    yield from _malformed()
    yield layered("layer-not-required", "Z2", "bad-statement", requires=["services"])
    yield layered("service-not-required", "Z2", "bad-statement", requires=["layers"])


def _valid() -> Iterator[Case]:
    origin = {"recipe": "later", "programs": ["g++"], "version": "1.2"}
    layer = _OTHER_LAYER | {"role": "later", "mount": "/opt/python3", "origin": origin}
    commands = {"init": [["a", ""]], "ready": ["b"], "prepare": [["c"]], "env": {"A": ""}, "start_seconds": 600}
    yield layered(
        "every-field", "S10 Z1 Z2", "ok", layers=[LAYER, layer], services=[SERVICE, _OTHER_SERVICE | commands]
    )
    yield layered("only-a-layer", "Z2", "ok", services=[], requires=["layers"])
    yield layered("only-a-service", "Z2", "ok", layers=[], requires=["services"])


def _malformed() -> Iterator[Case]:
    second_layers: dict[str, tuple[str, dict[str, Any]]] = {
        "layer-named-twice": ("Z1", {"name": LAYER["name"]}),
        "mounted-twice": ("Z1", {"mount": LAYER["mount"]}),
        "mounted-on-python": ("S14", {"mount": "/opt/python"}),
        "mounted-elsewhere": ("S14", {"mount": "/work"}),
        "mounted-above": ("S14", {"mount": "/opt/.."}),
        "no-recipe": ("S14", {"origin": {}}),
    }
    for name, (rule, fields) in second_layers.items():
        yield layered(name, rule, "bad-statement", layers=[LAYER, _OTHER_LAYER | fields])
    second_services: dict[str, tuple[str, dict[str, Any]]] = {
        "service-named-twice": ("Z1", {"name": SERVICE["name"]}),
        "port-used-twice": ("Z1", {"port": SERVICE["port"]}),
        "service-named-by-a-path": ("S14", {"name": "../x"}),
        "empty-command": ("S14", {"start": []}),
        "privileged-port": ("S14", {"port": 1023}),
        "start-too-long": ("S14", {"start_seconds": 601}),
    }
    for name, (rule, fields) in second_services.items():
        yield layered(name, rule, "bad-statement", services=[SERVICE, _OTHER_SERVICE | fields])
