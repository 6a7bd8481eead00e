"""The one place where trust is decided (spec §7). Keys come from the caller, never from the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import Untrusted
from exhibit_format.trust.attestations import Attestation

Role = Literal["author", "witness"]
# What a policy makes of a key. `author` is a witness who is the exhibit's own author, and so never counts.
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
        """Return whether this time is within the grant's window."""
        return (self.valid_after or now) <= now <= (self.valid_before or now)


@dataclass(frozen=True, kw_only=True)
class TrustPolicy:
    """Whose signatures the caller accepts, and how many witnesses it asks for.

    `independent` counts only independent replays. `vouch` lets the witnesses stand in for an unknown author.
    `tsa_roots` has the certificates, in DER, under which time-stamping authorities are trusted.
    """

    grants: tuple[Grant, ...] = ()
    revoked: frozenset[str] = frozenset()
    any_signer: bool = False
    min_witnesses: int = 0
    independent: bool = False
    vouch: bool = False
    tsa_roots: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, authors: Iterable[PublicKey], witnesses: Iterable[PublicKey] = (), min_witnesses: int = 0) -> Self:
        """Return a policy that trusts these keys at all times."""
        grants = [Grant(key.fingerprint, "author") for key in authors]
        grants += [Grant(key.fingerprint, "witness") for key in witnesses]
        return cls(grants=tuple(grants), min_witnesses=min_witnesses)


@dataclass(frozen=True)
class Witness:
    """An attestation as a policy sees it. `counts` says whether it adds to the number of witnesses."""

    attestation: Attestation
    standing: Standing
    name: str | None
    counts: bool


@dataclass(frozen=True)
class Stamp:
    """An authority's word that a signature existed by `time`. `attestation` is the digest of the member it is in."""

    time: datetime
    trusted: bool
    attestation: str


@dataclass(frozen=True)
class Trust:
    """Why the policy was met."""

    basis: Literal["trusted", "vouched", "any-signer"]
    name: str | None
    witnesses: tuple[Witness, ...]
    timestamps: tuple[Stamp, ...] = ()


def decide(
    policy: TrustPolicy,
    author: PublicKey,
    attestations: Sequence[Attestation],
    now: datetime,
    timestamps: tuple[Stamp, ...] = (),
) -> Trust:
    """Return why an exhibit by this author, with these attestations, meets the policy, or raise `Untrusted`.

    `timestamps` date the author's signature alone, so the witnesses' windows are held against `now`.
    """
    standing, name = standing_of_key(policy, author.fingerprint, "author", time_of_signature(timestamps, now))
    witnesses = weigh(policy, author, attestations, now)
    counted = count(witnesses)
    vouched = policy.vouch and counted >= max(1, policy.min_witnesses)
    if standing == "revoked":
        raise Untrusted("revoked-key", f"it was signed by {author.fingerprint}, which is revoked")
    if standing != "trusted" and not vouched and not policy.any_signer:
        raise _not_trusted(author, standing, policy, witnesses, timestamps)
    for witness in witnesses:
        if witness.standing == "trusted" and witness.attestation.testimony.outcome == "diverged":
            who = witness.name or witness.attestation.signer.fingerprint
            saw = witness.attestation.testimony.detail
            raise Untrusted("witness-dissent", f"the trusted witness {who} could not reproduce it: {saw}")
    if counted < policy.min_witnesses:
        how = "by independent replay " if policy.independent else ""
        message = f"it was reproduced {how}by {counted} of the {policy.min_witnesses} trusted witnesses you ask for"
        message += _revocation_text(witnesses)
        raise Untrusted("too-few-witnesses", message, "name a witness's key with --witness, or ask one to cosign")
    if standing == "trusted":
        return Trust("trusted", name, witnesses, timestamps)
    return Trust("vouched" if vouched else "any-signer", name, witnesses, timestamps)


def trusted_time(timestamps: Iterable[Stamp]) -> datetime | None:
    """Return the earliest time among the trusted timestamps, or None."""
    return min((each.time for each in timestamps if each.trusted), default=None)


