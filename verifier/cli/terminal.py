"""All that exf prints goes through here, so that no text from an exhibit can steer a terminal."""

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

GOOD, BAD, DOUBTFUL, FAINT, STRONG = "1;32", "1;31", "1;33", "2", "1"

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
_LABEL_WIDTH = 10


class Styled(str):
    """Text that is escaped already, and may carry colour of exf's own."""


def escape(text: object) -> str:
    if isinstance(text, Styled):
        return text
    plain = str(text)
    if plain.isprintable():
        return plain
    invisible = [each for each in set(plain) if each != "\t" and unicodedata.category(each) in _INVISIBLE]
    return plain.translate({ord(each): ascii(each)[1:-1] for each in invisible})


def paint(text: object, style: str, stream: TextIO | None = None) -> Styled:
    coloured = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Styled(f"\x1b[{style}m{escape(text)}\x1b[0m" if coloured else escape(text))


def shouted(code: str) -> str:
    return code.upper().replace("-", " ")


def say(*parts: object) -> None:
    print("".join(map(escape, parts)))


def row(label: str, *parts: object) -> None:
    say("  ", paint(label.ljust(_LABEL_WIDTH), FAINT), *parts)


def rows(label: str, values: Iterable[object], most: int = 5) -> None:
    every = list(values)
    for number, value in enumerate(every[:most]):
        row("" if number else label, value)
    if len(every) > most:
        row("", f"and {len(every) - most} more")


def count_rows(label: str, counts: Counter[str]) -> None:
    rows(label, (f"{count:,} {name}" for name, count in counts.most_common()), most=20)


def note(text: str) -> None:
    sys.stdout.flush()
    print(f"exf: {escape(text)}", file=sys.stderr, flush=True)


def print_json(fields: Mapping[str, Any]) -> None:
    print(json.dumps(fields, default=str), flush=True)


def complain(error: ExhibitError) -> None:
    note(str(error))
    for line in error.details.get("lines", ()):
        print(f"  | {escape(line)}", file=sys.stderr)
    if error.hint:
        note(f"hint: {error.hint}")


def finish(status: str) -> NoReturn:
    raise typer.Exit(EXIT_CODES[status])


def fail(error: ExhibitError) -> NoReturn:
    """For a result that has been printed. Any other error is raised, and `main` prints it."""
    complain(error)
    finish(error.status)
