"""A mission in a report: the agent, each check, and what it changed."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from exhibit_format.model.mission import AFTER, AGENT_LOG, BEFORE, Check, FileCheck, label_of
from exhibit_format.rules.mission1.judge import CheckResult, MissionCase
from exhibit_format.rules.registry import rules_for
from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact
from verifier.support.wording import access_text, counted, some_of

_MAX_FACTS = 6
_MAX_SHOWN = 20
_MAX_SHOWN_IN_FULL = 2000


class CheckRow(NamedTuple):
    """One check on a page: what it asked for, and how it fared before and after the agent's work."""

    asked: str
    before: CheckResult
    after: CheckResult


def facts(inspection: Inspection) -> list[Fact]:
    """Return the agent, the states, the first checks and any forbidden changes."""
    case = _case(inspection)
    states = inspection.opened.predicate.source.states
    agent = case.claim.agent
    grade = case.judgement
    found = [Fact("Agent", f"{agent.name}, {access_text(agent.network, agent.variables)}")]
    found += [Fact(f"Tree {side}", states[side].tree) for side in (BEFORE, AFTER)]
    worst_first = sorted(grade.checks, key=lambda each: each.outcome == "passed")
    found += [Fact(f"Check {each.outcome}", label_of(each.check)) for each in worst_first[:_MAX_FACTS]]
    if len(worst_first) > _MAX_FACTS:
        found.append(Fact("And", counted(len(worst_first) - _MAX_FACTS, "more check")))
    if grade.violations:
        found.append(Fact("Forbidden changes", some_of(grade.violations)))
    return found


def columns(inspection: Inspection) -> dict[str, str]:
    """Return a mission's columns in a collection's table."""
    case = _case(inspection)
    checks = case.judgement.checks
    return {
        "agent": case.claim.agent.name,
        "checks": str(len(checks)),
        "checks_passed": str(sum(each.outcome == "passed" for each in checks)),
        "violations": str(len(case.judgement.violations)),
    }


def sections(inspection: Inspection, *, full: bool) -> dict[str, Any]:
    """Return what the template of a mission needs."""
    from verifier.publish.reports.kinds.changes import (  # only a page should wait for Pygments to load
        changes_of,
        log_listing,
    )

    case = _case(inspection)
    return {
        "case": case,
        "label_of": label_of,
        "checks": _check_rows(case, public=inspection.public),
        "start_log": log_listing(inspection.log(BEFORE), full),
        "most": _MAX_SHOWN_IN_FULL if full else _MAX_SHOWN,
        "work": changes_of(inspection, tests=False, full=full),
        "test_changes": changes_of(inspection, tests=True, full=full),
        "check_log": log_listing(inspection.log(AFTER), full),
        "agent_log": log_listing(inspection.evidence_text(AGENT_LOG), full),
    }


def _check_rows(case: MissionCase, *, public: bool) -> list[CheckRow]:
    pairs = zip(_checks_on_start(case), case.judgement.checks, strict=True)
    return [CheckRow(_asked_by(after.check, public=public), before, after) for before, after in pairs]


def _checks_on_start(case: MissionCase) -> Sequence[CheckResult]:
    """Return how each check fares on the start, by grading an agent that changed nothing."""
    start = case.sides.states[BEFORE]
    sides = dataclasses.replace(case.sides, states={BEFORE: start, AFTER: start})
    runs = case.records.runs.get(BEFORE, ())[:1]
    claim = replace(case.claim, reruns=1, hindrance=None)
    return rules_for(claim).judge_runs(claim, sides, {BEFORE: runs, AFTER: runs}).checks


def _asked_by(check: Check, *, public: bool) -> str:
    """Return what a check asks for, in words that follow its label. A public page quotes no text of a file."""
    if not isinstance(check, FileCheck):
        return "returns True, or raises nothing" if check.function else "every test passes"
    if check.contains is None:
        return "is a regular file"
    return "contains a given text" if public else f"contains {check.contains!r}"


def _case(inspection: Inspection) -> MissionCase:
    case = inspection.opened.contents.case
    assert isinstance(case, MissionCase)
    return case
