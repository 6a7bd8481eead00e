"""The statement of an exhibit (spec §4.2).

It is read in two steps. The header says who signed which blobs, and never changes. The rest is read once trust
is settled (see `rules.decoding`), and may be of a kind that only a later version knows.
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.envelope.in_toto import Statement, Subject
from exhibit_format.errors import Rejected
from exhibit_format.git.source import Source, State
from exhibit_format.model.blobs import Blob
from exhibit_format.model.environment import Environment, RunSettings, TreeRef, has_crates
from exhibit_format.model.fields import Count, Sha256, Timestamp, moment
from exhibit_format.model.flip import FlipClaim
from exhibit_format.model.host import Host
from exhibit_format.model.layers import layers_of, services_of
from exhibit_format.model.mission import MissionClaim
from exhibit_format.model.provenance import Provenance

EXHIBIT_TYPE = "urn:exhibit-format:exhibit:v1"

Claim = FlipClaim | MissionClaim


class Predicate(Struct, frozen=True, kw_only=True):
    """All that an exhibit's author signs. `salt` makes each `Host.machine` digest mean something only within it."""

    author: str
    created: Timestamp
    producer: str
    requires: tuple[str, ...] = ()
    blobs: tuple[Blob, ...]
    source: Source
    claim: Claim
    run: RunSettings
    environment: Environment
    evidence: TreeRef
    host: Host
    salt: Sha256 | None = None
    cites: tuple[Sha256, ...] = ()
    provenance: Provenance | UnsetType | None = UNSET  # so that an exhibit without one does not mention it

    def __post_init__(self) -> None:
        moment(self.created)

    @property
    def is_review(self) -> bool:
        """Whether the author says that the buggy state is a branch, and the fixed state its base."""
        return bool(self.provenance and self.provenance.review_base)


# Each feature that this version knows, with the function that says whether a predicate uses it. Readers ignore fields
# that they do not know, so a new field that must not be ignored is a feature. The writer lists those in use in
# `requires`, and a reader stops at one that is not in its table.
FEATURES: dict[str, Callable[[Predicate], bool]] = {
    "crates": lambda predicate: has_crates(predicate.environment),
    "layers": lambda predicate: bool(layers_of(predicate.environment)),
    "services": lambda predicate: bool(services_of(predicate.environment)),
    "withheld-files": lambda predicate: bool(predicate.source.withheld),
}


class Pin(Struct, frozen=True):
    """What every version can read of a blob's entry, whatever its format."""

    sha256: Sha256
    size: Count
    expanded_size: Count


class Header(Struct, frozen=True):
    """The fields of a predicate that every version can read."""

    author: str
    blobs: tuple[Pin, ...]
    requires: tuple[str, ...] = ()


def required_features(predicate: Predicate) -> tuple[str, ...]:
    """Return the names of the features that a predicate uses, in order."""
    return tuple(sorted(name for name, is_used in FEATURES.items() if is_used(predicate)))


def subjects(states: Mapping[str, State]) -> tuple[Subject, ...]:
    """Return the in-toto subjects of an exhibit: one for each state, in the order of their names."""
    found = []
    for name, state in sorted(states.items()):
        digest = {"gitTree": state.tree}
        if state.commit:
            digest["gitCommit"] = state.commit
        found.append(Subject(name, digest))
    return tuple(found)


def read_header(statement: Statement[dict[str, Any]]) -> Header:
    """Return the statement's header, if its blobs are in order and within the limits."""
    header = strict_json.convert(statement.predicate, Header, "bad-statement", "the statement")
    limits.enforce(len(header.blobs), limits.MAX_BLOBS, "the number of blobs")
    limits.enforce(sum(pin.expanded_size for pin in header.blobs), limits.MAX_EXPANDED_BYTES, "the size of all blobs")
    digests = [pin.sha256 for pin in header.blobs]
    if digests != sorted(set(digests)):
        raise Rejected("bad-statement", "the statement lists a blob twice or out of order")
    return header
