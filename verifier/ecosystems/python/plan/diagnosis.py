"""Reading a trial that went wrong, to steer the next try. Nothing here bears on a verdict."""

import re
from collections.abc import Collection, Iterator

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import Failure
from exhibit_format.rules.flip1.results import matches
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.pack.candidate_runs import ONLY_A_WARNING, CandidateRuns, Choice

_LOG_CHARACTERS = 200_000
_MODULE = re.compile(r"(?:No module named|could not import) ['\"]([\w.]+)")
_FIXTURE = re.compile(r"fixture '([^']+)' not found")
_OPTIONS = re.compile(r"(?:unrecognized arguments|Unknown config option|Missing required plugins): ([^\n]+)")
_MARK = re.compile(r"'(\w+)' not found in `markers`|Unknown pytest\.mark\.(\w+)")


def find_trouble(candidates: CandidateRuns, choice: Choice) -> MissingDependencies | None:
    """What the environment may be to blame for."""
    sound_side = candidates.sound_side
    doubtful = _doubtful_tests(candidates, choice)
    texts = [*candidates.load_failures.values()]
    texts += [failure.message for failure in _failures(candidates, doubtful) if matches(failure, "ImportError")]
    wanted = "passed" if sound_side == FIXED else "failed"
    unsound = any(candidates.result(sound_side, test).kind != wanted for test in doubtful)
    unsound |= any(side == sound_side for side, _ in candidates.load_failures)
    unsound |= sound_side == BUGGY and not choice.complete and bool(choice.dropped or doubtful)
    trouble = read_trouble(
        texts, candidates.skips(doubtful), [run.log for run in candidates.runs[sound_side] if unsound]
    )
    return trouble if unsound or trouble.modules else None


def read_trouble(messages: list[str], skips: list[str], logs: list[bytes]) -> MissingDependencies:
    log = "\n".join(each[-_LOG_CHARACTERS:].decode(errors="replace") for each in logs)
    return MissingDependencies(
        modules=_each_once(_MODULE.findall("\n".join([*messages, *skips]))),
        fixtures=_each_once(_FIXTURE.findall(log)),
        options=_each_once([word.strip(",") for line in _OPTIONS.findall(log) for word in line.split()]),
        marks=_each_once(["".join(found) for found in _MARK.findall(log)]),
        skips=_each_once(skips),
        log=log,
    )


def warnings_decide(candidates: CandidateRuns, choice: Choice) -> bool:
    if any(matches(failure, "Warning") for failure in _failures(candidates, _doubtful_tests(candidates, choice))):
        return True
    raised = [part.raised for runs in candidates.runs.values() for run in runs for part in run.record.collection]
    return any(each and (matches(each, "Warning") or "warning" in each.message.lower()) for each in raised)


def flipping_warning(candidates: CandidateRuns) -> str | None:
    """The class of a warning that fails a test on the buggy side alone."""
    failures = (
        candidates.result(BUGGY, test).failure
        for test in candidates.tests
        if candidates.why_not(test) == ONLY_A_WARNING
    )
    return next((failure.exception.rpartition(".")[2] for failure in failures if failure), None)


def _doubtful_tests(candidates: CandidateRuns, choice: Choice) -> Collection[str]:
    """With nothing that flips, any test might be the one that was meant."""
    return choice.tests if choice.flips else {*choice.tests, *candidates.tests}


def _failures(candidates: CandidateRuns, tests: Collection[str]) -> Iterator[Failure]:
    return (
        failure for side in candidates.results for test in tests if (failure := candidates.result(side, test).failure)
    )


def _each_once(items: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
