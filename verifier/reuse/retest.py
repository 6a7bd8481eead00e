"""Does an exhibit's test pass on this code?"""

import dataclasses

from exhibit_format.errors import CannotRun
from verifier.reuse.code import Code, buggy_code
from verifier.reuse.outcomes import Outcome, could_not_run
from verifier.reuse.retester import Retester


def retest(retester: Retester, code: Code) -> Outcome:
    try:
        outcome = controlled(retester, retester.attempt(code.files))
    except CannotRun as error:
        outcome = could_not_run(error)
    return dataclasses.replace(outcome, warnings=(*code.warnings, *outcome.warnings))


def controlled(retester: Retester, outcome: Outcome) -> Outcome:
    """A pass means nothing where the buggy state, built and run in the same way, would pass too."""
    if outcome.kind != "passes":
        return outcome
    control = retester.attempt(buggy_code(retester.opened).files, 1)
    if control.kind == "still-fails":
        return outcome
    message = f"the tests pass, but the exhibit's own failure does not show here; on its buggy state {control.message}"
    trouble = control.trouble and CannotRun(control.trouble.reason, message, control.trouble.hint)
    reason = trouble.reason if trouble else "not-reproduced"
    return dataclasses.replace(
        outcome, kind="inconclusive", message=message, reason=reason, trouble=trouble, log=control.log
    )
