"""The rows of CSV, TSV and Markdown tables, as programs, spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from verifier.batch.rows import Row, bad_manifest
from verifier.support.wording import some_of

_DELIMITERS = ",;\t|"
_FENCE = re.compile(r"[ \t]*(?:```|~~~)[\w+-]*\s*")  # what stands around a block of code in Markdown
_RULE = re.compile(r":?-{3,}:?")  # a cell of the row below the header of a Markdown table
_MAX_LINES_ABOVE_HEADER = 20
_MAX_CELL_LENGTH = 2**31 - 1  # a patch can be large


def csv_rows(text: str, path: Path, is_column: Callable[[str], bool], notes: list[str]) -> Iterator[Row]:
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
