"""A flip in a report: its commits, its tests and how they fail."""

from typing import Any

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.flip1.results import describe
from verifier.publish.inspection import Inspection
from verifier.publish.reports.overview import Fact
from verifier.support.wording import counted

_MAX_FACTS = 3


def facts(inspection: Inspection) -> list[Fact]:
    """Return the states, the first tests and their failures."""
    opened = inspection.opened
    found = []
    for side, state in sorted(opened.predicate.source.states.items()):
        what = "commit" if state.commit else "tree"
        found.append(Fact(f"{side.capitalize()} {what}", state.commit or state.tree))
    failures = list(dict.fromkeys(map(describe, opened.flip.judgement.failures.values())))
    for label, values in (("Test", opened.predicate.claim.tests), ("Failure", failures)):
        found += [Fact(label, value) for value in values[:_MAX_FACTS]]
        if len(values) > _MAX_FACTS:
            found.append(Fact("And", counted(len(values) - _MAX_FACTS, f"more {label.lower()}")))
    return found


def columns(inspection: Inspection) -> dict[str, str]:
    """Return a flip's columns in a collection's table."""
    case = inspection.opened.flip
    states = inspection.opened.predicate.source.states
    commits = {side: state.commit or "" for side, state in states.items()}
    failure = next(iter(case.judgement.failures.values()), None)
    neighbours = inspection.basis.neighbours
    return {
        "buggy_commit": commits.get(BUGGY, ""),
        "fixed_commit": commits.get(FIXED, ""),
        "tests": str(len(case.claim.tests)),
        "first_test": next(iter(case.claim.tests), ""),
        "failure": describe(failure) if failure else "",
        "reach": inspection.basis.reach or "",
        "neighbours": neighbours.text if neighbours else "",
    }


def sections(inspection: Inspection, *, full: bool) -> dict[str, Any]:
    """Return what the template needs. Its module is imported here, so that only a page waits for Pygments."""
    from verifier.publish.reports.kinds import flip_page

    return flip_page.sections(inspection, full=full)
