"""Tell an author whose claim the judge refused what the cause is, and what to try next."""

import shlex

from exhibit_format.git.trees import changed_paths
from exhibit_format.git.withheld import changed_withheld_paths, withheld_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim, Waiver
from exhibit_format.model.records import Failure
from exhibit_format.model.records2 import Missing, RunRecord2
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.withheld import WithheldNames
from verifier.ecosystems.planning import MissingName, Symptoms
from verifier.pack.candidate_search import EnvironmentAttempt
from verifier.pack.choice import likely_meant
from verifier.pack.proposal import Proposal
from verifier.pack.service_hints import hint_on_services
from verifier.rootfs.program_names import is_installed
from verifier.sandbox.ceilings import ceiling_hint
from verifier.source.intake import Intake
from verifier.support.wording import some_of
from verifier.trial.flip_runs import Trial, missing_ids_note
from verifier.trial.harness import Run

_MAX_PROGRAMS = 4

# Groups of the judge's reasons.
_NO_FLIP = ("passes-on-buggy", "not-run", "fails-on-fixed")
_MAY_COME_FROM_THE_SYSTEM = (*_NO_FLIP, "setup-error", "wrong-failure")
_MAY_COME_FROM_A_DEPENDENCY = ("setup-error", "not-run", "fails-on-fixed", "wrong-failure")
_MAY_COME_FROM_A_CONVERSION = ("setup-error", "passes-on-buggy", "wrong-failure", "fails-on-fixed")

_CONVERSION_HINT = "a test may need a file as .gitattributes converts it in a checkout, which the note names"
_NO_KNOWN_CAUSE = "exf sees nothing that an option would supply, so read the log, and try the test in a fresh clone"

# By reason, for when nothing more specific is known.
_HINTS = {
    "tampered": "have the test work on a copy, such as one in a temporary folder",
    "timeout": "if the hang is the bug, add --expect timeout --timeout 10; if the test is only slow, raise --timeout",
    "crashed": "if the crash is the bug, add --expect crash",
    "setup-error": f"the tests have to load and be set up; {_NO_KNOWN_CAUSE}",
    "not-run": "a test that is skipped, deselected or expected to fail proves nothing; remove the cause",
    "flaky": "each run has its own hash seed and a fresh tree; look for what else the test depends on",
    "passes-on-buggy": "the test has to fail without the fix; --buggy and --base name an earlier state",
    "wrong-failure": "correct --expect, if this failure is the bug",
    "fails-on-fixed": f"the test has to pass with the fix; {_NO_KNOWN_CAUSE}",
    "vacuous": "the test has to run the changed code; reading its source does not count",
    "new-name": "the test has to fail for the bug itself; write it with names that the buggy code has",
}
_VACUOUS_UNDER_FLIP2 = (
    "the test has to run code that the fix changes, or have the product or a child process read a changed file; "
    "reading the source does not count, nor does a change to a comment, a docstring or a version"
)
_FAILS_AMONG_NEIGHBOURS = "the fix has to hold for every parameter of the test, and when its whole module runs"

# By the waiver that would set the judge's objection aside.
_WAIVER_HINTS: dict[Waiver, str] = {
    "new-name": "test the bug through names that both sides have; if the new name is the fix, add --waive new-name",
    "breaks-tests": "mend the fix, or update the tests that it outdates; to pack it as it is, add --waive breaks-tests",
    "data-only": "if that file is the product, such as a schema or a template, add --waive data-only",
    "dependency-change": "if the fix is another version of a dependency, add --waive dependency-change",
}


def explain(
    trial: Trial, proposal: Proposal, attempt: EnvironmentAttempt, *, checkout_differs: bool
) -> tuple[str, str | None]:
    """Return a message and a hint for a trial's verdict. `checkout_differs` is as in `Intake`."""
    message, hint = _message_and_hint(trial, proposal, attempt)
    if checkout_differs and trial.judgement.reason in _MAY_COME_FROM_A_CONVERSION:
        hint = f"{hint}; or {_CONVERSION_HINT}" if hint else _CONVERSION_HINT
    return message, hint


