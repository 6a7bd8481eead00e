"""The one place where trust is decided (spec §7). Keys come from the caller, never from the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import Untrusted
from exhibit_format.trust.attestations import Attestation

Role = Literal["author", "witness"]
Standing = Literal["trusted", "unknown", "expired", "revoked", "author"]


@dataclass(frozen=True)
class Grant:
    """Trust in one key for one role. Both ends of the window are inclusive."""

    fingerprint: str
    role: Role
    name: str | None = None
    valid_after: datetime | None = None
    valid_before: datetime | None = None

    def holds(self, now: datetime) -> bool:
        return (self.valid_after or now) <= now <= (self.valid_before or now)


@dataclass(frozen=True, kw_only=True)
class TrustPolicy:
    """`independent` counts only independent replays. `vouch` lets the witnesses stand in for an unknown author."""

    grants: tuple[Grant, ...] = ()
    revoked: frozenset[str] = frozenset()
    any_signer: bool = False
    min_witnesses: int = 0
    independent: bool = False
    vouch: bool = False

    @classmethod
    def of(cls, authors: Iterable[PublicKey], witnesses: Iterable[PublicKey] = (), min_witnesses: int = 0) -> Self:
        grants = [Grant(key.fingerprint, "author") for key in authors]
        grants += [Grant(key.fingerprint, "witness") for key in witnesses]
        return cls(grants=tuple(grants), min_witnesses=min_witnesses)


@dataclass(frozen=True)
class Witness:
    attestation: Attestation
    standing: Standing
    name: str | None
    counts: bool


@dataclass(frozen=True)
class Trust:
    """Why the policy was met."""

    basis: Literal["trusted", "vouched", "any-signer"]
    name: str | None
    witnesses: tuple[Witness, ...]


def decide(policy: TrustPolicy, author: PublicKey, attestations: Sequence[Attestation], now: datetime) -> Trust:
    standing, name = _standing(policy, author, "author", now)
    witnesses = weigh(policy, author, attestations, now)
    counted = count(witnesses)
    vouched = policy.vouch and counted >= max(1, policy.min_witnesses)
    if standing == "revoked":
        raise Untrusted("revoked-key", f"it was signed by {author.fingerprint}, which is revoked")
    if standing != "trusted" and not vouched and not policy.any_signer:
        raise _not_trusted(author, standing, policy, counted)
    for witness in witnesses:
        if witness.standing == "trusted" and witness.attestation.testimony.outcome == "diverged":
            who, saw = witness.name or witness.attestation.signer.fingerprint, witness.attestation.testimony.detail
            raise Untrusted("witness-dissent", f"the trusted witness {who} could not reproduce it: {saw}")
    if counted < policy.min_witnesses:
        how = "by independent replay " if policy.independent else ""
        message = f"it was reproduced {how}by {counted} of the {policy.min_witnesses} trusted witnesses you ask for"
        raise Untrusted("too-few-witnesses", message, "name a witness's key with --witness, or ask one to cosign")
    return Trust("trusted" if standing == "trusted" else "vouched" if vouched else "any-signer", name, witnesses)


def weigh(
    policy: TrustPolicy, author: PublicKey, attestations: Sequence[Attestation], now: datetime
) -> tuple[Witness, ...]:
    witnesses = []
    for attestation in attestations:
        standing, name = attester_standing(policy, attestation.signer, author, now)
        testimony = attestation.testimony
        enough = testimony.outcome == "reproduced" and (testimony.checked == "independent" or not policy.independent)
        witnesses.append(Witness(attestation, standing, name, standing == "trusted" and enough))
    return tuple(witnesses)


def attester_standing(
    policy: TrustPolicy, key: PublicKey, author: PublicKey, now: datetime
) -> tuple[Standing, str | None]:
    """Of whoever signed a later statement about an exhibit, with the name that the caller knows them by."""
    standing, name = _standing(policy, key, "witness", now)
    return "author" if key == author else standing, name


def count(witnesses: Iterable[Witness]) -> int:
    """Keys are counted, not names or attestations."""
    return len({witness.attestation.signer for witness in witnesses if witness.counts})


def _standing(policy: TrustPolicy, key: PublicKey, role: Role, now: datetime) -> tuple[Standing, str | None]:
    fingerprint = key.fingerprint
    grants = [grant for grant in policy.grants if (grant.fingerprint, grant.role) == (fingerprint, role)]
    name = next((grant.name for grant in grants if grant.name), None)
    if fingerprint in policy.revoked:
        return "revoked", name
    if any(grant.holds(now) for grant in grants):
        return "trusted", name
    return ("expired" if grants else "unknown"), name


def _not_trusted(author: PublicKey, standing: Standing, policy: TrustPolicy, counted: int) -> Untrusted:
    needed = max(1, policy.min_witnesses)
    short = (
        f"; {counted} of the {needed} trusted witnesses needed to vouch for it reproduced it" if policy.vouch else ""
    )
    if standing == "expired":
        message = f"it was signed by {author.fingerprint}, which you trust only at other times{short}"
        return Untrusted("expired-key", message, "see `exf trust list`; --at TIME sets the clock")
    hint = f"if the author confirms that this key is theirs, add --signer {author.fingerprint}"
    message = f"it was signed by {author.fingerprint}, a key that you do not trust{short}"
    return Untrusted("unknown-signer", message, hint)
