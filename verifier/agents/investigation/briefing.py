"""What the agent is told. Each run starts afresh, so every brief is whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.agents.execution import OUTPUTS_VARIABLE
from verifier.agents.investigation.answers import INTENT_FILE, TEST_FILE
from verifier.source.diff import diff_trees

# Together with the claim, these keep a brief short enough to be one argument.
_DIFF_BYTES, _TEST_BYTES, _LOG_BYTES, _MESSAGE_BYTES = 32_000, 8_000, 8_000, 1_000
_REFUSALS_SHOWN = 5

_TASK = """\
Write one pytest test that shows this bug:

{claim}

The current folder holds the code that is said to have it, read-only.
{goal}
The test has to run the project's code; reading its source does not count. It has to
give the same result every time, use no network and change none of the project's files.

Write the test module to ${outputs}/{test_file}. It will be run as {path}.
If you cannot write files, print it in one fenced Python block.
If the claim is false, propose nothing.

You may also write one word to ${outputs}/{intent_file}, to say whether the authors seem to
have meant the behaviour that your test fails on: intended, unintended or unclear.
"""
_FLIP = "Your test has to fail on that code, in the body of the test, and pass once the fix below is applied."
_FAIL = "Your test has to fail on that code, in the body of the test."


@dataclass(frozen=True)
class Refusal:
    reason: str
    message: str
    test: bytes | None = None
    log: bytes = b""


def task(claim: str, expect: str | None, path: str, states: Mapping[str, Tree]) -> str:
    goal = (_FLIP if FIXED in states else _FAIL) + (f"\nThe failure has to be: {expect}." if expect else "")
    files = {"outputs": OUTPUTS_VARIABLE, "test_file": TEST_FILE, "intent_file": INTENT_FILE}
    text = _TASK.format(claim=claim, goal=goal, path=path, **files)
    if FIXED not in states:
        return text
    # The shortest first, so that a generated file does not crowd out the code.
    diffs = sorted((each.text for each in diff_trees(states[BUGGY], states[FIXED])), key=len)
    return text + _quoted("The fix", _start("".join(diffs).encode(), _DIFF_BYTES))


def with_feedback(text: str, refusals: Sequence[Refusal]) -> str:
    if not refusals:
        return text
    lines = [
        f"Attempt {number} was refused ({each.reason}): {_start(each.message.encode(errors='replace'), _MESSAGE_BYTES)}"
        for number, each in enumerate(refusals, 1)
    ]
    last = refusals[-1]
    text += "\n" + "\n".join(lines[-_REFUSALS_SHOWN:]) + "\n"
    text += _quoted("Your last test", _start(last.test, _TEST_BYTES)) if last.test else ""
    return text + (_quoted("The end of its log", _text(last.log[-_LOG_BYTES:])) if last.log else "")


def _quoted(title: str, text: str) -> str:
    """Not in a fence, so that an agent which repeats its brief proposes nothing by that."""
    return f"\n{title}:\n\n" + "".join(f"| {line}\n" for line in text.splitlines())


def _start(data: bytes, size: int) -> str:
    return _text(data[:size]) + ("\n[the rest is left out]" if len(data) > size else "")


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "\\0")
