"""Source, diffs and logs as lines of HTML, within a budget, so that no exhibit makes a page too large to open."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from verifier.ecosystems.registry import SOURCE_SUFFIXES
from verifier.publish.reports.text import clipped, is_unseen, lines_of, visible
from verifier.source.diff import FileDiff, Hunk
from verifier.support.wording import HOW_TO_GET_ALL

# Pygments' lexers, by how a file's name ends.
_LANGUAGES = {
    **dict.fromkeys((".py", ".pyi", ".pyx"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts", ".tsx"), "typescript"),
    **dict.fromkeys((".c", ".h", ".cc", ".cpp", ".hpp"), "cpp"),
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    ".toml": "toml",
    ".json": "json",
}
_TOKEN_CLASSES = (
    (Token.Comment, "comment"),
    (Token.Literal.String, "string"),
    (Token.Literal, "number"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Function, "name"),
    (Token.Name.Class, "name"),
    (Token.Name.Decorator, "name"),
)
_DEFINITION = re.compile(r"\s*(?:async def|def|class|func|function|fn|pub fn) ")
_RULE = re.compile(r"^(?:[=_-]{12,}|(?:_ ){12,})|(?<= )[=_-]{12,}$")  # as in pytest's headings
_LEAD_LINES = 200
# Lexers are regular expressions, some of them quadratic, so they see only so much of one passage and of one page.
_MAX_LEXED_AT_ONCE = 30_000
_MAX_LEXED_IN_ALL = 60_000
_MAX_LEXED_LINES = 800
_MAX_WIDTH = 500
_MAX_LINES = 600
_MAX_WIDTH_IN_FULL = 10_000
_MAX_LINES_IN_FULL = 15_000
_ROOM_IN_FULL = 1_500_000
_ROW_BYTES = 100
_SIGN_STYLES = {"+": "added", "-": "removed", " ": ""}


@dataclass(frozen=True)
class Row:
    """One line of a listing, with its numbers in the old and the new file."""

    code: Markup
    style: str = ""
    old: int | None = None
    new: int | None = None
    sign: str = ""


@dataclass(frozen=True)
class Listing:
    """The rows of one file or log, and how many lines there was no room for."""

    path: str
    rows: Sequence[Row]
    left_out: int = 0
    remark: str = ""
    added: int = 0
    removed: int = 0


def is_program_source(path: str) -> bool:
    """Return whether a file's name marks it as code that runs, and not as data or prose."""
    return path.endswith(SOURCE_SUFFIXES)


def marked(text: str) -> Markup:
    """Return text escaped for HTML, with a box around each run of characters that would otherwise go unseen."""
    if visible(text, keep="\n\t") == text:
        return escape(text)
    hidden = {each for each in set(text) if each not in "\n\t" and is_unseen(each)}
    runs = itertools.groupby(text, hidden.__contains__)
    parts = []
    for unseen, run in runs:
        escaped = escape(visible("".join(run), keep="\n\t"))
        parts.append(f'<span class="unseen">{escaped}</span>' if unseen else escaped)
    return Markup("".join(parts))


