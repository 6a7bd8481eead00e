"""Open a manifest, tell its format from its contents, and give it to the reader of that format."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.text import LATIN_1, WINDOWS_1252, decode_with_encoding
from verifier.batch.formats import parquet
from verifier.batch.formats.csv_text import csv_rows
from verifier.batch.formats.json_text import is_json, json_rows, rows_by_line
from verifier.batch.formats.task_folders import task_rows
from verifier.batch.rows import Row, Table, bad_manifest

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
                yield from rows_by_line((_text(line, path, notes) for line in file), path, notes)
                return
            file.seek(len(start))
        text = _text(start + file.read(), path, notes)
    if is_json(text):
        yield from json_rows(text, path, is_column, notes)
    elif text.strip():
        yield from csv_rows(text, path, is_column, notes)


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
