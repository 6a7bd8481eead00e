"""Describe an exception for a record."""

import sys
from collections.abc import Iterator
from types import FrameType

from .channel import Channel, plain
from .old_python import instructions_up_to

_MAX_MESSAGE_LENGTH = 400
_MAX_NAME_LENGTH = 200
_MAX_BASES = 30
_INLINED_SINCE_3_12 = ("<listcomp>", "<dictcomp>", "<setcomp>")
_WRAPPERS = ("CollectError", "ConftestImportFailure")
_UNITTEST_PHASES = {
    "_callSetUp": "setup",
    "_callTestMethod": "call",
    "_callTearDown": "teardown",
    "_callCleanup": "teardown",
}
# Before 3.8, `TestCase.run` calls each part itself, by these names.
_OLD_UNITTEST_PHASES = {"setUp": "setup", "testMethod": "call", "tearDown": "teardown"}


def describe(error: BaseException, channel: Channel) -> "dict[str, object]":
    """Return an exception's class, bases and message, and its innermost frame within the tree."""
    while type(error).__name__ in _WRAPPERS and error.__cause__:
        error = error.__cause__
    classes = type(error).__mro__[:-1]  # all but `object`
    kind, *bases = (plain(f"{each.__module__}.{each.__qualname__}", _MAX_NAME_LENGTH) for each in classes)
    failure: dict[str, object] = {"exception": kind, "bases": bases[:_MAX_BASES]}
    for frame, line in _frames(error):
        code = frame.f_code
        path = channel.in_tree(code.co_filename)
        if path and code.co_name not in _INLINED_SINCE_3_12:
            failure.update(file=path, function=plain(code.co_name, _MAX_NAME_LENGTH), line=line)
    return {**failure, "message": plain(error, _MAX_MESSAGE_LENGTH)}


def unittest_phase(error: BaseException) -> str:
    """Return the phase in which a unittest test raised. pytest runs setUp and tearDown inside its call phase."""
    if sys.version_info < (3, 8):
        return _old_unittest_phase(error)
    for frame, _ in _frames(error):
        # A subtest's traceback starts inside the method, so callers count too.
        for candidate in filter(None, (frame.f_back, frame)):
            code = candidate.f_code
            if "/unittest/" in code.co_filename and code.co_name in _UNITTEST_PHASES:
                return _UNITTEST_PHASES[code.co_name]
    return "call"


def _old_unittest_phase(error: BaseException) -> str:
    """Return the phase by the call at which unittest's own frame stood."""
    step = error.__traceback__
    while step:
        frame = step.tb_frame
        if _is_unittests(frame, "doCleanups") or _is_unittests(frame.f_back, "doCleanups"):
            return "teardown"
        if _is_unittests(frame, "run"):
            for instruction in instructions_up_to(frame.f_code, step.tb_lasti):
                if instruction.opname.startswith("LOAD_") and instruction.argval in _OLD_UNITTEST_PHASES:
                    return _OLD_UNITTEST_PHASES[instruction.argval]
        if _is_unittests(frame.f_back, "run") and frame.f_code.co_name != "testPartExecutor":
            # A subtest's traceback starts inside the method, so only the method's name is left to tell.
            return _OLD_UNITTEST_PHASES.get(frame.f_code.co_name, "call")
        step = step.tb_next
    return "call"


def _is_unittests(frame: "FrameType | None", function: str) -> bool:
    if frame is None:
        return False
    return frame.f_code.co_name == function and frame.f_code.co_filename.endswith("/unittest/case.py")


def frames_of(error: BaseException) -> "list[FrameType]":
    """Return the frames of an exception's traceback, outermost first."""
    return [frame for frame, _ in _frames(error)]


def _frames(error: BaseException) -> "Iterator[tuple[FrameType, int]]":
    """Yield each frame of the traceback with its line number, outermost first."""
    step = error.__traceback__
    while step:
        yield step.tb_frame, step.tb_lineno
        step = step.tb_next
