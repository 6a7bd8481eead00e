"""The evidence in a failure that the kernel refused something: its exceptions, and what its processes printed."""

from opcode import opname
from types import TracebackType
from typing import Any

from .channel import plain

_MAX_ERRORS = 100
_MAX_CHARACTERS = 20_000
_CALLING_INSTRUCTIONS = ("CALL", "PRECALL", "WITH_", "INSTRUMENTED_CALL")


def errors_behind(error: BaseException) -> "list[BaseException]":
    """Return an exception and those that it wraps: as its cause, its context, an argument or a member of its group."""
    found = [error]
    for each in found:  # which grows
        wrapped: list[Any] = [each.__cause__, each.__context__, *each.args]
        for argument in each.args:
            if type(argument) in (list, tuple):
                wrapped.extend(argument[:_MAX_ERRORS])
        for inner in wrapped:
            is_new = issubclass(type(inner), BaseException) and all(inner is not known for known in found)
            if is_new and len(found) < _MAX_ERRORS:
                found.append(inner)
    return found


def kernel_error_numbers(errors: "list[BaseException]") -> "set[int | None]":
    """Return the `errno` of each error that came out of a call into C, and not from a `raise` in a test or a mock."""
    numbers = set()
    for error in errors:
        steps = _steps(error)
        if isinstance(error, OSError) and steps:
            instruction = opname[steps[-1].tb_frame.f_code.co_code[steps[-1].tb_lasti]]
            if instruction.startswith(_CALLING_INSTRUCTIONS):
                numbers.add(error.errno)
    return numbers


def text_of(errors: "list[BaseException]") -> str:
    """Return the errors' messages, and the output of child processes that they or their frames still hold."""
    texts = []
    for error in errors:
        texts.append(plain(error, _MAX_CHARACTERS))
        values = list(vars(error).values())
        for step in _steps(error):
            if step.tb_frame.f_code.co_name != "<module>":
                values.extend(step.tb_frame.f_locals.values())
        for value in values:
            if type(value).__name__ == "CompletedProcess":
                texts.extend([_end_of(value.stdout), _end_of(value.stderr)])
            else:
                texts.append(_end_of(value))
    return "\n".join(texts)


def _end_of(value: object) -> str:
    if type(value) is bytes:
        return value[-_MAX_CHARACTERS:].decode(errors="replace")
    return value[-_MAX_CHARACTERS:] if type(value) is str else ""


def _steps(error: BaseException) -> "list[TracebackType]":
    steps = []
    step = error.__traceback__
    while step:
        steps.append(step)
        step = step.tb_next
    return steps
