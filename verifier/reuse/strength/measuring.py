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
from verifier.support.outputs import check_attestation_destination, writing_file
from verifier.support.wording import counted
from verifier.verify.attach import add_attestations, refuse_revoked
from verifier.verify.options import ReplayOptions

_MAX_SURVIVOR_PATH_BYTES = 16_000  # in all, which keeps a statement small enough for ssh-agent to sign
_MAX_SURVIVORS = 200


@dataclass(frozen=True, kw_only=True)
class StrengthRequest:
    """How to measure. With a `signer` the score is attested: in `output` if given, or else in the exhibit."""

    policy: TrustPolicy
    options: ReplayOptions
    budget_seconds: int
    signer: Signer | None = None
    output: Path | None = None
    overwrite: bool = False


@dataclass
class Measurement:
    """The measurement of one exhibit, filled in as far as it got."""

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
        killed = self.score.count("killed")
        judged = killed + self.score.count("survived")
        return f"{killed} of {counted(judged, 'judged mutant')} killed ({100 * killed // judged}%)"

    def fields(self) -> dict[str, Any]:
        """Return the fields of the command's JSON."""
        fields = outcome_fields(self.error, self.message) | {"file": str(self.path)}
        if self.id:
            fields |= {"id": self.id, "claim": self.claim, "tests": list(self.tests)}
        score = self.score
        if score:
            fields |= {"score": score.share_killed, **_counts(score), "budget_seconds": score.budget_seconds}
            fields |= {"mutants": list(map(_finding_fields, score.findings)), "prose": list(score.prose)}
            fields |= {"warnings": list(score.warnings), "attestation": self.written}
        return fields


def measure(path: Path, opening: Callable[[], Opened], request: StrengthRequest, context: Context) -> Measurement:
    """Score the exhibit at `path`, which `opening` verifies. Errors go into the result, and are not raised."""
    result = Measurement(path)
    try:
        opened = opening()
        claim = opened.predicate.claim
        result.id = opened.id
        result.claim = claim.text
        if request.signer:  # ahead of the work, so that none is lost
            refuse_revoked(request.signer, request.policy)
            check_attestation_destination(path, request.output, overwrite=request.overwrite)
        result.score = score_exhibit(opened, request.options, context, request.budget_seconds)
        result.tests = tuple(claim.tests)
        if request.signer:
            result.written = _attest(opened, result.score, request.signer, request)
    except ExhibitError as error:
        result.error = error.with_traceback(None)
    return result


def weakest_first(results: Iterable[Measurement]) -> list[Measurement]:
    """Return those with a score, lowest first. Among equal shares, more survivors are worse, and so are fewer kills."""

    def strength(result: Measurement) -> tuple[float, int, int]:
        assert result.score and result.share is not None
        return result.share, -result.score.count("survived"), result.score.count("killed")

    return sorted((result for result in results if result.share is not None), key=strength)


def _attest(opened: Opened, score: Score, signer: Signer, request: StrengthRequest) -> Path:
    """Sign the score, and return the file that the attestation was written to."""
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
    if request.output:
        with writing_file(request.output, overwrite=request.overwrite) as file:
            file.write(envelope)
    else:
        add_attestations(opened.archive.path, [envelope], exhibit_id=opened.id, policy=request.policy)
    return request.output or opened.archive.path


def _survivors(score: Score) -> tuple[Survivor, ...]:
    """Return as many of the surviving mutants as an attestation has room for."""
    survivors = []
    room = _MAX_SURVIVOR_PATH_BYTES
    for finding in score.with_outcome("survived")[:_MAX_SURVIVORS]:
        mutant = finding.mutant
        room -= len(mutant.path)
        if room < 0:
            break
        survivors.append(Survivor(path=mutant.path, line=mutant.line, operator=mutant.operator))
    return tuple(survivors)


def _counts(score: Score) -> dict[str, int]:
    return {
        outcome.replace("-", "_"): score.count(outcome) for outcome in ("killed", "survived", "not-judged", "not-run")
    }


def _finding_fields(finding: Finding) -> dict[str, Any]:
    mutant_fields = {name: getattr(finding.mutant, name) for name in ("path", "line", "operator", "before", "after")}
    return mutant_fields | {"outcome": finding.outcome, "detail": finding.detail or None}
