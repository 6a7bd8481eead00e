"""Grade some code by an exhibit's tests, as a fix would be judged. Commits, patches and predictions all come here."""

import dataclasses
from collections.abc import Callable
from functools import partial

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Files
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.reuse.code import Code
from verifier.reuse.neighbours import Round, check_neighbours, run_first_round
from verifier.reuse.reach import ReachCheck, check_reach
from verifier.reuse.results import RetestResult, could_not_run
from verifier.reuse.retester import PreparedCode, Retester
from verifier.sandbox.parallel import run_all
from verifier.support.wording import some_of
from verifier.trial.concerns import concerns_of_patch
from verifier.trial.strictness import strict_refusal
from verifier.verify.emulated_runs import inconclusive


def retest(retester: Retester, code: Code, *, strict: bool = False) -> RetestResult:
    """Run the exhibit's tests on some code, and return how they did. With `strict`, a concern is an error."""
    try:
        with retester.progress.about(code.label):
            result = _grade(retester, code.files)
    except CannotRun as error:
        result = could_not_run(error)
    if strict and result.kind == "passes":
        result = dataclasses.replace(result, refusal=strict_refusal(result.concerns))
    return dataclasses.replace(result, warnings=(*code.warnings, *result.warnings))


def _grade(retester: Retester, code: Files, opened_by_tests: frozenset[str] = frozenset()) -> RetestResult:
    prepared = retester.prepare(code, opened_by_tests=opened_by_tests)
    if isinstance(prepared, RetestResult):
        return prepared
    result = retester.run(prepared)
    if result.kind == "inconclusive":
        return result
    # The control runs alone, since a hang that is only due to busy cores would confirm any patch.
    result = _confirmed_by_control(retester, result)
    if result.kind != "passes":
        return result

    reach, first_round = _trace_and_run_neighbours(retester, prepared, result)
    # The trace can show expected answers that reading the tests did not. The code is then graded without its own.
    if reach.opened_by_tests and not opened_by_tests:
        support = retester.change_filter.test_support
        if support(code, reach.opened_by_tests) != support(code):
            return _grade(retester, code, reach.opened_by_tests)
    if reach.objection:
        message = f"the tests pass, but {reach.objection}"
        return dataclasses.replace(result, kind="inconclusive", reason="vacuous", message=message)
    concerns = concerns_of_patch(retester.opened, prepared.code, reach.traces)
    return _with_neighbours(retester, prepared, dataclasses.replace(result, concerns=tuple(concerns)), first_round)


def _trace_and_run_neighbours(
    retester: Retester, prepared: PreparedCode, passed: RetestResult
) -> tuple[ReachCheck, Round]:
    """Make the traced run and the first round of the neighbours, side by side."""
    retester.progress.step("Tracing the tests, and running the neighbouring tests")
    tasks: list[Callable[[], ReachCheck | Round]] = [
        partial(check_reach, retester, prepared, passed.records),
        partial(run_first_round, retester, prepared),
    ]
    reach, first_round = run_all(tasks, retester.context.sandbox)
    assert isinstance(reach, ReachCheck) and isinstance(first_round, Round)
    return reach, first_round


def _confirmed_by_control(retester: Retester, result: RetestResult) -> RetestResult:
    """Return the result, or `inconclusive` if the exhibit's own states, built and run the same way, now behave alike.

    A pass means nothing where the buggy state passes too, and a failure nothing where the fixed state fails too.
    """
    if result.kind == "passes":
        control = _run_control(retester, BUGGY)
        if control.kind == "still-fails":
            return result
        problem = "the tests pass, but the exhibit's own failure does not show here; on its buggy state"
    elif retester.has_fix:
        control = _run_control(retester, FIXED)
        if control.kind == "passes":
            return result
        problem = "the tests fail, but the exhibit's own fix does not pass here either; on its fixed state"
    else:
        return result
    message = f"{problem} {control.message}"
    reason = "not-reproduced"
    cannot_run = None
    if control.cannot_run:
        reason = control.cannot_run.reason
        cannot_run = CannotRun(reason, message, control.cannot_run.hint)
    elif result.emulated:
        cannot_run = inconclusive(result.emulated, message)
        reason, message = cannot_run.reason, cannot_run.message
    return dataclasses.replace(
        result, kind="inconclusive", message=message, reason=reason, cannot_run=cannot_run, log=control.log
    )


def _run_control(retester: Retester, side: str) -> RetestResult:
    with retester.progress.about(f"the exhibit's {side} state, as a control"):
        return retester.attempt(retester.states[side].files, 1)


def _with_neighbours(retester: Retester, prepared: PreparedCode, passed: RetestResult, first: Round) -> RetestResult:
    """Return the result of code that passes the named tests, once the neighbours have had their say."""
    check = check_neighbours(retester, prepared, first)
    result = dataclasses.replace(passed, kept=check.kept, broken=check.broken)
    if check.unchecked:
        warning = f"the exhibit had no time for these neighbours, so they are not checked: {some_of(check.unchecked)}"
        result = dataclasses.replace(result, warnings=(*result.warnings, warning))
    if check.broken:
        message = f"the code breaks tests that pass without it and with the exhibit's fix: {some_of(check.broken)}"
        if not retester.has_fix:
            message = f"the code breaks tests that pass without it: {some_of(check.broken)}"
        return dataclasses.replace(result, kind="breaks-tests", message=message, log=check.log)
    if check.unfixed:
        message = f"these fail when their whole file runs, and pass with the exhibit's fix: {some_of(check.unfixed)}"
        return dataclasses.replace(result, kind="fails-differently", message=message, log=check.log)
    if check.tampering:
        message = f"the run of the neighbouring tests {check.tampering}"
        return dataclasses.replace(result, kind="inconclusive", reason="tampered", message=message, log=check.log)
    return result