def hint_on_no_change(proposal: Proposal) -> str:
    """Return the hint for states whose sides are the same."""
    states = proposal.states
    withheld = changed_withheld_paths(states.values())
    if withheld:
        return f"the fix has to change a file that the exhibit carries, and {some_of(withheld)} is withheld"
    hint = "the fix has to change product code; if an earlier commit does that, name both ends with --buggy and --fixed"
    modules = set(map(file_of, proposal.claim.tests))
    changed = changed_paths(states[BUGGY].files, states[FIXED].files)
    # A module that holds named tests is a test file whatever the options say.
    helpers = [path for path in changed - modules if not proposal.planner.discovery.has_test_name(path)]
    if helpers:
        path = min(helpers)
        hint += f"; if {path} is product, add --test-file {shlex.quote('!' + path)}"
    return hint


def with_worktree_hint(hint: str | None, intake: Intake) -> str | None:
    """Return a hint, led by one on `--worktree` if the last commit was tried and the fix may not be in it."""
    if not intake.leaves_out_changes:
        return hint
    on_worktree = "exf tried the last commit, so if the fix is not committed yet, add --worktree"
    return f"{on_worktree}; otherwise {hint}" if hint else on_worktree


def _hint_on_withheld_files(trial: Trial, proposal: Proposal) -> str | None:
    """Return a hint if the failure that the judge objects to is about a withheld file."""
    cause = trial.judgement.cause
    withheld = withheld_paths(proposal.states.values())
    if not cause or not withheld:
        return None
    missing = proposal.planner.hints.missing_name(cause, ())
    module = Missing(kind="module", name=missing.name) if missing else None
    path = WithheldNames(withheld, run_kind(proposal.run).test_file_rule.code_endings).named_by(cause, module)
    if not path:
        return None
    return f"the tests need {path}, which is withheld: pack from a clone that has it, and do not withhold it"


def _message_and_hint(trial: Trial, proposal: Proposal, attempt: EnvironmentAttempt) -> tuple[str, str | None]:
    judgement = trial.judgement
    run = trial.objected_run
    if judgement.waiver:
        hint = _WAIVER_HINTS[judgement.waiver]
        helper = _added_module_that_tests_import(run, proposal) if run else None
        if helper:
            hint += f"; if {helper} only serves the tests, add --test-file {helper}"
        return judgement.detail, hint
    on_withheld_files = _hint_on_withheld_files(trial, proposal)
    if on_withheld_files:
        return judgement.detail, on_withheld_files
    if trial.neighbours and judgement.reason == "fails-on-fixed":
        return judgement.detail, _FAILS_AMONG_NEIGHBOURS
    if run and run.ceiling:
        return judgement.detail, ceiling_hint(run.ceiling)
    if run and judgement.reason == "not-run":
        note = missing_ids_note(attempt.choice.tests, run)
        if note:
            advice = attempt.conclusion.dependency_advice
            advice = advice or proposal.planner.hints.missing_surroundings(_symptoms(proposal, attempt))
            return judgement.detail + note, advice or "name a test, or just its module, with --test"

    message = judgement.detail
    tried = attempt.candidates.tests
    if judgement.reason in _NO_FLIP and not attempt.choice.flips and len(tried) > len(attempt.choice.tests):
        message = f"none of the {len(tried):,} tests in {some_of(map(file_of, tried))} flips; {message}"
    return message, _hint(trial, proposal, attempt)


def _added_module_that_tests_import(run: Run, proposal: Proposal) -> str | None:
    """Return the path of a module that the fix adds, and that a test file of this run had to do without."""
    if not isinstance(run.record, RunRecord2):
        return None
    added_paths = proposal.states[FIXED].files.keys() - proposal.states[BUGGY].files.keys()
    for missing in run.record.missing_imports:
        path = proposal.planner.hints.added_module(missing.name, added_paths)
        if path:
            return path
    return None


