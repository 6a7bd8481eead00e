"""Tell from a test's source whether it reads another file as text, and does not just import or run it."""

import re
from collections.abc import Collection

from exhibit_format.git import paths

_READING = re.compile(
    rb"(read_?(file|text|to_string|string|all|lines)\w{0,10}|include_(str|bytes)!|fopen|os\.Open|File::open"
    rb"""|FileReader|FileInputStream)\(|go:embed|ifstream|\?raw|["'`](grep|cat)["'` ]""",
    re.IGNORECASE,
)
_PATH = re.compile(rb"""(?<![\w.-])(?:([\w.-]+)/)?([\w.-]+)(?=["'`?]|\r?$)""", re.MULTILINE)
_LINES_OF_A_CALL = 3  # a formatter may put a call's arguments on the lines after its name


def line_that_reads(test_source: bytes, files: Collection[str]) -> int | None:
    """Return the number of the first line that both reads a file and names one of `files`."""
    lines = test_source.split(b"\n")
    for index, line in enumerate(lines):
        if not _READING.search(line):
            continue
        is_continued = line.rstrip().endswith((b"(", b","))
        call = lines[index : index + _LINES_OF_A_CALL] if is_continued else [line]
        for folder, name in _named_files(b"\n".join(call)):
            if any(_may_be(path, folder, name) for path in files):
                return index + 1
    return None


def _named_files(code: bytes) -> list[tuple[str, str]]:
    """Return the last folder, or "", and the name of each path in some code."""
    return [(folder.decode(), name.decode()) for folder, name in _PATH.findall(code)]


def _may_be(path: str, folder: str, name: str) -> bool:
    return paths.name(path) == name and folder in ("", ".", "..", paths.name(paths.parent(path)))
