"""Print to the terminal. All output goes through here, so that no text from an exhibit can steer the terminal."""

import json
import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, TextIO

import typer

from exhibit_format.errors import ExhibitError
from verifier.support.errors import EXIT_CODES

# Styles for `paint`, as ANSI codes.
GOOD = "1;32"
BAD = "1;31"
DOUBTFUL = "1;33"
FAINT = "2"
STRONG = "1"

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode categories: controls, formats, surrogates and line breaks
_LABEL_WIDTH = 10


class Styled(str):
    """Text that is escaped already, and may carry colour of exf's own."""


def escape(text: object) -> str:
    """Return text with its control and invisible characters spelled out, such as `\\x1b`."""
    if isinstance(text, Styled):
        return text
    plain = str(text)
    if plain.isprintable():
        return plain
    invisible = [each for each in set(plain) if each != "\t" and unicodedata.category(each) in _INVISIBLE]
    return plain.translate({ord(each): ascii(each)[1:-1] for each in invisible})


def paint(text: object, style: str, stream: TextIO | None = None) -> Styled:
    """Return escaped text, in colour if the stream is a terminal and the user has not turned colour off."""
    coloured = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Styled(f"\x1b[{style}m{escape(text)}\x1b[0m" if coloured else escape(text))


def as_headline(code: str) -> str:
    """Return a code such as `cannot-run` as a headline has it: CANNOT RUN."""
    return code.upper().replace("-", " ")


def say(*parts: object) -> None:
    """Print the parts as one line."""
    print("".join(map(escape, parts)))


def row(label: str, *parts: object) -> None:
    """Print an indented line with a label."""
    say("  ", paint(label.ljust(_LABEL_WIDTH), FAINT), *parts)


def rows(label: str, values: Iterable[object], limit: int = 5) -> None:
    """Print a row for each value, up to `limit`. Only the first has the label."""
    every = list(values)
    for number, value in enumerate(every[:limit]):
        row("" if number else label, value)
    if len(every) > limit:
        row("", f"and {len(every) - limit} more")


def count_rows(label: str, counts: Counter[str]) -> None:
    """Print a row for each name with its count, the commonest first."""
    rows(label, (f"{count:,} {name}" for name, count in counts.most_common()), limit=20)


def note(text: str) -> None:
    """Print a line on standard error, after all that has been printed on standard output."""
    sys.stdout.flush()
    print(f"exf: {escape(text)}", file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields, default=str), flush=True)


def print_error(error: ExhibitError) -> None:
    """Print an error on standard error, with any lines that it quotes and its hint."""
    note(str(error))
    for line in error.details.get("lines", ()):
        print(f"  | {escape(line)}", file=sys.stderr)
    if error.hint:
        note(f"hint: {error.hint}")


def finish(status: str) -> NoReturn:
    """End the command with the exit code of a status."""
    raise typer.Exit(EXIT_CODES[status])


def fail(error: ExhibitError) -> NoReturn:
    """Print an error and end the command, whose result has been printed already.

    Any other error is raised, and `main` prints it.
    """
    print_error(error)
    finish(error.status)
