"""The signed scores that an exhibit carries, each with how far its signer is trusted."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from exhibit_format.envelope.archive import Archive
from exhibit_format.trust.policy import Standing, TrustPolicy, attester_standing
from exhibit_format.trust.strength import SignedStrength, read_strengths
from verifier.support.wording import counted


class Rating(Struct, frozen=True):
    """One signed measure of the tests' strength. `name` is what the verifier's policy calls its signer."""

    signed: SignedStrength
    standing: Standing
    name: str | None

    @property
    def score_text(self) -> str:
        """The score in words, such as "7 of 9 judged mutants killed"."""
        strength = self.signed.strength
        judged = counted(strength.killed + strength.survived, "judged mutant")
        text = f"{strength.killed:,} of {judged} killed"
        if strength.not_run:
            text += f", {strength.not_run:,} not run"
        return text

    def fields(self) -> dict[str, Any]:
        """Return the rating as it appears in JSON output."""
        strength: dict[str, Any] = msgspec.to_builtins(self.signed.strength)
        return strength | {"fingerprint": self.signed.signer.fingerprint, "name": self.name, "standing": self.standing}


def ratings_of(archive: Archive, policy: TrustPolicy, now: datetime) -> tuple[Rating, ...]:
    """Return the exhibit's ratings: those of trusted signers, then the author's, then the rest, each newest first.

    In this order, strangers cannot crowd the others off the screen.
    """
    ratings = []
    for signed in sorted(read_strengths(archive), key=lambda signed: signed.strength.created, reverse=True):
        standing, name = attester_standing(policy, signed.signer, archive.signed.signer, now)
        ratings.append(Rating(signed, standing, name))
    ratings.sort(key=lambda rating: (rating.standing != "trusted", rating.standing != "author"))
    return tuple(ratings)
