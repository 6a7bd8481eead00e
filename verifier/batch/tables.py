"""The rows of a manifest. CSV, TSV, JSON and JSON Lines are read as programs, spreadsheets and people save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.text import LATIN_1, WINDOWS_1252, decode_with_encoding
from verifier.batch.formats import parquet
from verifier.batch.formats.task_folders import task_rows
from verifier.batch.rows import Row, Table, bad_manifest
from verifier.support.wording import some_of

_DELIMITERS = ",;\t|"
_COMMENT = re.compile(r"^[ \t]*(?:#|//|```)[^\r\n]*", re.MULTILINE)  # no line of JSON starts like this
_FENCE = re.compile(r"[ \t]*(?:```|~~~)[\w+-]*\s*")  # what stands around a block of code in Markdown
_RULE = re.compile(r":?-{3,}:?")  # a cell of the row below the header of a Markdown table
_SAVE_AS_TEXT = "save it as plain CSV or JSON Lines"
_NOT_ROWS = {
    b"PK\3\4": ("a workbook", _SAVE_AS_TEXT),
    b"\xd0\xcf\x11\xe0": ("a workbook", _SAVE_AS_TEXT),
    b"\x1f\x8b": ("compressed", _SAVE_AS_TEXT),
    b"ARROW1": ("an Arrow file", "save it as Parquet or JSON Lines"),
    b"\xff\xff\xff\xff": ("an Arrow file", "save it as Parquet or JSON Lines"),
    b"version https://git-lfs": ("only a pointer of Git LFS", "fetch the file with: git lfs pull"),
}
_START_LENGTH = 32
_START_OF_JSON_LINES = re.compile(rb'(\xef\xbb\xbf)?\{ ?"')
_MAX_READ_AT_ONCE = 16 << 20  # a longer file of JSON Lines is read line by line
_MAX_LINES_ABOVE_HEADER = 20
_MAX_CELL_LENGTH = 2**31 - 1  # a patch can be large


def read_table(path: Path, is_column: Callable[[str], bool]) -> Table:
    """Read the rows of a file, or of a folder of tasks. A file's contents decide the format, and not its name."""
    if not path.exists():
        raise UsageError("missing-file", f"{path} does not exist")
    notes: list[str] = []
    if path.is_dir():
        return Table(task_rows(path, notes), notes)
    return Table(_file_rows(path, is_column, notes), notes)


def _file_rows(path: Path, is_column: Callable[[str], bool], notes: list[str]) -> Iterator[Row]:
    with path.open("rb") as file:
        start = file.read(_START_LENGTH)
        for mark, (kind, hint) in _NOT_ROWS.items():
            if start.startswith(mark):
                raise bad_manifest(path, None, f"is {kind}", hint)
        if start.startswith(parquet.MARK):
            yield from parquet.parquet_rows(path)
            return
        if path.stat().st_size > _MAX_READ_AT_ONCE and _START_OF_JSON_LINES.match(start):
            file.seek(0)
            if file.readline().rstrip().endswith(b"}") and file.readline():
                file.seek(0)
                yield from _rows_of_objects(_values_by_line(file, path, notes), path)
                return
            file.seek(len(start))
        text = _text(start + file.read(), path, notes)
    without_comments = _COMMENT.sub("", text)
    if without_comments.lstrip().startswith(("[", "{")):
        yield from _json_rows(without_comments, path, is_column, notes)
    elif text.strip():
        yield from _csv_rows(text, path, is_column, notes)


def _text(data: bytes, path: Path, notes: list[str]) -> str:
    """Return the manifest's text, and note an encoding that may have been the wrong one."""
    text, encoding = decode_with_encoding(data)
    is_damaged_utf_16 = encoding == WINDOWS_1252 and "\0" in text[:4]
    if encoding == LATIN_1 or is_damaged_utf_16:
        raise bad_manifest(path, None, "is not text in a known encoding", "save it as UTF-8")
    note = f"{path} is not UTF-8, so it was read as Windows-1252"
    if encoding == WINDOWS_1252 and note not in notes:
        notes.append(note)
    return text.removesuffix("\x1a")  # the end-of-file character of DOS