def _hint(trial: Trial, proposal: Proposal, attempt: EnvironmentAttempt) -> str | None:
    """Return the most specific hint that applies."""
    reason = trial.judgement.reason
    conclusion = attempt.conclusion
    if reason in ("timeout", "crashed") and trial.judgement.side == FIXED:
        return "the fixed side has to run to its end; if the test is only slow, raise --timeout"
    if reason == "vacuous" and isinstance(proposal.claim, Flip2Claim):
        return _VACUOUS_UNDER_FLIP2
    if reason == "wrong-failure" and trial.judgement.cause and not trial.judgement.cause.exception:
        return "this runner does not say in which way a test failed, so leave out --expect, and name a fix"
    if conclusion.flips_with_own_pins:
        return (
            f"both sides had the fix's version of {some_of(conclusion.flips_with_own_pins)}, and the test flips only "
            f"when each has the version that it pins; {_WAIVER_HINTS['dependency-change']}"
        )
    if reason == "passes-on-buggy" and conclusion.flipping_warning:
        return (
            f"without the fix there is only a warning; if that is the bug, add --expect {conclusion.flipping_warning}"
        )

    hint = None
    if reason in _MAY_COME_FROM_THE_SYSTEM:
        hint = _hint_on_system(reason, proposal, attempt)
    if not hint and reason == "setup-error" and _fixed_side_reaches_tests(attempt):
        hint = _hint_on_buggy_setup(trial.judgement.cause, proposal, attempt)
    if not hint and reason in _MAY_COME_FROM_A_DEPENDENCY:
        hint = conclusion.dependency_advice
    if not hint and reason in _MAY_COME_FROM_A_DEPENDENCY:
        hint = proposal.planner.hints.missing_surroundings(_symptoms(proposal, attempt))
    return hint or _HINTS.get(reason or "")


def _hint_on_system(reason: str | None, proposal: Proposal, attempt: EnvironmentAttempt) -> str | None:
    """Return a hint if the tests seem to miss a server, a program, another toolchain, or some of the system's data."""
    hints = proposal.planner.hints
    symptoms = _symptoms(proposal, attempt)
    on_services = hint_on_services(symptoms, attempt.candidates.harness)
    if on_services:
        return on_services
    programs = hints.missing_programs(symptoms)
    if programs:
        return _hint_on_programs(programs[:_MAX_PROGRAMS])
    if attempt.conclusion.toolchain_advice:
        return attempt.conclusion.toolchain_advice
    if reason == "passes-on-buggy":
        return None
    hint = hints.missing_system_data(symptoms)
    if hint and attempt.conclusion.dependency_advice:
        return f"{hint}; {attempt.conclusion.dependency_advice}"
    return hint


def _symptoms(proposal: Proposal, attempt: EnvironmentAttempt) -> Symptoms:
    candidates = attempt.candidates
    side = candidates.last_side
    tests = likely_meant(candidates, attempt.choice, proposal.is_new)
    return Symptoms(
        tree=candidates.harness.sides.trees[side],
        system=candidates.harness.system,
        modules=list(dict.fromkeys(map(file_of, tests))),
        failures=[failure.message for failure in candidates.failures(side, tests)],
        load_errors=candidates.load_errors_on(side),
        skips=candidates.skips(tests),
        logs=candidates.logs(side),
    )


def _hint_on_programs(names: list[str]) -> str:
    options = " ".join(f"--program {name}" for name in names)
    absent = [name for name in names if not is_installed(name)]
    install = f"install {some_of(absent)} and " if absent else ""
    return f"the tests look for {some_of(names)}, which an exhibit carries only if asked: {install}add {options}"


def _fixed_side_reaches_tests(attempt: EnvironmentAttempt) -> bool:
    """Return whether the fixed side gets to every chosen test, so that the environment is not to blame."""
    candidates = attempt.candidates
    if FIXED not in candidates.results:
        return False
    for test in attempt.choice.tests:
        if (FIXED, file_of(test)) in candidates.load_errors or candidates.result(FIXED, test).kind == "setup-error":
            return False
    return True


def _hint_on_buggy_setup(cause: Failure | None, proposal: Proposal, attempt: EnvironmentAttempt) -> str | None:
    """Return a hint for a test that only the buggy side cannot set up, or None if a dependency explains that."""
    missing: MissingName | None = None
    if cause:
        added_paths = proposal.states[FIXED].files.keys() - proposal.states[BUGGY].files.keys()
        missing = proposal.planner.hints.missing_name(cause, added_paths)
    if attempt.conclusion.dependency_advice and not (missing and missing.added_path):
        return None
    if isinstance(proposal.claim, Flip2Claim) and not (missing and missing.added_path):
        return "the test's module and what loads with it have to work on the buggy side; move that code into the test"
    if not missing:
        return "the test has to get as far as its own body on the buggy side"
    hint = f"the buggy side has no {missing.name}, so any test that imports it fails there; use what both sides have"
    if missing.added_path:
        return f"{hint}, or add --test-file {missing.added_path} if that only serves the tests"
    return f"{hint}, or import {missing.name} only inside the tests that need it"
