"""The statement of an exhibit (spec §4.2).

It is read in two steps. The header says who signed which blobs, and never changes. The rest is read once trust
is settled, and may be of a kind that only a later version knows.
"""

from collections.abc import Collection, Mapping
from typing import Any, get_args

from msgspec import UNSET, Struct, UnsetType

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.envelope.in_toto import UPGRADE, Statement, Subject
from exhibit_format.errors import CannotRun, Rejected
from exhibit_format.git.source import Source, State
from exhibit_format.model.blobs import Blob, BlobFormat
from exhibit_format.model.environment import NoEnvironment, PytestRun, PythonEnvironment, TreeRef
from exhibit_format.model.fields import Count, Sha256, Timestamp, moment
from exhibit_format.model.host import Host
from exhibit_format.model.provenance import Provenance
from exhibit_format.rules import RULES, Claim

EXHIBIT_TYPE = "urn:exhibit-format:exhibit:v1"
FEATURES: frozenset[str] = frozenset()

_KINDS = {"claim": set(RULES), "run": {"pytest"}, "environment": {"cpython", "none"}}


class Predicate(Struct, frozen=True, kw_only=True):
    """`salt` makes each `Host.machine` digest mean something only within this exhibit."""

    author: str
    created: Timestamp
    producer: str
    requires: tuple[str, ...] = ()
    blobs: tuple[Blob, ...]
    source: Source
    claim: Claim
    run: PytestRun
    environment: PythonEnvironment | NoEnvironment
    evidence: TreeRef
    host: Host
    salt: Sha256 | None = None
    cites: tuple[Sha256, ...] = ()
    provenance: Provenance | UnsetType | None = UNSET  # so that an exhibit without one does not mention it

    def __post_init__(self) -> None:
        moment(self.created)


class Pin(Struct, frozen=True):
    sha256: Sha256
    size: Count
    expanded_size: Count


class Header(Struct, frozen=True):
    author: str
    blobs: tuple[Pin, ...]
    requires: tuple[str, ...] = ()


def subjects(states: Mapping[str, State]) -> tuple[Subject, ...]:
    return tuple(
        Subject(name, {"gitTree": state.tree} | ({"gitCommit": state.commit} if state.commit else {}))
        for name, state in sorted(states.items())
    )


def read_header(statement: Statement[dict[str, Any]]) -> Header:
    header = strict_json.convert(statement.predicate, Header, "bad-statement", "the statement")
    limits.enforce(len(header.blobs), limits.MAX_BLOBS, "the number of blobs")
    limits.enforce(sum(pin.expanded_size for pin in header.blobs), limits.MAX_EXPANDED_BYTES, "the size of all blobs")
    digests = [pin.sha256 for pin in header.blobs]
    if digests != sorted(set(digests)):
        raise Rejected("bad-statement", "the statement lists a blob twice or out of order")
    return header


def read_predicate(statement: Statement[dict[str, Any]], header: Header) -> Predicate:
    _check_known(statement.predicate, header)
    predicate = strict_json.convert(statement.predicate, Predicate, "bad-statement", "the statement")
    # Tools that know only in-toto read the subjects, so those must not tell another story.
    if statement.subject != subjects(predicate.source.states):
        raise Rejected("subject-mismatch", "the statement's subjects are not its states")
    return predicate


def _check_known(predicate: Mapping[str, Any], header: Header) -> None:
    """What a later version wrote is not damaged, so this comes before the model is applied."""
    if unknown := sorted(set(header.requires) - FEATURES):
        raise CannotRun("unsupported-feature", f"the exhibit requires the feature {unknown[0][:80]!r}", UPGRADE)
    for part, known in _KINDS.items():
        _known(predicate.get(part), part, "kind", known)
    _known(predicate["claim"], "claim", "rules", RULES[predicate["claim"]["kind"]])
    for blob in predicate["blobs"]:
        _known(blob, "blob", "format", get_args(BlobFormat))


def _known(holder: object, part: str, name: str, known: Collection[str]) -> None:
    value = holder.get(name) if isinstance(holder, dict) else None
    if not isinstance(value, str):
        raise Rejected("bad-statement", f"the statement has no {part}.{name}")
    if value not in known:
        raise CannotRun("unsupported-kind", f"this exf does not know the {part} {name} {value[:80]!r}", UPGRADE)