def time_of_signature(timestamps: Iterable[Stamp], now: datetime) -> datetime:
    """Return the time that a signer's window is held against: the earliest by which the signature is known to exist.

    Anyone can have an exhibit dated again, so a later token must change nothing.
    """
    return min(trusted_time(timestamps) or now, now)


def weigh(
    policy: TrustPolicy, author: PublicKey, attestations: Sequence[Attestation], now: datetime
) -> tuple[Witness, ...]:
    """Return what the policy makes of each attestation."""
    witnesses = []
    for attestation in attestations:
        standing, name = attester_standing(policy, attestation.signer, author, now)
        testimony = attestation.testimony
        is_thorough_enough = testimony.checked == "independent" or not policy.independent
        counts = standing == "trusted" and testimony.outcome == "reproduced" and is_thorough_enough
        witnesses.append(Witness(attestation, standing, name, counts))
    return tuple(witnesses)


def attester_standing(
    policy: TrustPolicy, key: PublicKey, author: PublicKey, now: datetime
) -> tuple[Standing, str | None]:
    """Return what the policy makes of a key that signed an attestation, and the caller's name for it."""
    standing, name = standing_of_key(policy, key.fingerprint, "witness", now)
    if key == author:
        return "author", name
    return standing, name


def count(witnesses: Iterable[Witness]) -> int:
    """Return the number of witnesses that count. Keys are counted, not names or attestations."""
    return len({witness.attestation.signer for witness in witnesses if witness.counts})


def standing_of_key(policy: TrustPolicy, fingerprint: str, role: Role, now: datetime) -> tuple[Standing, str | None]:
    """Return what the policy makes of a key in one role, and the caller's name for it."""
    grants = [grant for grant in policy.grants if (grant.fingerprint, grant.role) == (fingerprint, role)]
    name = next((grant.name for grant in grants if grant.name), None)
    if fingerprint in policy.revoked:
        return "revoked", name
    if any(grant.holds(now) for grant in grants):
        return "trusted", name
    return ("expired" if grants else "unknown"), name


def _revocation_text(witnesses: Iterable[Witness]) -> str:
    """Return the words to add to a refusal if a reproduction did not count because its key is revoked."""
    revoked = set()
    for witness in witnesses:
        if witness.standing == "revoked" and witness.attestation.testimony.outcome == "reproduced":
            revoked.add(witness.attestation.signer.fingerprint)
    if not revoked:
        return ""
    if len(revoked) == 1:
        return f"; the witness {revoked.pop()} does not count, because that key is revoked"
    return f"; {len(revoked)} witnesses do not count, because their keys are revoked"


def _not_trusted(
    author: PublicKey,
    standing: Standing,
    policy: TrustPolicy,
    witnesses: Sequence[Witness],
    timestamps: Sequence[Stamp],
) -> Untrusted:
    """Return the error for an author whom the policy does not accept."""
    shortfall = ""
    if policy.vouch:
        needed = max(1, policy.min_witnesses)
        shortfall = f"; {count(witnesses)} of the {needed} trusted witnesses needed to vouch for it reproduced it"
        shortfall += _revocation_text(witnesses)
    if standing == "expired":
        message = f"it was signed by {author.fingerprint}, which you trust only at other times{shortfall}"
        return Untrusted("expired-key", message, _expiry_hint(timestamps))
    hint = f"if the author confirms that this key is theirs, add --signer {author.fingerprint}"
    message = f"it was signed by {author.fingerprint}, a key that you do not trust{shortfall}"
    return Untrusted("unknown-signer", message, hint)


def _expiry_hint(timestamps: Sequence[Stamp]) -> str:
    """Return what to do about an author whose window does not hold the time of the signature."""
    time = trusted_time(timestamps)
    if time:
        return f"a trusted token dates the signature {time:%Y-%m-%d %H:%M:%S} UTC; see `exf trust list` for the window"
    if timestamps:
        return "it has a time-stamp token, which counts only if --tsa-root CERT names its authority's root"
    return "see `exf trust list`; --trust-at TIME sets the clock"
