"""Split a command that a user typed into the words of an argv. No shell ever sees it."""

import shlex
from collections.abc import Sequence

_SHELL_OPERATORS = frozenset({"&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"})


def command_words(command: str | Sequence[str]) -> tuple[str, ...]:
    """Return the words of a command that is one string, or already a list of words.

    Raises ValueError, whose text completes "it must be ...".
    """
    words = _split(command) if isinstance(command, str) else tuple(command)
    if not words or not words[0]:
        raise ValueError("a command that starts with a program")
    if "\0" in "".join(words):
        raise ValueError("a command without a NUL character")
    return words


def _split(command: str) -> tuple[str, ...]:
    if "\N{NO-BREAK SPACE}" in command:
        raise ValueError("a command with plain spaces, and this one has a no-break space")
    try:
        words = tuple(shlex.split(command))
        still_quoted = shlex.split(command, posix=False)
    except ValueError:
        raise ValueError("a command with its quotes closed") from None
    for word in words:
        if word in _SHELL_OPERATORS and word in still_quoted:
            raise ValueError(f"a single command, since no shell is there to read {word}")
    return words
