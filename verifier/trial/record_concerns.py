"""The concerns that the records of a flip show, in any language."""

from collections.abc import Iterable, Iterator

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records2 import RunRecord2
from exhibit_format.model.test_ids import file_of, selectors_of, without_parameters
from exhibit_format.rules.evidence import ALONE, OLD_TESTS, OLD_TESTS_BEFORE, Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.judge import contacts_with_change, function_of
from exhibit_format.rules.flip2.neighbours import Round
from exhibit_format.rules.flip2.results import version2
from verifier.ecosystems.review import Concern, EditedTest, TestEdits
from verifier.support.wording import some_of

_MAX_ID_CHARACTERS = 500  # the selectors of a hostile id would fill the memory


def concerns_in_records(case: FlipCase, records: Records, edits: TestEdits) -> Iterator[Concern]:
    """Yield what one set of records shows: the author's, or a replay's."""
    rounds = [Round(version2(run)) for run in records.neighbours.get(FIXED, ())]
    yield from _broken_further_tests(FlipCase(case.claim, case.sides, records, case.judgement))
    yield from _opened_files(case, records)
    yield from _new_tests_that_do_not_pass(rounds, edits)
    yield from _other_cases_that_fail(case, rounds)
    yield from _neighbours_that_fail_under_new_ids(case, records, rounds, edits)
    yield from _old_tests_that_fail(records, rounds, _edits_to_report(case, records, edits))
    yield from _tests_that_need_others(case, records)
    if rounds:
        left_out = rounds[0].run.out_of_time
        yield from _by_file("neighbours-not-run", left_out, "There was no time to run {}, which the fix may break.")


def _by_file(code: str, tests: Iterable[str], template: str) -> Iterator[Concern]:
    """Yield one concern for each file of the tests, whose names go into the template."""
    by_file: dict[str, list[str]] = {}
    for test in tests:
        by_file.setdefault(file_of(test), []).append(test)
    for path, in_file in sorted(by_file.items()):
        yield Concern(code, path, template.format(some_of(in_file)))


def _broken_further_tests(case: FlipCase) -> Iterator[Concern]:
    if case.records.also:  # later rules judge such tests
        _, broken = case.further_tests()
        yield from _by_file("breaks-tests", broken, "The fix breaks {}, which passed without it.")


def _opened_files(case: FlipCase, records: Records) -> Iterator[Concern]:
    for contact in contacts_with_change(records.traces, case.sides):
        if contact.how == "opened":
            message = (
                f"The test itself opens the changed file {contact.path}, which may be its input or expected answer."
            )
            yield Concern("changed-input", contact.path, message)


def _new_tests_that_do_not_pass(rounds: Iterable[Round], edits: TestEdits) -> Iterator[Concern]:
    failing = set()
    skipped = set()
    for each in rounds:
        failing |= {test for test in each.failed if without_parameters(test) in edits.written}
        for test in each.run.tests:
            is_skipped = any(phase.outcome in ("skipped", "xfailed") for phase in test.phases())
            if is_skipped and without_parameters(test.id) in edits.marked:
                skipped.add(test.id)
    yield from _by_file("new-test-fails", failing, "The fix adds or edits {}, which failed on the fix in some run.")
    template = "The fix adds or edits {}, which is skipped or expected to fail on the fix."
    yield from _by_file("new-test-skipped", skipped, template)


def _other_cases_that_fail(case: FlipCase, rounds: list[Round]) -> Iterator[Concern]:
    """Yield the failing cases of a named test's function, which the judge admits if the fix changes only test data."""
    if rounds:
        functions = set(map(function_of, case.claim.tests))
        failing = [test for test in rounds[0].failed if function_of(test) in functions]
        yield from _by_file("other-case-fails", failing, "Another case of a named test, {}, fails on the fix.")


