"""The signed scores that an exhibit carries, each with the standing of its signer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from exhibit_format.envelope.archive import Archive
from exhibit_format.trust.policy import Standing, TrustPolicy, attester_standing
from exhibit_format.trust.strength import SignedStrength, read_strengths
from verifier.support.wording import counted


@dataclass(frozen=True)
class Rating:
    signed: SignedStrength
    standing: Standing
    name: str | None

    @property
    def score_text(self) -> str:
        said = self.signed.strength
        killed = f"{said.killed:,} of {counted(said.killed + said.survived, 'judged mutant')} killed"
        return killed + (f", {said.not_run:,} not run" if said.not_run else "")

    def fields(self) -> dict[str, Any]:
        said: dict[str, Any] = msgspec.to_builtins(self.signed.strength)
        return said | {"fingerprint": self.signed.signer.fingerprint, "name": self.name, "standing": self.standing}


def ratings_of(archive: Archive, policy: TrustPolicy, now: datetime) -> tuple[Rating, ...]:
    """Trusted signers first, then the author, so that strangers cannot crowd them off the screen."""
    newest_first = sorted(read_strengths(archive), key=lambda each: each.strength.created, reverse=True)
    found = [Rating(each, *attester_standing(policy, each.signer, archive.signed.signer, now)) for each in newest_first]
    return tuple(sorted(found, key=lambda each: (each.standing != "trusted", each.standing != "author")))
