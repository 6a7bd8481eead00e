"""Reading a trial that went wrong, to steer the next try and to advise the author. Nothing here bears on a verdict."""

import re
from collections.abc import Collection, Iterator

from exhibit_format.claims.flip import BUGGY, FIXED
from exhibit_format.claims.judge import Judgement
from exhibit_format.claims.records import Failure
from exhibit_format.claims.results import matches
from verifier.pack.survey import Choice, Survey
from verifier.pack.trouble import Trouble

_LOG_CHARACTERS = 200_000
_MODULE = re.compile(r"(?:No module named|could not import) ['\"]([\w.]+)")
_FIXTURE = re.compile(r"fixture '([^']+)' not found")
_OPTIONS = re.compile(r"(?:unrecognized arguments|Unknown config option|Missing required plugins): ([^\n]+)")
_MARK = re.compile(r"'(\w+)' not found in `markers`|Unknown pytest\.mark\.(\w+)")
_NEW_NAME = re.compile(r"cannot import name '(\w+)'|No module named '([\w.]+)'|has no attribute '(\w+)'")

_HINTS = {
    "no-change": "the fix has to change product code; --test-file '!PATH' says that a file among the tests is product",
    "tampered": "have the test work on a copy, such as one in tmp_path",
    "timeout": "if the hang is the bug, add --expect timeout; if the test is slow, raise --timeout",
    "crashed": "if the crash is the bug, add --expect crash",
    "not-run": "a test that is skipped, deselected or expected to fail proves nothing; --pytest-arg can select it",
    "flaky": "each run has its own hash seed and a fresh tree; look for what else the test depends on",
    "passes-on-buggy": "the test has to fail without the fix; --buggy and --base name an earlier state",
    "wrong-failure": "correct --expect, if this failure is the bug",
    "fails-on-fixed": "tests run with no network and none of your variables; see --with, --env and --python",
    "vacuous": "the test has to run the changed code; reading its source does not count",
}


def find_trouble(survey: Survey, choice: Choice) -> Trouble | None:
    """What the environment may be to blame for."""
    sound_side = list(survey.results)[-1]
    doubtful = _doubtful_tests(survey, choice)
    texts = [*survey.load_failures.values()]
    texts += [failure.message for failure in _failures(survey, doubtful) if matches(failure, "ImportError")]
    skips = [each.note for test in doubtful if (each := survey.result(sound_side, test)).kind == "not-run"]
    skips += [part.note for run in survey.runs[sound_side] for part in run.record.collection if part.note]
    wanted = "passed" if sound_side == FIXED else "failed"
    unsound = any(survey.result(sound_side, test).kind != wanted for test in doubtful)
    unsound |= any(side == sound_side for side, _ in survey.load_failures)
    unsound |= sound_side == BUGGY and not choice.complete and bool(choice.dropped or doubtful)
    modules = _MODULE.findall("\n".join([*texts, *skips]))
    if not unsound and not modules:
        return None
    logs = [run.log[-_LOG_CHARACTERS:].decode(errors="replace") for run in survey.runs[sound_side] if unsound]
    log = "\n".join(logs)
    return Trouble(
        modules=_each_once(modules),
        fixtures=_each_once(_FIXTURE.findall(log)),
        options=_each_once([word.strip(",") for line in _OPTIONS.findall(log) for word in line.split()]),
        marks=_each_once(["".join(found) for found in _MARK.findall(log)]),
        skips=_each_once(skips),
        log=log,
    )


def warnings_decide(survey: Survey, choice: Choice) -> bool:
    if any(matches(failure, "Warning") for failure in _failures(survey, _doubtful_tests(survey, choice))):
        return True
    raised = [part.raised for runs in survey.runs.values() for run in runs for part in run.record.collection]
    return any(each and (matches(each, "Warning") or "warning" in each.message.lower()) for each in raised)


def hint_for(judgement: Judgement, advice: str | None) -> str | None:
    cause = judgement.cause
    if judgement.reason == "setup-error" and judgement.side == BUGGY and not advice:
        if cause and (found := _NEW_NAME.search(cause.message)):
            name = "".join(filter(None, found.groups()))
            return f"the buggy side has no {name}, so any test that imports it fails there; use what both sides have"
        return "the test has to get as far as its own body on the buggy side"
    could_be_environment = judgement.reason in ("setup-error", "not-run", "fails-on-fixed", "wrong-failure")
    return (advice if could_be_environment else None) or _HINTS.get(judgement.reason or "")


def _doubtful_tests(survey: Survey, choice: Choice) -> Collection[str]:
    """With nothing that flips, any test might be the one that was meant."""
    return choice.tests if choice.flips else {*choice.tests, *survey.tests}


def _failures(survey: Survey, tests: Collection[str]) -> Iterator[Failure]:
    return (failure for side in survey.results for test in tests if (failure := survey.result(side, test).failure))


def _each_once(items: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
