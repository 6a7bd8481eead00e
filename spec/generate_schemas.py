"""Write spec/schemas from the models: python -m spec.generate_schemas"""

import json
from pathlib import Path
from typing import Any

import msgspec

from exhibit_format.envelope.dsse import PAYLOAD_TYPE, Envelope
from exhibit_format.envelope.in_toto import Statement
from exhibit_format.model.collection import COLLECTION_TYPE, IndexPredicate
from exhibit_format.model.environment import ToolRun
from exhibit_format.model.records import RunRecord, Trace
from exhibit_format.model.records2 import RunRecord2, Trace2
from exhibit_format.model.statement import EXHIBIT_TYPE, Predicate
from exhibit_format.rules.kinds import ENVIRONMENT_KINDS, RUN_KINDS
from exhibit_format.rules.registry import RULES
from exhibit_format.trust.attestations import WITNESS_TYPE, Testimony
from exhibit_format.trust.strength import STRENGTH_TYPE, Strength
from exhibit_format.trust.timestamps import TIMESTAMP_TYPE, TimestampPredicate

FOLDER = Path(__file__).with_name("schemas")

# Each model, its section, and the fields that the reader holds to one value after the model has read them.
_MODELS: dict[str, tuple[Any, str, dict[str, str]]] = {
    "envelope": (Envelope, "4.1", {"payloadType": PAYLOAD_TYPE}),
    "statement": (Statement[Predicate], "4.2", {"predicateType": EXHIBIT_TYPE}),
    "witness-statement": (Statement[Testimony], "8", {"predicateType": WITNESS_TYPE}),
    "collection-index": (Statement[IndexPredicate], "15.1", {"predicateType": COLLECTION_TYPE}),
    "strength-statement": (Statement[Strength], "17", {"predicateType": STRENGTH_TYPE}),
    "timestamp-statement": (Statement[TimestampPredicate], "28.1", {"predicateType": TIMESTAMP_TYPE}),
    "run-record": (RunRecord, "6.3", {}),
    "trace": (Trace, "6.3", {}),
    "run-record-2": (RunRecord2, "20.2", {}),
    "trace-2": (Trace2, "20.2", {}),
}


def schemas() -> dict[str, str]:
    """The text of each file, by name."""
    return {f"{name}.json": json.dumps(_schema(name), indent=2, sort_keys=True) + "\n" for name in _MODELS}


def _schema(name: str) -> dict[str, Any]:
    model, section, constants = _MODELS[name]
    generated = msgspec.json.schema(model)
    parts = generated["$defs"]
    root = parts.pop(generated["$ref"].rpartition("/")[2])
    if name == "statement":
        _add_known_kinds(parts)
    for part in parts.values():
        part.pop("description", None)  # docstrings speak of the Python classes, and the spec of the format
    root["properties"] |= {field: {"const": value} for field, value in constants.items()}
    return {
        **root,
        **({"$defs": parts} if parts else {}),
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:exhibit-format:schema:{name}:v1",
        "title": name,
        "description": f"Section {section} of the exhibit format, whose text is normative and asks for more.",
    }


def _add_known_kinds(parts: dict[str, Any]) -> None:
    """Let the predicate have the claim of any known rules, and a run and an environment of any known kind.

    No union of structs can say this, since two sets of rules can share a kind.
    """
    claims = [_add_struct(parts, rules.claim_type) for rules in RULES.values()]
    runs = [_add_struct(parts, kind.settings_type) for kind in RUN_KINDS.values()]
    environments = [_add_struct(parts, kind.environment_type) for kind in ENVIRONMENT_KINDS.values()]
    for field, choices in (("claim", claims), ("run", runs), ("environment", environments)):
        parts["Predicate"]["properties"][field] = {"oneOf": choices}
    del parts[ToolRun.__name__]  # only its subclasses are kinds of run
    for (_, name), rules in RULES.items():
        claim = parts[rules.claim_type.__name__]
        claim["properties"]["rules"] = {"const": name}
        claim["required"].append("rules")


def _add_struct(parts: dict[str, Any], struct: type) -> dict[str, str]:
    """Add the schema of a struct to `parts`, and return a reference to it."""
    generated = msgspec.json.schema(struct)
    parts.update(generated["$defs"])
    return {"$ref": generated["$ref"]}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for filename, text in schemas().items():
        (FOLDER / filename).write_text(text, encoding="utf-8")
