"""Results as JSON objects. Programs rely on these fields, so they are only ever added to."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from exhibit_format.git.source import State, relation
from exhibit_format.model.environment import Environment
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.layers import services_of
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.trust.policy import Witness
from verifier.support.errors import outcome_fields
from verifier.support.timestamps import timestamp_fields
from verifier.support.wording import clock_text, emulation_text
from verifier.trial.basis import basis_of
from verifier.trial.concerns import Concern
from verifier.verify.verifying import Report

if TYPE_CHECKING:
    from verifier.publish.inspection import Inspection


def case_fields(case: FlipCase | MissionCase, states: Mapping[str, State]) -> dict[str, Any]:
    """Return the JSON fields of a claim and of what the rules made of it."""
    fields: dict[str, Any] = {
        "claim": case.claim.text,
        "verdict": case.judgement.verdict,
        "tests": list(case.claim.tests),
        "reruns": case.claim.reruns,
        "states": {side: {"commit": state.commit, "tree": state.tree} for side, state in states.items()},
    }
    fields |= basis_of(case).fields()
    return fields | (_flip_fields(case) if isinstance(case, FlipCase) else _mission_fields(case))


def concern_fields(concerns: Sequence[Concern]) -> dict[str, Any]:
    """Return the JSON field `concerns`."""
    return {"concerns": [{"code": each.code, "path": each.path, "message": each.message} for each in concerns]}


def service_fields(environment: Environment) -> dict[str, Any]:
    """Return the JSON field `services`."""
    return {"services": [service.name for service in services_of(environment)]}


def _mission_fields(case: MissionCase) -> dict[str, Any]:
    agent, grade = case.claim.agent, case.judgement
    return {
        "agent": agent.name,
        "network": agent.network,
        "variables": list(agent.variables),
        "stopped": agent.stopped,
        "checks": [
            msgspec.to_builtins(each.check) | {"outcome": each.outcome, "detail": each.detail} for each in grade.checks
        ],
        "violations": list(grade.violations),
    }


def _flip_fields(case: FlipCase) -> dict[str, Any]:
    fields = {"reach": case.judgement.reach, "failures": msgspec.to_builtins(dict(case.judgement.failures))}
    if case.claim.also:
        fields["also"] = dict(zip(("pass", "broken"), case.further_tests(), strict=True))
    return fields


def report_fields(report: Report) -> dict[str, Any]:
    """Return the JSON fields of `exf verify`, for as far as the checks got."""
    fields = outcome_fields(report.error, _success_message(report)) | {"file": str(report.path)}
    if report.archive:
        fields |= {"id": report.archive.signed.id, "signer": report.archive.signed.signer.fingerprint}
        fields |= {"witnesses": [_witness_fields(each) for each in report.witnesses], "replay": "skipped"}
        fields["timestamps"] = timestamp_fields(report.timestamps)
    if opened := report.opened:
        states = opened.predicate.source.states
        fields |= case_fields(opened.contents.case, states)
        fields |= {"trust": opened.trust.basis, "created": opened.predicate.created, "warnings": report.warnings}
        fields |= concern_fields(report.concerns) | {"clock": None}
        fields["cites"] = list(opened.predicate.cites)
        fields |= service_fields(opened.predicate.environment)
        fields["provenance"] = msgspec.to_builtins(opened.predicate.provenance or None)
        if FIXED in states:
            fields["relation"] = relation(opened.contents.objects, states[BUGGY], states[FIXED])
        # A program that reads nothing else must not take a claim that was refused, or never replayed, for proven.
        fields["recorded_verdict"] = fields["verdict"]
        if report.error and report.error.status != "not-proven":
            fields["verdict"] = None
    if report.ratings:
        fields["strength"] = [rating.fields() for rating in report.ratings]
    if replay := report.replay:
        fields |= {"replay": replay.outcome, "verdict": replay.verdict, "replay_kind": replay.kind}
        fields |= {"sandbox": replay.sandbox, "python": replay.python, "reruns": replay.reruns}
        fields["toolchain"] = str(replay.toolchain) if replay.toolchain else None
        fields |= {"clock": replay.clock, "hash_seeds": list(replay.hash_seeds), "emulated": replay.emulated}
        if replay.basis:
            fields |= replay.basis.fields()
    if report.index is not None:
        fields["index"] = report.index
    return fields


def inspection_fields(inspection: "Inspection") -> dict[str, Any]:
    """Return the JSON fields of `exf show`.

    It verifies nothing, so its `verdict` is null and the author's is in `recorded_verdict`.
    """
    opened = inspection.opened
    report = Report(opened.archive.path, opened.archive, opened.trust.witnesses, opened, warnings=inspection.warnings)
    report.ratings = inspection.ratings
    report.timestamps = opened.trust.timestamps
    report.concerns = inspection.concerns
    fix = inspection.diffs(tests=False)
    tests = inspection.diffs(tests=True)
    return report_fields(report) | {
        "verdict": None,
        "trust": "untrusted" if inspection.distrust else opened.trust.basis,
        "statement": opened.archive.statement.predicate,
        "diff": fix.text,
        "test_diff": tests.text,
        "uncompared_files": len(fix.left_out) + len(tests.left_out),
    }


def _witness_fields(witness: Witness) -> dict[str, Any]:
    testimony = witness.attestation.testimony
    return {
        "fingerprint": witness.attestation.signer.fingerprint,
        "name": witness.name,
        "standing": witness.standing,
        "counts": witness.counts,
        "checked": testimony.checked,
        "outcome": testimony.outcome,
        "clock": testimony.clock or None,
        "hash_seeds": list(testimony.hash_seeds or ()),
        "toolchain": testimony.toolchain or None,
        "created": testimony.created,
        "sandbox": testimony.host.sandbox,
        "platform": testimony.host.platform,
        "emulated": testimony.emulated or None,
    }


def _success_message(report: Report) -> str:
    if not report.opened:
        return ""
    if report.replay:
        how = clock_text(report.replay.clock) + emulation_text(report.replay.emulated)
        return f"reproduced here{how}: {report.replay.detail}"
    return f"on the author's record, not replayed: {report.opened.contents.case.judgement.detail}"
