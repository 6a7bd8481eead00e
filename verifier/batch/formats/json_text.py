"""The rows of JSON and JSON Lines, as programs and people save them."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from verifier.batch.rows import Row, bad_manifest
from verifier.support.wording import some_of

_COMMENT = re.compile(r"^[ \t]*(?:#|//|```)[^\r\n]*", re.MULTILINE)  # no line of JSON starts like this


def is_json(text: str) -> bool:
    """Return whether the text begins as JSON does, once comments are set aside."""
    return _COMMENT.sub("", text).lstrip().startswith(("[", "{"))


def json_rows(text: str, path: Path, is_column: Callable[[str], bool], notes: list[str]) -> Iterator[Row]:
    """Return the rows of one JSON document, or of several that are each a row."""
    values = list(_json_values(_COMMENT.sub("", text), path, notes))
    if len(values) == 1:
        values = _unwrapped(*values[0], is_column, notes)
    return _rows_of_objects(values, path)


def rows_by_line(lines: Iterable[str], path: Path, notes: list[str]) -> Iterator[Row]:
    """Yield the rows of JSON Lines, with only one line in memory at a time."""
    for number, line in enumerate(lines, 1):
        values = _json_values(_COMMENT.sub("", line).rstrip(), path, notes, number)
        yield from _rows_of_objects(values, path)


def _rows_of_objects(values: Iterable[tuple[str, object]], path: Path) -> Iterator[Row]:
    for place, value in values:
        if not isinstance(value, dict):
            raise bad_manifest(path, place, "a fix has to be an object", 'such as {"repo": "shop", "fixed": "4f2a9c1"}')
        yield Row(place, list(value.items()))


def _json_values(text: str, path: Path, notes: list[str], first_line: int = 1) -> Iterator[tuple[str, object]]:
    """Yield the place and the value of each JSON document in the text, whether or not each keeps to a line."""

    def once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
        counts = Counter(name for name, _ in pairs)
        twice = [name for name, count in counts.items() if count > 1]
        if twice:
            raise bad_manifest(path, f"line {line}", f"the key {twice[0]!r} is there twice")
        return dict(pairs)

    def constant(name: str) -> object:
        """Read NaN, which pandas writes for a missing value, as empty. Infinity stays, for its column to refuse."""
        if name != "NaN":
            return float(name)
        note = f"{path}: NaN is read as an empty cell, which means the column's default"
        if note not in notes:
            notes.append(note)
        return ""

    # Numbers stay as they were typed: Python 3.10 is not 3.1, and the commit 1234e56 is not a power of ten.
    decoder = json.JSONDecoder(object_pairs_hook=once_each, parse_float=str, parse_int=str, parse_constant=constant)
    start = 0
    position = 0
    line = first_line
    while found := re.compile(r"[^\s,\ufeff]").search(text, position):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON: {error.msg.lower()}"
            raise bad_manifest(path, f"line {first_line + error.lineno - 1}, column {error.colno}", problem) from None
        except RecursionError:
            raise bad_manifest(path, f"line {line}", "it is nested too deeply") from None
        yield f"line {line}", value


def _unwrapped(
    place: str, value: object, is_column: Callable[[str], bool], notes: list[str]
) -> list[tuple[str, object]]:
    """Return the place and the value of each fix in one JSON document.

    The document is a list of fixes, an object that holds one such list, an object of fixes by name, or a single fix.
    """
    # A row with patches can hold a list of objects, such as the issues that it resolves.
    if isinstance(value, dict) and value and not value.keys() & {"patch", "fix_patch"}:
        lists = [each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        if len(lists) == 1:
            beside = [repr(key) for key, each in value.items() if each is not lists[0]]
            if beside:
                notes.append(f"any key beside the list of fixes is ignored: {some_of(beside)}")
            value = lists[0]
        elif all(isinstance(each, dict) for each in value.values()) and not any(map(is_column, value)):
            return [(f"entry {key!r}", _with_id(each, key)) for key, each in value.items()]
    if isinstance(value, list):
        return [(f"entry {number}", each) for number, each in enumerate(value, 1)]
    return [(place, value)]


def _with_id(fix: dict[str, object], key: str) -> dict[str, object]:
    """Return a fix with its key as its id, unless it has a name of its own."""
    if fix.keys() & {"id", "name", "instance_id"}:
        return fix
    return {"id": key, **fix}
