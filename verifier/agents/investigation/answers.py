"""Find the proposed test in what an agent wrote or printed. Nothing else that it says counts."""

import re
import textwrap
from collections.abc import Collection
from typing import get_args

from exhibit_format.git.trees import Tree
from exhibit_format.limits import MIB
from exhibit_format.model.provenance import Intent
from verifier.ecosystems.planning import TestWriting

INTENT_FILE = "intent"
_MAX_TEST_BYTES = MIB
_MAX_INTENT_BYTES = 100
_FENCE = re.compile(r"\s*(?P<marks>`{3,}|~{3,})\s*(?P<label>\S*)")


def answer_file(writing: TestWriting) -> str:
    """Return the name of the file that an agent is asked to write its test to."""
    return f"test{writing.suffix}"


def proposed_test(outputs: Tree, stdout: bytes, writing: TestWriting) -> bytes | None:
    """Return the test among an agent's output files, or else the last one that it printed."""
    path = _test_among(outputs, writing)
    if path and 0 < outputs.size(path) <= _MAX_TEST_BYTES:
        return outputs.read(path)

    # A test's own strings may hold a fence, so output that is source as a whole is not searched for one.
    candidates = [stdout]
    if len(stdout) > _MAX_TEST_BYTES or not writing.is_source(stdout):
        candidates += _fenced_blocks(stdout.decode(errors="replace"), writing.fence_labels)
    for candidate in reversed(candidates):
        if len(candidate) <= _MAX_TEST_BYTES and writing.defines_a_test(candidate):
            return candidate
    return None


def labelled_intent(outputs: Tree) -> Intent | None:
    """Return the agent's word on whether the authors meant the behaviour, if it gave one of those on offer."""
    if not outputs.is_file(INTENT_FILE) or outputs.size(INTENT_FILE) > _MAX_INTENT_BYTES:
        return None
    word = outputs.read(INTENT_FILE).decode(errors="replace").strip().lower()
    intents: tuple[Intent, ...] = get_args(Intent)
    for intent in intents:
        if intent == word:
            return intent
    return None


def _test_among(outputs: Tree, writing: TestWriting) -> str | None:
    """Return the path of the file that was asked for, or else of the only source file."""
    sources = [path for path in outputs.files if path.endswith(writing.suffix) and outputs.is_file(path)]
    if answer_file(writing) in sources:
        return answer_file(writing)
    return sources[0] if len(sources) == 1 else None


def _fenced_blocks(text: str, labels: Collection[str]) -> list[bytes]:
    """Return the Markdown code blocks that have one of these labels, or none."""
    blocks = []
    lines: list[str] = []
    opening = None
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if not opening:
            opening = fence
            lines = []
        elif fence and not fence["label"] and fence["marks"].startswith(opening["marks"]):
            if opening["label"].lower() in ("", *labels):
                blocks.append(textwrap.dedent("\n".join(lines) + "\n").encode())
            opening = None
        else:
            lines.append(line)
    return blocks
