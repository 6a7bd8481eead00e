"""Finding the proposed test in what an agent wrote or printed. Nothing else that it says counts."""

import ast
import re
import textwrap
import warnings
from typing import get_args

from exhibit_format.git.trees import Tree
from exhibit_format.limits import MIB
from exhibit_format.model.provenance import Intent

TEST_FILE, INTENT_FILE = "test.py", "intent"
_LARGEST_TEST = MIB
_DEFINES_A_TEST = re.compile(rb"^[ \t]*(?:async )?def test", re.MULTILINE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*(\S*)")
_PYTHON = ("", "py", "python", "python3")


def proposed_test(outputs: Tree, stdout: bytes) -> bytes | None:
    modules = [path for path in outputs.files if path.endswith(".py") and outputs.is_file(path)]
    for path in [TEST_FILE] if TEST_FILE in modules else modules if len(modules) == 1 else ():
        if 0 < outputs.size(path) <= _LARGEST_TEST:
            return outputs.read(path)
    blocks = _fenced_blocks(stdout.decode(errors="replace"))
    # A test's own strings may hold a fence.
    candidates = [stdout] if _is_python(stdout) else [*reversed(blocks), stdout]
    return next((each for each in candidates if len(each) <= _LARGEST_TEST and _DEFINES_A_TEST.search(each)), None)


def labelled_intent(outputs: Tree) -> Intent | None:
    if not outputs.is_file(INTENT_FILE) or outputs.size(INTENT_FILE) > 100:
        return None
    word = outputs.read(INTENT_FILE).decode(errors="replace").strip().lower()
    return next((each for each in get_args(Intent) if each == word), None)


def _fenced_blocks(text: str) -> list[bytes]:
    blocks, lines, opening = [], list[str](), None
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        if not opening:
            opening, lines = fence, []
        elif fence and not fence[2] and fence[1].startswith(opening[1]):
            if opening[2].lower() in _PYTHON:
                blocks.append(textwrap.dedent("\n".join(lines) + "\n").encode())
            opening = None
        else:
            lines.append(line)
    return blocks


def _is_python(data: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return len(data) <= _LARGEST_TEST and bool(ast.parse(data))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
