"""What someone signs about how many mutants of a fix its tests notice (spec §17). It decides nothing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from exhibit_format.envelope import dsse, in_toto, strict_json
from exhibit_format.envelope.archive import Archive, read_other_attestations
from exhibit_format.envelope.keys import PublicKey, Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.model.fields import Count, Timestamp, moment
from exhibit_format.trust.attestations import about

STRENGTH_TYPE = "urn:exhibit-format:strength:v1"


class Survivor(Struct, frozen=True, kw_only=True):
    """A place and no source, so that the statement can be shown wherever the claim can."""

    path: str
    line: Count
    operator: str


class Strength(Struct, frozen=True, kw_only=True):
    """`survivors` may be fewer than `survived`."""

    signer: str
    created: Timestamp
    producer: str
    checked: Literal["sealed", "independent"]
    budget_seconds: Count
    killed: Count
    survived: Count
    not_judged: Count
    not_run: Count
    survivors: tuple[Survivor, ...] = ()

    def __post_init__(self) -> None:
        moment(self.created)


class SignedStrength(Struct, frozen=True):
    """A strength statement whose signature holds."""

    signer: PublicKey
    strength: Strength


def sign_strength(exhibit_id: str, strength: Strength, signer: Signer) -> bytes:
    """Return the envelope of a strength attestation."""
    return in_toto.sign_statement(STRENGTH_TYPE, about(exhibit_id), strength, signer)


def read_strength(data: bytes, exhibit_id: str) -> SignedStrength | None:
    """Return the strength attestation in an envelope, or None. Anyone can add one, so a bad one is no error."""
    with suppress(ExhibitError):
        signed = dsse.unseal(data)
        statement = in_toto.read_statement(signed, STRENGTH_TYPE)
        strength = strict_json.convert(statement.predicate, Strength, "bad-statement", "the attestation")
        if statement.subject == about(exhibit_id) and strength.signer == signed.signer.openssh:
            return SignedStrength(signed.signer, strength)
    return None


def read_strengths(archive: Archive) -> Iterator[SignedStrength]:
    """Yield the archive's valid strength attestations."""
    for _, envelope in read_other_attestations(archive):
        found = read_strength(envelope, archive.signed.id)
        if found:
            yield found
