"""Check an exhibit from the start, replay it, and sign what was seen (spec §8)."""

from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import UNSET, structs

from exhibit_format.envelope import in_toto
from exhibit_format.envelope.archive import Archive, read_archive
from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError, UsageError
from exhibit_format.reader import Opened
from exhibit_format.trust.attestations import Attestation, Testimony, sign_testimony
from exhibit_format.trust.policy import TrustPolicy, weigh
from exhibit_format.version import PRODUCER
from verifier.sandbox.context import Context
from verifier.support.outputs import check_attestation_destination, writing_file
from verifier.support.wording import counted
from verifier.trial.machine import describe_host
from verifier.verify.attach import add_attestations, refuse_revoked
from verifier.verify.replay_result import Replay
from verifier.verify.verifying import Checks, Report, verify_exhibit

_MAX_DETAIL_LENGTH = 1000


@dataclass(frozen=True)
class Witnessed:
    """What a witness found, what it signed, and the file that this went into.

    `report.error` says what went wrong. A dissent, or a FAILED grade, has an attestation as well as an error.
    """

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
    """Verify the exhibit and sign what was seen. The attestation goes into `output`, or else into the exhibit.

    A replay that diverges is signed only with `dissent`, and strict checks sign nothing that has a concern.
    An ExhibitError is not raised, but goes into the report.
    """
    report = Report(path)
    try:
        # These refusals come first, since a replay can take minutes.
        _refuse_author_or_revoked_key(read_archive(path), signer, checks.policy)
        check_attestation_destination(path, output, overwrite=overwrite)
        # A witness says what it saw, so a claim that the user would not accept can still be cosigned.
        own_checks = replace(checks, policy=_without_trust_in_witnesses(checks.policy), accept_partial=True)
        if checks.replay:
            own_checks = replace(own_checks, replay=replace(checks.replay, random_seeds=True))
        report = verify_exhibit(path, own_checks, context)
        if report.archive:
            _update_witnesses_in(report, report.archive, checks)
        if checks.strict and report.concerns:
            return Witnessed(report)
        if not report.opened or not _may_sign(report, dissent=dissent):
            return Witnessed(report)
        _refuse_author_or_revoked_key(
            report.opened.archive, signer, checks.policy
        )  # the file may have changed in between
        testimony = _testimony(report.opened, report.replay, signer, context)
        envelope = sign_testimony(report.opened.id, testimony, signer)
        if output:
            with writing_file(output, overwrite=overwrite) as file:
                file.write(envelope)
        else:
            _write_into(report, report.opened.id, envelope, checks)
        if _is_authors_machine(report.opened, testimony):
            report.warnings.append("this is the author's own machine, which whoever verifies will be told")
        return Witnessed(report, Attestation(signer.public_key, testimony), output or path)
    except ExhibitError as error:
        report.error = error
        return Witnessed(report)


def _may_sign(report: Report, *, dissent: bool) -> bool:
    """Return whether the report has a finding that the witness is willing to sign."""
    if not report.error:
        return True
    if report.replay is None:
        return False
    if report.replay.divergence:
        return dissent
    return report.replay.verdict == "FAILED"  # a grade that was reproduced


def _without_trust_in_witnesses(policy: TrustPolicy) -> TrustPolicy:
    """Return the policy without its trust in other witnesses, unless it asks for some.

    A witness is there to see for itself, so another's dissent should not stop it.
    """
    if policy.min_witnesses or policy.vouch:
        return policy
    return replace(policy, grants=tuple(grant for grant in policy.grants if grant.role != "witness"))


def _update_witnesses_in(report: Report, archive: Archive, checks: Checks) -> None:
    """List the archive's witnesses in the report, as the user's whole policy sees them."""
    report.witnesses = weigh(checks.policy, archive.signed.signer, list(archive.attestations.values()), checks.now)


def _refuse_author_or_revoked_key(archive: Archive, signer: Signer, policy: TrustPolicy) -> None:
    """Raise UsageError if the key is the author's, or is revoked."""
    fingerprint = signer.public_key.fingerprint
    if signer.public_key == archive.signed.signer:
        hint = "send the exhibit to someone else, who runs `exf witness` with a key of their own"
        raise UsageError("author-as-witness", f"{fingerprint} is the author's key, so it cannot be a witness", hint)
    refuse_revoked(signer, policy)


def _testimony(opened: Opened, replay: Replay | None, signer: Signer, context: Context) -> Testimony:
    """Return what the witness saw. Without a replay, that is only that the file is intact."""
    sandbox = context.sandbox if replay and replay.sandbox else None
    testimony = Testimony(
        witness=signer.public_key.openssh,
        created=in_toto.timestamp(),  # never `--at`, which is the clock of the policy alone
        producer=PRODUCER,
        checked="integrity",
        outcome="intact",
        host=describe_host(sandbox, opened.predicate.salt),
    )
    if replay is None:
        return testimony
    divergence = replay.divergence
    return structs.replace(
        testimony,
        checked=replay.kind,
        outcome=replay.outcome,
        python=replay.python,
        toolchain=str(replay.toolchain) if replay.toolchain else None,
        reruns=replay.reruns,
        hash_seeds=replay.hash_seeds,
        clock=replay.clock,
        emulated=replay.emulated or UNSET,
        verdict=replay.verdict,
        reason=divergence.reason if divergence else None,
        detail=divergence.detail[:_MAX_DETAIL_LENGTH] if divergence else None,
    )


def _write_into(report: Report, exhibit_id: str, envelope: bytes, checks: Checks) -> None:
    """Add the attestation to the exhibit, and bring the report's witnesses up to date."""
    attached = add_attestations(report.path, [envelope], exhibit_id=exhibit_id, policy=checks.policy)
    _update_witnesses_in(report, read_archive(report.path), checks)
    if attached.evicted:
        evicted = counted(len(attached.evicted), "untrusted attestation")
        report.warnings.append(f"the exhibit was full; {evicted} made room")


def _is_authors_machine(opened: Opened, testimony: Testimony) -> bool:
    machine = testimony.host.machine
    return bool(machine) and machine == opened.predicate.host.machine