def _neighbours_that_fail_under_new_ids(
    case: FlipCase, records: Records, rounds: list[Round], edits: TestEdits
) -> Iterator[Concern]:
    """Yield the neighbours that fail on the fix, and that the judge cannot compare since their ids have changed.

    That happens if the product makes a test's name or its parameters.
    """
    buggy_runs = records.neighbours.get(BUGGY)
    if not rounds or not buggy_runs:
        return
    before = Round(version2(buggy_runs[0]))
    vanished = before.passed - {test.id for test in rounds[0].run.tests}
    if not vanished:
        return
    files = set(map(file_of, vanished))
    named = set(map(function_of, case.claim.tests))
    new_ids = rounds[0].failed.keys() - {test.id for test in before.run.tests}
    unreported = {test for test in new_ids if without_parameters(test) not in edits.written}
    failing = [test for test in unreported if file_of(test) in files and function_of(test) not in named]
    template = "On the fix, {} fails, and a test of that file which passed without the fix is gone."
    yield from _by_file("breaks-tests", failing, template)


def _edits_to_report(case: FlipCase, records: Records, edits: TestEdits) -> list[EditedTest]:
    """Return the edited tests that need an answer.

    Older rules never run an old test, and many honest fixes reword an assertion. So under those, a changed assertion
    counts only in a named test, whose new form is known to fail on the old code.
    """
    if _should_have_observations(records):
        return edits.edited
    named = set(map(without_parameters, case.claim.tests))
    return [test for test in edits.edited if test.how in ("deletes", "skips") or test.selector in named]


def _old_tests_that_fail(records: Records, rounds: list[Round], edited: list[EditedTest]) -> Iterator[Concern]:
    """Yield what the run of the old tests shows, and what the source shows of those that it did not reach."""
    observed: set[str] = set()
    if OLD_TESTS in records.observations:
        old = Round(version2(records.observations[OLD_TESTS]))
        failing = _selected(old.failed, edited)
        if rounds:  # a test that fails in its new form too was not edited to match the fix
            failing -= rounds[0].failed.keys()
        if OLD_TESTS_BEFORE in records.observations:
            failing -= Round(version2(records.observations[OLD_TESTS_BEFORE])).failed.keys()
        unloadable = old.unloadable_files - set(map(file_of, failing))
        template = "The fix deletes, skips or edits {}, whose old form fails on the fixed code."
        yield from _by_file("old-test-fails", failing | unloadable, template)
        observed = {selector for test in old.run.tests for selector in selectors_of(test.id[:_MAX_ID_CHARACTERS])}
        observed |= {file_of(part.id) for part in old.run.collection} | old.unloadable_files
        if old.run.ending == "exited" and old.run.reported_status is not None and old.run.tests:
            return
    for test in edited:
        if test.how and test.selector not in observed:
            message = f"The fix {test.how} {test.selector}, and no run shows that its old form still passes."
            yield Concern("old-test-edited", file_of(test.selector), message)
        elif _should_have_observations(records) and test.selector not in observed:
            message = f"The fix edits {test.selector} or what it relies on, and its old form was not run."
            yield Concern("not-observed", file_of(test.selector), message)


def _selected(tests: Iterable[str], edited: Iterable[EditedTest]) -> set[str]:
    selectors = {test.selector for test in edited}
    return {test for test in tests if selectors.intersection(selectors_of(test[:_MAX_ID_CHARACTERS]))}


def _tests_that_need_others(case: FlipCase, records: Records) -> Iterator[Concern]:
    if ALONE in records.observations:
        failing = Round(version2(records.observations[ALONE])).failed
        yield from _by_file("needs-other-tests", failing, "On the fix, {} passes only after other tests have run.")
    elif len(case.claim.tests) > 1 and _should_have_observations(records):
        path = file_of(case.claim.tests[-1])
        yield Concern("not-observed", path, f"No run shows that the tests of {path} pass alone, as well as together.")


def _should_have_observations(records: Records) -> bool:
    """Return whether these are records of the version that comes with observations."""
    return any(isinstance(run, RunRecord2) for run in records.runs.get(FIXED, ())[:1])
