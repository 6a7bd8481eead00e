"""Decoding an exhibit's predicate with the structs that its kinds and its rules call for (spec §9, step 8)."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, cast, get_args

import msgspec

from exhibit_format.envelope import strict_json
from exhibit_format.envelope.in_toto import UPGRADE, Statement
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.model.blobs import BlobFormat
from exhibit_format.model.statement import FEATURES, Header, Predicate, required_features, subjects
from exhibit_format.rules.kinds import ENVIRONMENT_KINDS, RUN_KINDS
from exhibit_format.rules.registry import claim_kinds, rules_named
from exhibit_format.rules.run_kinds import PYTHON


def read_predicate(statement: Statement[dict[str, Any]], header: Header) -> Predicate:
    """Return the statement's predicate. Raise `CannotRun` if only a later version can read it, else `Rejected`."""
    # What a later version wrote is not damaged, so unknown names are looked for before any struct is applied.
    _check_features(header)
    predicate_type = _choose_predicate_type(statement.predicate)
    for blob in statement.predicate["blobs"]:
        _known_name(blob, "blob", "format", get_args(BlobFormat))

    predicate = strict_json.convert(statement.predicate, predicate_type, "bad-statement", "the statement")
    # Tools that know only in-toto read the subjects, so those must name the same code.
    if statement.subject != subjects(predicate.source.states):
        raise Rejected("subject-mismatch", "the statement's subjects are not its states")
    unlisted = set(required_features(predicate)) - set(header.requires)
    if unlisted:
        raise Rejected("bad-statement", f"the statement uses the feature {min(unlisted)}, but does not require it")
    return predicate


def _check_features(header: Header) -> None:
    unknown = set(header.requires) - FEATURES.keys()
    if unknown:
        raise CannotRun("unsupported-feature", f"the exhibit requires the feature {min(unknown)[:80]!r}", UPGRADE)


def _choose_predicate_type(fields: Mapping[str, Any]) -> type[Predicate]:
    """Return the struct for a predicate with these kinds and rules."""
    claim_kind = _known_name(fields.get("claim"), "claim", "kind", claim_kinds())
    run_kind = _known_name(fields.get("run"), "run", "kind", RUN_KINDS)
    environment_kind = _known_name(fields.get("environment"), "environment", "kind", ENVIRONMENT_KINDS)
    rules = rules_named(claim_kind, _name_in(fields["claim"], "claim", "rules"))
    if rules.record_version != RUN_KINDS[run_kind].record_version:
        raise Rejected("bad-statement", f"the claim's rules do not judge runs of the kind {run_kind}")
    _check_ecosystem(fields["environment"], run_kind)
    claim_type: type = rules.claim_type
    environment_type: type = ENVIRONMENT_KINDS[environment_kind].environment_type
    return _predicate_type(claim_type, RUN_KINDS[run_kind].settings_type, environment_type)


def _check_ecosystem(environment: Mapping[str, Any], run_kind: str) -> None:
    """Raise unless this kind of run can take place in the environment."""
    if environment["kind"] == "none":
        return
    ecosystem = PYTHON
    if environment["kind"] == "layers":
        known = {kind.ecosystem for kind in RUN_KINDS.values()} - {PYTHON}
        ecosystem = _known_name(environment, "environment", "ecosystem", known)
    if RUN_KINDS[run_kind].ecosystem != ecosystem:
        raise Rejected("bad-statement", f"a run of the kind {run_kind} cannot use an environment for {ecosystem}")


@cache
def _predicate_type(claim_type: type, run_type: type, environment_type: type) -> type[Predicate]:
    """Return a subclass of `Predicate` in which each of the three parts has exactly one type.

    A union would not do: msgspec tells its members apart by `kind` alone, and two rules can share a kind.
    """
    parts = [("claim", claim_type), ("run", run_type), ("environment", environment_type)]
    return cast(type[Predicate], msgspec.defstruct("Predicate", parts, bases=(Predicate,), kw_only=True))


def _known_name(part: object, part_name: str, field: str, known: Collection[str]) -> str:
    """Return the text in a field of a part of the predicate. Raise `CannotRun` if it is not among the known."""
    name = _name_in(part, part_name, field)
    if name not in known:
        raise CannotRun("unsupported-kind", f"this exf does not know the {part_name} {field} {name[:80]!r}", UPGRADE)
    return name


def _name_in(part: object, part_name: str, field: str) -> str:
    """Return the text in a field of a part of the predicate. Raise `Rejected` if there is none."""
    name = part.get(field) if isinstance(part, dict) else None
    if not isinstance(name, str):
        raise Rejected("bad-statement", f"the statement has no {part_name}.{field}")
    return name
