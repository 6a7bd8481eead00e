"""Taking out of an opened exhibit the words that can quote its source: messages, reasons for skips, dissent."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from exhibit_format.git.trees import Tree
from exhibit_format.model.records import Failure, Phase, RunRecord, TestRecord
from exhibit_format.model.records2 import TestRecord2
from exhibit_format.reader import Opened
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.mission1.test_checks import Fault
from exhibit_format.rules.registry import rules_for
from exhibit_format.trust.policy import Witness


def without_quotations(opened: Opened) -> Opened:
    """Return the exhibit without the words that can quote its source. Each helper does that for one type."""
    trust = replace(opened.trust, witnesses=tuple(map(_witness, opened.trust.witnesses)))
    case = opened.contents.case
    case = _flip(case, opened.contents.builds) if isinstance(case, FlipCase) else _mission(case)
    return replace(opened, trust=trust, contents=replace(opened.contents, case=case))


def _witness(witness: Witness) -> Witness:
    testimony = structs.replace(witness.attestation.testimony, detail=None)
    return replace(witness, attestation=replace(witness.attestation, testimony=testimony))


def _flip(case: FlipCase, builds: Mapping[str, Tree]) -> FlipCase:
    records = _records(case.records)
    # The judge's explanation repeats messages, so it is asked to word it again from records that have none.
    reworded = rules_for(case.claim).judge(case.claim, case.sides, records, builds)
    judgement = replace(
        case.judgement,
        detail=reworded.detail,
        detail_without_side=reworded.detail_without_side,
        failures=reworded.failures,
        cause=reworded.cause,
        waived=reworded.waived,
    )
    return replace(case, records=records, judgement=judgement)


def _mission(case: MissionCase) -> MissionCase:
    checks = [replace(each, faults=list(map(_fault, each.faults))) for each in case.judgement.checks]
    return replace(case, records=_records(case.records), judgement=replace(case.judgement, checks=checks))


def _records(records: Records) -> Records:
    return replace(
        records,
        runs={side: tuple(map(_run, runs)) for side, runs in records.runs.items()},
        also={side: _run(run) for side, run in records.also.items()},
        neighbours={side: tuple(map(_run, runs)) for side, runs in records.neighbours.items()},
        observations={name: _run(run) for name, run in records.observations.items()},
    )


def _fault(fault: Fault) -> Fault:
    return replace(fault, quotation="", cause=_failure(fault.cause))


def _run(run: RunRecord) -> RunRecord:
    collection = tuple(structs.replace(part, raised=_failure(part.raised), note="") for part in run.collection)
    return structs.replace(run, collection=collection, tests=tuple(map(_test, run.tests)))


def _test(test: TestRecord) -> TestRecord:
    if isinstance(test, TestRecord2):
        test = structs.replace(test, uncaught=_failure(test.uncaught))
    phases = {name: _phase(getattr(test, name)) for name in ("setup", "call", "teardown")}
    return structs.replace(test, **phases, failed_subtest=_failure(test.failed_subtest))


def _phase(phase: Phase | None) -> Phase | None:
    return structs.replace(phase, raised=_failure(phase.raised), note="") if phase else None


def _failure(failure: Failure | None) -> Failure | None:
    return structs.replace(failure, message="") if failure else None
