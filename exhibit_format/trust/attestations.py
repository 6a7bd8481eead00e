"""What a witness signs about an exhibit (spec §8)."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from exhibit_format.envelope import dsse, in_toto, strict_json
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.errors import Rejected
from exhibit_format.model.fields import Timestamp, moment
from exhibit_format.model.host import Host

WITNESS_TYPE = "urn:exhibit-format:witness:v1"

Check = Literal["integrity", "sealed", "independent"]


class Testimony(Struct, frozen=True, kw_only=True):
    """`verdict`, `reason` and `detail` are what the witness saw, which in a dissent is not what the author saw."""

    witness: str
    created: Timestamp
    producer: str
    checked: Check
    outcome: Literal["intact", "reproduced", "diverged"]
    host: Host
    python: str | None = None
    reruns: int | None = None
    verdict: str | None = None
    reason: str | None = None
    detail: str | None = None
    hash_seeds: tuple[int, ...] | UnsetType | None = UNSET  # of the runs beyond `reruns`
    clock: str | UnsetType | None = UNSET  # `now`, or `packed` if only the date of packing gave this outcome
    toolchain: str | UnsetType | None = UNSET  # the name and the version of the one that ran
    emulated: str | UnsetType | None = UNSET  # the platform of the runs, if it was emulated

    def __post_init__(self) -> None:
        moment(self.created)


@dataclass(frozen=True)
class Attestation:
    """A testimony whose signature holds, and which is about the exhibit that carries it."""

    signer: PublicKey
    testimony: Testimony


def about(exhibit_id: str) -> tuple[in_toto.Subject, ...]:
    """Return the subjects of an attestation about this exhibit."""
    return (in_toto.Subject("exhibit", {"sha256": exhibit_id}),)


def sign_testimony(exhibit_id: str, testimony: Testimony, signer: Signer) -> bytes:
    """Return the envelope of a witness's attestation."""
    return in_toto.sign_statement(WITNESS_TYPE, about(exhibit_id), testimony, signer)


def read_attestation(data: bytes, exhibit_id: str) -> Attestation:
    """Return the witness's attestation in an envelope. Raise `Rejected` unless it is about this exhibit."""
    signed = dsse.unseal(data)
    statement = in_toto.read_statement(signed, WITNESS_TYPE)
    if statement.subject != about(exhibit_id):
        raise Rejected("subject-mismatch", "the attestation is about another exhibit")
    testimony = strict_json.convert(statement.predicate, Testimony, "bad-statement", "the attestation")
    in_toto.check_signer(signed, testimony.witness)
    if (testimony.checked == "integrity") != (testimony.outcome == "intact"):
        raise Rejected("bad-statement", f"a check of {testimony.checked} cannot end as {testimony.outcome}")
    return Attestation(signed.signer, testimony)


def read_statement_about(data: bytes, exhibit_id: str) -> dsse.Signed:
    """Return a signed statement of any kind about this exhibit. One of a witness's type must be valid as that."""
    signed = dsse.unseal(data)
    statement = strict_json.decode(signed.payload, in_toto.Statement[dict[str, Any]], "bad-statement", "the statement")
    if not any(subject.digest.get("sha256") == exhibit_id for subject in statement.subject):
        raise Rejected("subject-mismatch", "the attestation is about another exhibit")
    if statement.predicate_type == WITNESS_TYPE:
        read_attestation(data, exhibit_id)
    return signed
