"""An exception as a record has it."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType

from .channel import Channel, plain

_MESSAGE_LENGTH, _NAME_LENGTH, _MOST_BASES = 400, 200, 30
_INLINED_SINCE_3_12 = ("<listcomp>", "<dictcomp>", "<setcomp>")
_WRAPPERS = ("CollectError", "ConftestImportFailure")
_UNITTEST_PHASES = {
    "_callSetUp": "setup",
    "_callTestMethod": "call",
    "_callTearDown": "teardown",
    "_callCleanup": "teardown",
}


def describe(error: BaseException, channel: Channel) -> dict[str, object]:
    while type(error).__name__ in _WRAPPERS and error.__cause__:
        error = error.__cause__
    kind, *bases = (plain(f"{each.__module__}.{each.__qualname__}", _NAME_LENGTH) for each in type(error).__mro__[:-1])
    failure: dict[str, object] = {"exception": kind, "bases": bases[:_MOST_BASES]}
    for frame, line in _frames(error):
        code = frame.f_code
        path = channel.in_tree(code.co_filename)
        if path and code.co_name not in _INLINED_SINCE_3_12:
            failure.update(file=path, function=plain(code.co_name, _NAME_LENGTH), line=line)
    return {**failure, "message": plain(error, _MESSAGE_LENGTH)}


def unittest_phase(error: BaseException) -> str:
    """pytest runs setUp and tearDown inside its call phase. The traceback tells them apart."""
    # A subtest's traceback starts inside the method, so callers count too.
    codes = (each.f_code for frame, _ in _frames(error) for each in (frame.f_back, frame) if each)
    ours = (code.co_name for code in codes if "/unittest/" in code.co_filename)
    return next((_UNITTEST_PHASES[name] for name in ours if name in _UNITTEST_PHASES), "call")


def _frames(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    step = error.__traceback__
    while step:
        yield step.tb_frame, step.tb_lineno
        step = step.tb_next
