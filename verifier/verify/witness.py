"""Check an exhibit from the start, replay it, and sign what was seen (spec §8)."""

from dataclasses import dataclass, replace
from pathlib import Path

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError, UsageError
from exhibit_format.reader import Opened
from exhibit_format.trust.attestations import Attestation, Testimony, sign_testimony
from exhibit_format.trust.policy import TrustPolicy, weigh
from exhibit_format.version import PRODUCER
from verifier.sandbox.context import Context
from verifier.support.outputs import check_attestation, writing_file
from verifier.support.wording import counted
from verifier.trial.machine import describe_host
from verifier.verify.attach import add_attestations, refuse_revoked
from verifier.verify.replay import Replay
from verifier.verify.verifying import Checks, Report, verify_exhibit

_LONGEST_DETAIL = 1000


@dataclass(frozen=True)
class Witnessed:
    """`report.error` says what went wrong. A dissent, or a FAILED grade, has an attestation as well."""

    report: Report
    attestation: Attestation | None = None
    written: Path | None = None


def witness_exhibit(
    path: Path,
    checks: Checks,
    signer: Signer,
    context: Context,
    *,
    dissent: bool = False,
    output: Path | None = None,
    overwrite: bool = False,
) -> Witnessed:
    """The attestation goes into the exhibit, or else into `output`. Like `verify_exhibit`, it reports its errors."""
    report = Report(path)
    try:
        _check_witness(read_archive(path), signer, checks.policy)  # refusals come before minutes of replay
        check_attestation(path, output, overwrite=overwrite)
        report = verify_exhibit(
            path, replace(checks, policy=_for_a_witness(checks.policy), accept_partial=True), context
        )
        # An error after a replay is a divergence, or else a FAILED grade that was reproduced.
        seen_for_itself = report.replay is not None and (dissent or not report.replay.divergence)
        if report.archive:
            _weigh_witnesses(report, report.archive, checks)
        if not report.opened or (report.error and not seen_for_itself):
            return Witnessed(report)
        _check_witness(report.opened.archive, signer, checks.policy)  # the file may have changed in between
        attestation = Attestation(signer.public_key, _testimony(report.opened, report.replay, signer, context))
        envelope = sign_testimony(report.opened.id, attestation.testimony, signer)
        if output:
            with writing_file(output, overwrite=overwrite) as file:
                file.write(envelope)
        else:
            _write_into(report, report.opened.id, envelope, checks)
        report.warnings += _on_own_machine(report.opened, attestation.testimony)
        return Witnessed(report, attestation, output or path)
    except ExhibitError as error:
        report.error = error
        return Witnessed(report)


def _for_a_witness(policy: TrustPolicy) -> TrustPolicy:
    """A witness is there to see for itself, so what others saw stops it only if it asked about them."""
    if policy.min_witnesses or policy.vouch:
        return policy
    return replace(policy, grants=tuple(grant for grant in policy.grants if grant.role != "witness"))


def _weigh_witnesses(report: Report, archive: Archive, checks: Checks) -> None:
    report.witnesses = weigh(checks.policy, archive.signed.signer, list(archive.attestations.values()), checks.now)


def _check_witness(archive: Archive, signer: Signer, policy: TrustPolicy) -> None:
    fingerprint = signer.public_key.fingerprint
    if signer.public_key == archive.signed.signer:
        hint = "send the exhibit to someone else, who runs `exf witness` with a key of their own"
        raise UsageError("author-as-witness", f"{fingerprint} is the author's key, so it cannot be a witness", hint)
    refuse_revoked(signer, policy)


def _testimony(opened: Opened, replay: Replay | None, signer: Signer, context: Context) -> Testimony:
    divergence = replay.divergence if replay else None
    return Testimony(
        witness=signer.public_key.openssh,
        created=in_toto.timestamp(),  # never `--at`, which is the clock of the policy alone
        producer=PRODUCER,
        checked=replay.kind if replay else "integrity",
        outcome=replay.outcome if replay else "intact",
        host=describe_host(context.sandbox if replay and replay.sandbox else None, opened.predicate.salt),
        python=replay.python if replay else None,
        reruns=replay.reruns if replay else None,
        verdict=replay.verdict if replay else None,
        reason=divergence.reason if divergence else None,
        detail=divergence.detail[:_LONGEST_DETAIL] if divergence else None,
    )


def _write_into(report: Report, exhibit_id: str, envelope: bytes, checks: Checks) -> None:
    attached = add_attestations(report.path, [envelope], exhibit_id=exhibit_id, policy=checks.policy)
    _weigh_witnesses(report, read_archive(report.path), checks)
    if attached.evicted:
        report.warnings.append(
            f"the exhibit was full; {counted(len(attached.evicted), 'untrusted attestation')} made room"
        )


def _on_own_machine(opened: Opened, testimony: Testimony) -> list[str]:
    same = testimony.host.machine and testimony.host.machine == opened.predicate.host.machine
    return ["this is the author's own machine, which whoever verifies will be told"] if same else []
