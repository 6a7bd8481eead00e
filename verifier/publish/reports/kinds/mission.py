"""A mission in a report: the agent, each check, and what it changed."""

from typing import Any

from exhibit_format.model.mission import AFTER, AGENT_LOG, BEFORE, label_of
from exhibit_format.rules.mission1.judge import MissionCase
from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact
from verifier.support.wording import access_text, counted, some_of

_MAX_FACTS = 6
_MAX_SHOWN = 20
_MAX_SHOWN_IN_FULL = 2000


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
        "most": _MAX_SHOWN_IN_FULL if full else _MAX_SHOWN,
        "work": changes_of(inspection, tests=False, full=full),
        "test_changes": changes_of(inspection, tests=True, full=full),
        "check_log": log_listing(inspection.log(AFTER), full),
        "agent_log": log_listing(inspection.evidence_text(AGENT_LOG), full),
    }


def _case(inspection: Inspection) -> MissionCase:
    case = inspection.opened.contents.case
    assert isinstance(case, MissionCase)
    return case