def _json_rows(text: str, path: Path, is_column: Callable[[str], bool], notes: list[str]) -> Iterator[Row]:
    values = list(_json_values(text, path, notes))
    if len(values) == 1:
        values = _unwrapped(*values[0], is_column, notes)
    return _rows_of_objects(values, path)


def _values_by_line(lines: Iterable[bytes], path: Path, notes: list[str]) -> Iterator[tuple[str, object]]:
    for number, line in enumerate(lines, 1):
        yield from _json_values(_COMMENT.sub("", _text(line, path, notes)).rstrip(), path, notes, number)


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


def _csv_rows(text: str, path: Path, is_column: Callable[[str], bool], notes: list[str]) -> Iterator[Row]:
    """Yield the rows below the header, without blank rows, comments and repeats of the header."""
    csv.field_size_limit(_MAX_CELL_LENGTH)
    lines = list(io.StringIO(text, newline=""))
    delimiters = _DELIMITERS
    if declared := re.match(r'"?sep=(.)', lines[0], re.IGNORECASE):
        lines = lines[1:]
        delimiters = declared[1]
    above, delimiter = _find_header(lines, delimiters, path, is_column)
    if any(line.strip(f' \r\n"{_DELIMITERS}') and not _FENCE.fullmatch(line) for line in lines[:above]):
        notes.append(f"{path}: what is above the header in row {above + 1} is ignored")
    records = _records(lines[above:], delimiter, above + 1, path)
    header = next(records)[1]
    comments = []
    repeated_headers = []
    for place, cells in records:
        filled = [cell.strip() for cell in cells if cell.strip()]
        if all(_RULE.fullmatch(cell) for cell in filled):  # a blank row, too
            continue
        if len(filled) == 1 and cells[0].startswith("# "):
            comments.append(place)
            continue
        if cells == header:
            repeated_headers.append(place)
            continue
        if sorted(cells) == sorted(header):
            problem = "it is a second header, with the columns in another order"
            raise bad_manifest(path, place, problem, "give every row the order of the first header")
        if any(cell.strip() for cell in cells[len(header) :]):
            problem = f"it has {len(cells)} cells, but the header has {len(header)}"
            raise bad_manifest(path, place, problem, f"put double quotes around a cell that holds {delimiter!r}")
        yield Row(place, list(zip(header, cells + [""] * len(header), strict=False)))
    if comments:
        notes.append(f"{path}: ignored as a comment: {some_of(comments)}; if that is a fix, quote its first cell")
    if repeated_headers:
        notes.append(f"{path}: ignored as a repeat of the header: {some_of(repeated_headers)}")


def _find_header(lines: list[str], delimiters: str, path: Path, is_column: Callable[[str], bool]) -> tuple[int, str]:
    """Return the index of the line, and the delimiter, that give the most known columns."""
    known = {}
    for number, line in enumerate(lines[:_MAX_LINES_ABOVE_HEADER]):
        for delimiter in delimiters:
            known[number, delimiter] = sum(is_column(cell.strip().strip('"')) for cell in line.split(delimiter))
    if not any(known.values()):
        raise bad_manifest(path, None, "has no header that exf knows", "start it with a line such as: id,repo,fixed")
    return max(known, key=known.__getitem__)


def _records(lines: list[str], delimiter: str, number: int, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the cells of each row, starting with the header in row `number`.

    A comment below the header is one cell, whatever delimiters and quotes it holds. A Markdown fence has no cells.
    """
    remaining = iter(lines)

    def lines_of_row(first: str) -> Iterator[str]:
        yield first
        yield from remaining  # the reader asks for more only while a quoted cell is open
        raise csv.Error("a double quote is never closed")

    header_number = number
    for line in remaining:
        if _FENCE.fullmatch(line):
            cells = []
        elif number > header_number and line.lstrip(" ").startswith("# "):
            cells = [line.lstrip(" ")]
        else:
            try:
                cells = next(csv.reader(lines_of_row(line), delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise bad_manifest(path, f"row {number}", str(error)) from None
        yield f"row {number}", cells
        number += 1