class Printer:
    """Makes the listings of one section of a page, until its room is used up."""

    def __init__(self, *, full: bool, room: int = 400_000) -> None:
        self._full = full
        self._room = _ROOM_IN_FULL if full else room
        self._width = _MAX_WIDTH_IN_FULL if full else _MAX_WIDTH
        self._lines = _MAX_LINES_IN_FULL if full else _MAX_LINES
        self._lexing_left = _MAX_LEXED_IN_ALL

    def source(self, path: str, lines: Sequence[str], first: int, last: int, mark: int | None) -> Listing:
        """Return the lines from `first` to `last`, with the line `mark` shown as the one that fails."""
        numbered = enumerate(self._html_lines(path, lines, first, last - first + 1), first)
        rows = self._take(Row(code, "marked" if number == mark else "", new=number) for number, code in numbered)
        remark = f"fails at line {mark}" if mark and first <= mark <= last else ""
        return Listing(path, rows, last - first + 1 - len(rows), remark)

    def diff(self, diff: FileDiff, old: Callable[[], str | None], new: Callable[[], str | None]) -> Listing:
        """Return a file's diff. `old` and `new` give the whole file, for a hunk that begins within a string."""
        rows: list[Row] = []
        if diff.hunks and self._room > 0:
            before = lines_of(old() or "")
            after = lines_of(new() or "")
            hunks = (self._hunk(diff.path, hunk, before, after) for hunk in diff.hunks)
            rows = self._take(itertools.chain.from_iterable(hunks))
        left_out = sum(len(hunk.lines) for hunk in diff.hunks) - sum(bool(row.sign) for row in rows)
        return Listing(diff.path, rows, left_out, _remark(diff), diff.added, diff.removed)

    def log(self, text: str) -> Listing:
        """Return the beginning and the end of a log, since that is where the first failure and the summary are."""
        lines = lines_of(text)
        for_the_end = self._room // 2
        self._room -= for_the_end
        head = self._take(map(self._log_row, lines))
        self._room = for_the_end
        tail = self._take(map(self._log_row, reversed(lines[len(head) :])))[::-1]
        between = len(lines) - len(head) - len(tail)
        advice = f"; {HOW_TO_GET_ALL}" if self._full else ""
        gap = [Row(escape(f"... {between:,} lines left out{advice} ..."), "gap")] if between else []
        return Listing("", [*head, *gap, *tail])

    def _log_row(self, line: str) -> Row:
        html = str(marked(clipped(line, self._width)))
        code = Markup(_RULE.sub(r'<span class="rule">\g<0></span>', html))
        return Row(code, "error" if line.startswith(("E ", "> ")) else "")

    def _take(self, rows: Iterator[Row]) -> list[Row]:
        """Return as many rows as there is room for, and count them against it."""
        taken: list[Row] = []
        while self._room > 0 and len(taken) < self._lines:
            row = next(rows, None)
            if row is None:
                break
            taken.append(row)
            self._room -= len(row.code) + _ROW_BYTES
        return taken

    def _hunk(self, path: str, hunk: Hunk, before: Sequence[str], after: Sequence[str]) -> Iterator[Row]:
        yield Row(escape(f"@@ -{hunk.old_start},{hunk.old_count} +{hunk.new_start},{hunk.new_count} @@"), "gap")
        old = self._html_lines(path, before, hunk.old_start, hunk.old_count)
        new = self._html_lines(path, after, hunk.new_start, hunk.new_count)
        mixed_endings = len({line.content.endswith(b"\r\n") for line in hunk.lines}) > 1
        for line in hunk.lines:
            was = next(old, None) if line.old_number else None
            now = next(new, None) if line.new_number else None
            # A link or a submodule has no file to take the line from.
            code = now or was or marked(clipped(lines_of(line.content.decode(errors="replace"))[0], self._width))
            if mixed_endings and line.content.endswith(b"\r\n"):
                code += marked("\r")
            yield Row(code, _SIGN_STYLES[line.sign], line.old_number, line.new_number, line.sign)
            if not line.content.endswith(b"\n"):
                yield Row(escape("no newline at the end of the file"), "gap")

    def _html_lines(self, path: str, lines: Sequence[str], first: int, count: int) -> Iterator[Markup]:
        """Yield some lines of a file as HTML, coloured if the budget for lexing allows."""
        start = max(first - 1, 0)
        passage = [clipped(line, self._width) for line in lines[start : start + min(count, self._lines)]]
        language = _LANGUAGES.get(PurePosixPath(path).suffix)
        if language and self._lexing_left > 0 and len(passage) <= _MAX_LEXED_LINES:
            # The lexer starts at a definition, where no string is likely to be open.
            above = range(min(start, len(lines) - 1), max(start - _LEAD_LINES, -1), -1)
            begin = next((at for at in above if at == 0 or _DEFINITION.match(lines[at], 0, self._width)), start)
            lexed = [clipped(line, self._width) for line in lines[begin:start]] + passage
            size = sum(map(len, lexed)) + len(lexed)
            if size <= min(_MAX_LEXED_AT_ONCE, self._lexing_left):
                self._lexing_left -= size
                yield from itertools.islice(_highlighted(lexed, _lexer(language)), start - begin, None)
                return
            self._lexing_left -= _LEAD_LINES  # looking for the definition has its cost too
        yield from map(marked, passage)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


def _highlighted(lines: Sequence[str], lexer: Lexer) -> Iterator[Markup]:
    """Yield each line with its tokens coloured."""
    text = "".join(f"{line}\n" for line in lines)
    tokens = [(_token_class(kind), value) for _, kind, value in lexer.get_tokens_unprocessed(text)]
    if "".join(value for _, value in tokens) != text:  # colour must never cost a character
        tokens = [("", text)]
    parts: list[Markup] = []
    for name, run in itertools.groupby(tokens, lambda token: token[0]):
        for number, piece in enumerate("".join(value for _, value in run).split("\n")):
            if number:
                yield Markup().join(parts)
                parts = []
            if piece:
                parts.append(Markup(f'<i class="{name}">{marked(piece)}</i>') if name else marked(piece))


@cache
def _token_class(kind: tuple[str, ...]) -> str:
    return next((name for family, name in _TOKEN_CLASSES if kind[: len(family)] == family), "")


def _remark(diff: FileDiff) -> str:
    """Return what a diff changes besides lines."""
    remarks = [] if diff.status == "modified" else [str(diff.status)]
    if diff.old_mode and diff.new_mode and diff.old_mode != diff.new_mode:
        remarks.append(f"mode {diff.old_mode:o} to {diff.new_mode:o}")
    if diff.binary:
        remarks.append("binary or very large")
    return ", ".join(remarks)
