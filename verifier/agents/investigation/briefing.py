"""Write what the agent is told. Each run of it starts afresh, so every brief is complete."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.agents.execution import OUTPUTS_VARIABLE
from verifier.agents.investigation.answers import INTENT_FILE, answer_file
from verifier.ecosystems.planning import TestWriting
from verifier.source.diff import diff_trees

# Together with the claim, these keep a brief short enough to be one argument.
_MAX_DIFF_BYTES = 32_000
_MAX_TEST_BYTES = 8_000
_MAX_LOG_BYTES = 8_000
_MAX_MESSAGE_BYTES = 1_000
_MAX_REFUSALS = 5

_TASK = """\
Write one {framework} test that shows this bug:

{claim}

The current folder holds the code that is said to have it, read-only.
{goal}
"""
_REVIEW = """\
Review a branch: look for something that worked before it, and that it broke. If you find
such a thing, write one {framework} test that shows it.

The current folder holds the branch, read-only. Its changes since it left its base are below.
Your test has to fail on the branch, in the body of the test, and pass on the base. In a
refusal, "the buggy side" is the branch, and "the fixed side" or "the fix" is the base.
Both sides run with the base's test files, so use no helper or fixture that the branch adds.
A change that the branch makes on purpose is no finding. Nor is it one that a function,
parameter or module was removed or renamed: use only what both sides have.{expectation}
"""
_RULES = """\
The test has to run the project's code; reading its source does not count. It has to
give the same result every time, use no network and change none of the project's files.

Write the test module to ${outputs}/{test_file}. It will be run as {path}.
If you cannot write files, print it in one fenced {language} block.
If {nothing_to_show}, propose nothing.

You may also write one word to ${outputs}/{intent_file}, to say whether the authors seem to
have meant the behaviour that your test fails on: intended, unintended or unclear.
"""
_FLIP = "Your test has to fail on that code, in the body of the test, and pass once the fix below is applied."
_FAIL = "Your test has to fail on that code, in the body of the test."


@dataclass(frozen=True)
class Refusal:
    """Why one attempt showed nothing. There is no test if the agent proposed none."""

    reason: str
    message: str
    test: bytes | None = None
    log: bytes = b""


def task(
    claim: str,
    expect: str | None,
    path: str,
    states: Mapping[str, Tree],
    writing: TestWriting,
    runner: str | None = None,
) -> str:
    """Return the first brief: the claim, the rules for a test, and the fix if there is one."""
    goal = _FLIP if FIXED in states else _FAIL
    if expect:
        goal += f"\nThe failure has to be: {expect}."
    text = _TASK.format(framework=writing.framework_for(runner), claim=claim, goal=goal)
    text += _rules(path, writing, nothing_to_show="the claim is false")
    if FIXED not in states:
        return text
    return text + _quoted("The fix", _diff(states[BUGGY], states[FIXED]))


def review_task(
    expect: str | None, path: str, states: Mapping[str, Tree], writing: TestWriting, runner: str | None = None
) -> str:
    """Return the first brief of a review, in which the buggy state is the branch and the fixed state its base."""
    expectation = f"\nThe failure has to be: {expect}." if expect else ""
    text = _REVIEW.format(framework=writing.framework_for(runner), expectation=expectation)
    text += _rules(path, writing, nothing_to_show="you find nothing broken")
    return text + _quoted("The branch's changes", _diff(states[FIXED], states[BUGGY]))


def with_feedback(text: str, refusals: Sequence[Refusal]) -> str:
    """Return a brief with the reasons for the latest refusals, and the last test and its log."""
    if not refusals:
        return text
    lines = []
    for number, refusal in enumerate(refusals, 1):
        message = _shortened(refusal.message.encode(errors="replace"), _MAX_MESSAGE_BYTES)
        lines.append(f"Attempt {number} was refused ({refusal.reason}): {message}\n")
    text += "\n" + "".join(lines[-_MAX_REFUSALS:])
    last = refusals[-1]
    if last.test:
        text += _quoted("Your last test", _shortened(last.test, _MAX_TEST_BYTES))
    if last.log:
        text += _quoted("The end of its log", _as_argument(last.log[-_MAX_LOG_BYTES:]))
    return text


def _rules(path: str, writing: TestWriting, *, nothing_to_show: str) -> str:
    """Return the rules for a test, and how to hand it in."""
    return _RULES.format(
        language=writing.language,
        path=path,
        outputs=OUTPUTS_VARIABLE,
        test_file=answer_file(writing),
        intent_file=INTENT_FILE,
        nothing_to_show=nothing_to_show,
    )


def _diff(before: Tree, after: Tree) -> str:
    """Return the diff with its shortest files first, so that a generated file does not crowd out the code."""
    diffs = sorted((diff.text for diff in diff_trees(before, after)), key=len)
    return _shortened("".join(diffs).encode(), _MAX_DIFF_BYTES)


def _quoted(title: str, text: str) -> str:
    """Return text behind bars. In a fence, it would count as a proposal from an agent that repeats its brief."""
    return f"\n{title}:\n\n" + "".join(f"| {line}\n" for line in text.splitlines())


def _shortened(data: bytes, size: int) -> str:
    text = _as_argument(data[:size])
    return f"{text}\n[the rest is left out]" if len(data) > size else text


def _as_argument(data: bytes) -> str:
    """Return bytes as text that a command's argument can hold."""
    return data.decode(errors="replace").replace("\0", "\\0")
