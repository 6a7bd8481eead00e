"""A flip in a report: its commits, its tests and how they fail."""

from typing import Any

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.flip1.results import describe
from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact
from verifier.support.wording import counted

_FACTS = 3


def facts(inspection: Inspection) -> list[Fact]:
    opened = inspection.opened
    found = [
        Fact(f"{side.capitalize()} {'commit' if state.commit else 'tree'}", state.commit or state.tree)
        for side, state in sorted(opened.predicate.source.states.items())
    ]
    failures = list(dict.fromkeys(map(describe, opened.flip.judgement.failures.values())))
    for label, values in (("Test", opened.predicate.claim.tests), ("Failure", failures)):
        found += [Fact(label, value) for value in values[:_FACTS]]
        if len(values) > _FACTS:
            found.append(Fact("And", counted(len(values) - _FACTS, f"more {label.lower()}")))
    return found


def columns(inspection: Inspection) -> dict[str, str]:
    case, states = inspection.opened.flip, inspection.opened.predicate.source.states
    failure = next(iter(case.judgement.failures.values()), None)
    return {
        **{f"{side}_commit": (states[side].commit or "") if side in states else "" for side in (BUGGY, FIXED)},
        "tests": str(len(case.claim.tests)),
        "first_test": next(iter(case.claim.tests), ""),
        "failure": describe(failure) if failure else "",
    }


def sections(inspection: Inspection, *, full: bool) -> dict[str, Any]:
    from verifier.publish.reports.kinds import flip_page

    return flip_page.sections(inspection, full=full)
