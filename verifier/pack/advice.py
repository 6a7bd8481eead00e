"""What to tell an author whose claim the judge refused: the cause, and what to try next."""

import re

from exhibit_format.git import paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.model.test_ids import file_of
from verifier.pack.environment_search import EnvironmentAttempt
from verifier.pack.missing_programs import is_installed, lacking_programs
from verifier.pack.missing_system_data import missing_system_data_hint
from verifier.pack.proposal import Proposal
from verifier.sandbox.ceilings import ceiling_hint
from verifier.support.wording import some_of
from verifier.trial.flip_runs import Trial, missing_ids_note

_NEW_NAME = re.compile(r"cannot import name '(\w+)'|No module named '([\w.]+)'|has no attribute '(\w+)'")
_MOST_PROGRAMS = 4
_NO_FLIP = ("passes-on-buggy", "not-run", "fails-on-fixed")

HINTS = {
    "no-change": "the fix has to change product code; --test-file '!PATH' says that a file among the tests is product",
    "tampered": "have the test work on a copy, such as one in tmp_path",
    "timeout": "if the hang is the bug, add --expect timeout --timeout 10; if the test is only slow, raise --timeout",
    "crashed": "if the crash is the bug, add --expect crash",
    "setup-error": "tests run with no network and none of your variables; see --with, --env and --python",
    "not-run": "a skipped or deselected test proves nothing; --python, --with, --env or --pytest-arg may make it run",
    "flaky": "each run has its own hash seed and a fresh tree; look for what else the test depends on",
    "passes-on-buggy": "the test has to fail without the fix; --buggy and --base name an earlier state",
    "wrong-failure": "correct --expect, if this failure is the bug",
    "fails-on-fixed": "tests run with no network and none of your variables; see --with, --env and --python",
    "vacuous": "the test has to run the changed code; reading its source does not count",
}


def explain(trial: Trial, proposal: Proposal, environment_attempt: EnvironmentAttempt) -> tuple[str, str | None]:
    judgement, run, tests = trial.judgement, trial.objected_run, environment_attempt.choice.tests
    if run and run.ceiling:
        return judgement.detail, ceiling_hint(run.ceiling)
    if judgement.reason == "not-run" and run and (note := missing_ids_note(tests, run)):
        return judgement.detail + note, environment_attempt.advice or "name a test, or just its module, with --test"
    tried = environment_attempt.candidates.tests
    if judgement.reason in _NO_FLIP and not environment_attempt.choice.flips and len(tried) > len(tests):
        message = f"none of the {len(tried):,} tests in {some_of(map(file_of, tried))} flips; {judgement.detail}"
        return message, _hint(trial, proposal, environment_attempt)
    return judgement.detail, _hint(trial, proposal, environment_attempt)


def _hint(trial: Trial, proposal: Proposal, environment_attempt: EnvironmentAttempt) -> str | None:
    judgement = trial.judgement
    if judgement.reason in ("timeout", "crashed") and judgement.side == FIXED:
        return "the fixed side has to run to its end; if the test is only slow, raise --timeout"
    if judgement.reason == "passes-on-buggy" and environment_attempt.warning:
        return (
            f"without the fix there is only a warning; if that is the bug, add --expect {environment_attempt.warning}"
        )
    if judgement.reason in (*_NO_FLIP, "setup-error", "wrong-failure"):
        if names := lacking_programs(environment_attempt.candidates, environment_attempt.choice, proposal):
            return _on_programs(names[:_MOST_PROGRAMS])
        if environment_attempt.python_advice:
            return environment_attempt.python_advice
        system_hint = missing_system_data_hint(environment_attempt.candidates, environment_attempt.choice, proposal)
        if system_hint and judgement.reason != "passes-on-buggy":
            return "; ".join(filter(None, [system_hint, environment_attempt.advice]))
    is_explained = environment_attempt.advice and not _lacks_an_added_module(judgement.cause, proposal)
    if judgement.reason == "setup-error" and not is_explained and _only_on_buggy(environment_attempt):
        return _on_new_name(judgement.cause, proposal) or "the test has to get as far as its own body on the buggy side"
    could_be_environment = judgement.reason in ("setup-error", "not-run", "fails-on-fixed", "wrong-failure")
    return (environment_attempt.advice if could_be_environment else None) or HINTS.get(judgement.reason or "")


def _on_programs(names: list[str]) -> str:
    options = " ".join(f"--program {name}" for name in names)
    absent = [name for name in names if not is_installed(name)]
    install = f"install {some_of(absent)} and " if absent else ""
    return f"the tests look for {some_of(names)}, which an exhibit carries only if asked: {install}add {options}"


def _only_on_buggy(environment_attempt: EnvironmentAttempt) -> bool:
    """Whether the fixed side gets to every chosen test, so that the environment is not to blame."""
    candidates = environment_attempt.candidates
    return FIXED in candidates.results and not any(
        (FIXED, file_of(test)) in candidates.load_failures or candidates.result(FIXED, test).kind == "setup-error"
        for test in environment_attempt.choice.tests
    )


def _lacks_an_added_module(cause: Failure | None, proposal: Proposal) -> bool:
    """Return whether the failure is the import of a module that only the fixed side has."""
    found = _NEW_NAME.search(cause.message) if cause and FIXED in proposal.states else None
    return bool(found and found[2] and _added_module(found[2], proposal))


def _on_new_name(cause: Failure | None, proposal: Proposal) -> str | None:
    if not cause or not (found := _NEW_NAME.search(cause.message)):
        return None
    name = "".join(filter(None, found.groups()))
    hint = f"the buggy side has no {name}, so any test that imports it fails there; use what both sides have"
    if found[2] and (place := _added_module(name, proposal)):
        return f"{hint}, or add --test-file {place} if that only serves the tests"
    return f"{hint}, or import {name} only inside the tests that need it"


def _added_module(name: str, proposal: Proposal) -> str | None:
    """The file or package that the fix adds for a top-level name. A part of an existing package is product code."""
    for path in sorted(proposal.states[FIXED].files.keys() - proposal.states[BUGGY].files.keys()):
        if paths.name(path) == f"{name}.py":
            return path
        if f"/{path}".endswith(f"/{name}/__init__.py"):
            return paths.parent(path)
    return None
