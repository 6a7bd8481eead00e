"""Verify an exhibit, score its tests, and perhaps sign the score."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.reader import Opened
from exhibit_format.trust.policy import TrustPolicy
from exhibit_format.trust.strength import Strength, Survivor, sign_strength
from exhibit_format.version import PRODUCER
from verifier.reuse.strength.scoring import Finding, Score, score_exhibit
from verifier.sandbox.context import Context
from verifier.support.errors import outcome_fields
from verifier.support.outputs import check_attestation, writing_file
from verifier.support.wording import counted
from verifier.verify.attach import add_attestations, refuse_revoked
from verifier.verify.options import ReplayOptions

_SURVIVOR_PATH_BYTES = 16_000  # in all, which keeps a statement small enough for ssh-agent to sign
_MOST_SURVIVORS = 200


@dataclass(frozen=True, kw_only=True)
class Order:
    """With a `signer` the score is attested: in the exhibit, or else in `output`."""

    policy: TrustPolicy
    options: ReplayOptions
    budget_seconds: int
    signer: Signer | None = None
    output: Path | None = None
    overwrite: bool = False


@dataclass
class Measured:
    """Filled in as far as it got."""

    path: Path
    id: str | None = None
    claim: str | None = None
    tests: tuple[str, ...] = ()
    score: Score | None = None
    written: Path | None = None
    error: ExhibitError | None = None

    @property
    def status(self) -> str:
        return self.error.status if self.error else "ok"

    @property
    def share(self) -> float | None:
        return self.score.share_killed if self.score else None

    @property
    def message(self) -> str:
        if not self.score or self.share is None:
            return "no mutant was judged, so there is no score"
        killed, survived = self.score.count("killed"), self.score.count("survived")
        return (
            f"{killed} of {counted(killed + survived, 'judged mutant')} killed ({100 * killed // (killed + survived)}%)"
        )

    def fields(self) -> dict[str, Any]:
        fields = outcome_fields(self.error, self.message) | {"file": str(self.path)}
        if self.id:
            fields |= {"id": self.id, "claim": self.claim, "tests": list(self.tests)}
        if score := self.score:
            fields |= {"score": score.share_killed, **_counts(score), "budget_seconds": score.budget_seconds}
            fields |= {"mutants": list(map(_finding_fields, score.findings)), "prose": list(score.prose)}
            fields |= {"warnings": list(score.warnings), "attestation": self.written}
        return fields


def measure(path: Path, opening: Callable[[], Opened], order: Order, context: Context) -> Measured:
    """`opening` verifies the exhibit at `path`. Like `verify_exhibit`, this reports its errors."""
    result = Measured(path)
    try:
        opened = opening()
        claim = opened.predicate.claim
        result.id, result.claim = opened.id, claim.text
        if order.signer:  # ahead of the work, so that none is lost
            refuse_revoked(order.signer, order.policy)
            check_attestation(path, order.output, overwrite=order.overwrite)
        result.score = score_exhibit(opened, order.options, context, order.budget_seconds)
        result.tests = tuple(claim.tests)
        if order.signer:
            result.written = _attest(opened, result.score, order.signer, order)
    except ExhibitError as error:
        result.error = error.with_traceback(None)
    return result


def weakest_first(results: Iterable[Measured]) -> list[Measured]:
    """Those with a score. Among equal shares, more survivors are worse, and so are fewer kills."""
    keyed = [
        ((share, -each.score.count("survived"), each.score.count("killed")), each)
        for each in results
        if each.score and (share := each.score.share_killed) is not None
    ]
    return [each for _, each in sorted(keyed, key=lambda pair: pair[0])]


def _attest(opened: Opened, score: Score, signer: Signer, order: Order) -> Path:
    strength = Strength(
        signer=signer.public_key.openssh,
        created=in_toto.timestamp(),
        producer=PRODUCER,
        checked="independent" if score.independent else "sealed",
        budget_seconds=score.budget_seconds,
        survivors=_survivors(score),
        **_counts(score),
    )
    envelope = sign_strength(opened.id, strength, signer)
    if order.output:
        with writing_file(order.output, overwrite=order.overwrite) as file:
            file.write(envelope)
    else:
        add_attestations(opened.archive.path, [envelope], exhibit_id=opened.id, policy=order.policy)
    return order.output or opened.archive.path


def _survivors(score: Score) -> tuple[Survivor, ...]:
    found, room = [], _SURVIVOR_PATH_BYTES
    for mutant in (finding.mutant for finding in score.with_outcome("survived")[:_MOST_SURVIVORS]):
        if (room := room - len(mutant.path)) >= 0:
            found.append(Survivor(path=mutant.path, line=mutant.line, operator=mutant.operator))
    return tuple(found)


def _counts(score: Score) -> dict[str, int]:
    return {
        outcome.replace("-", "_"): score.count(outcome) for outcome in ("killed", "survived", "not-judged", "not-run")
    }


def _finding_fields(finding: Finding) -> dict[str, Any]:
    said = {name: getattr(finding.mutant, name) for name in ("path", "line", "operator", "before", "after")}
    return said | {"outcome": finding.outcome, "detail": finding.detail or None}
