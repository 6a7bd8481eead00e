"""Does an exhibit's test pass on this code?"""

import dataclasses

from exhibit_format.errors import CannotRun
from exhibit_format.model.flip import BUGGY
from verifier.reuse.code import Code
from verifier.reuse.results import RetestResult, could_not_run
from verifier.reuse.retester import Retester


def retest(retester: Retester, code: Code) -> RetestResult:
    """Run the exhibit's tests on some code, and return how they did."""
    try:
        result = confirm_pass(retester, retester.attempt(code.files))
    except CannotRun as error:
        result = could_not_run(error)
    return dataclasses.replace(result, warnings=(*code.warnings, *result.warnings))


def confirm_pass(retester: Retester, result: RetestResult) -> RetestResult:
    """Return the result, but turn a pass into `inconclusive` unless the buggy state still fails here.

    A pass means nothing where the buggy state, built and run in the same way, would pass too.
    """
    if result.kind != "passes":
        return result
    control = retester.attempt(retester.states[BUGGY].files, 1)
    if control.kind == "still-fails":
        return result
    message = f"the tests pass, but the exhibit's own failure does not show here; on its buggy state {control.message}"
    reason = "not-reproduced"
    cannot_run = None
    if control.cannot_run:
        reason = control.cannot_run.reason
        cannot_run = CannotRun(reason, message, control.cannot_run.hint)
    return dataclasses.replace(
        result, kind="inconclusive", message=message, reason=reason, cannot_run=cannot_run, log=control.log
    )
