"""Reading and placing the hunks of a unified diff whose context or line counts may be wrong.

Context may be missing or stale. Every removed line has to be there, and the place of a hunk may not be in doubt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_CONTEXT, _ADDED, _REMOVED = b" ", b"+", b"-"
_MAIL_SIGNATURE = b"-- \n"


class DoubtfulHunk(Exception):
    """A hunk that cannot be read or placed with certainty."""


@dataclass(frozen=True)
class _Hunk:
    """One hunk. Each of `lines` starts with its sign. `start` is the index at which its header puts it."""

    start: int
    lines: Sequence[bytes]
    may_be_cut_off: bool


def split_lines(text: bytes) -> list[bytes]:
    """Return the lines with their endings. As in git, only a line feed ends a line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", text)


def apply_hunks(content: bytes, diff: Sequence[bytes]) -> bytes:
    """Return a file's content after the hunks in these lines of a diff. Raise DoubtfulHunk if one does not fit."""
    old = split_lines(content)
    new: list[bytes] = []
    position = 0
    starts = [index for index, line in enumerate(diff) if line.startswith(b"@@")]
    for start, end in zip(starts, [*starts[1:], len(diff)], strict=True):
        hunk = _read_hunk(diff[start], diff[start + 1 : end])
        place, lines = _place(hunk, old, position)
        new += old[position:place]
        position = place
        for line in lines:
            if line.startswith(_ADDED):
                new.append(line[1:])
                continue
            if line.startswith(_CONTEXT):
                new.append(old[position])
            position += 1
        if hunk.may_be_cut_off and position < len(old):
            raise DoubtfulHunk(f"the hunk at line {hunk.start + 1} seems to be cut off")
    new += old[position:]
    ended = [line.removesuffix(b"\n") + b"\n" for line in new[:-1]]
    return b"".join(ended + new[-1:])


def _read_hunk(header: bytes, body: Sequence[bytes]) -> _Hunk:
    numbers = _HEADER.match(header)
    if not numbers:
        raise DoubtfulHunk("a hunk has no line numbers")
    first, old_count, new_count = (int(number or 1) for number in numbers.groups())
    lines: list[bytes] = []
    for index, line in enumerate(body):
        if line.startswith(b"\\") and lines:  # "No newline at end of file"
            lines[-1] = lines[-1].removesuffix(b"\n")
        elif not line.strip():
            lines.append(_CONTEXT + b"\n")
        elif line == _MAIL_SIGNATURE and len(_old_lines(lines)) >= old_count:
            break
        elif line.startswith((_CONTEXT, _ADDED, _REMOVED)):
            lines.append(line)
        elif any(later.startswith((_ADDED, _REMOVED)) for later in body[index:]):
            raise DoubtfulHunk(f"the hunk at line {first} has a line without a sign")
        else:
            break
    while lines and not lines[-1].strip() and len(_old_lines(lines)) > old_count:
        lines.pop()  # blank lines after the hunk
    if all(line.startswith(_CONTEXT) for line in lines):
        raise DoubtfulHunk(f"the hunk at line {first} changes nothing")
    # Lost context shortens both counts alike.
    old_lost = old_count - len(_old_lines(lines))
    new_lost = new_count - sum(not line.startswith(_REMOVED) for line in lines)
    may_be_cut_off = old_lost != new_lost and max(old_lost, new_lost) > 0 and not lines[-1].startswith(_CONTEXT)
    return _Hunk(max(first - 1, 0) if old_count else first, lines, may_be_cut_off)


def _place(hunk: _Hunk, content: Sequence[bytes], earliest: int) -> tuple[int, Sequence[bytes]]:
    """Return where a hunk fits, and its lines without the context that had to be dropped from its ends."""
    if not _old_lines(hunk.lines) and earliest <= hunk.start <= len(content):
        return hunk.start, hunk.lines
    stripped = [line.rstrip() for line in content]
    changes = [index for index, line in enumerate(hunk.lines) if not line.startswith(_CONTEXT)]
    for fuzz in range(len(hunk.lines)):
        first = min(fuzz, changes[0])
        end = max(len(hunk.lines) - fuzz, changes[-1] + 1)
        lines = hunk.lines[first:end]
        wanted = _old_lines(lines)
        if not wanted:
            break
        places = [at for at in range(earliest, len(content)) if stripped[at : at + len(wanted)] == wanted]
        stated = hunk.start + first
        if places and (fuzz == 0 or len(places) == 1 or stated in places):
            return min(places, key=lambda at: abs(at - stated)), lines
        if places:
            raise DoubtfulHunk(f"the hunk at line {hunk.start + 1} fits in {len(places)} places")
        if (first, end) == (changes[0], changes[-1] + 1):
            break
    raise DoubtfulHunk(f"the hunk at line {hunk.start + 1} fits nowhere")


def _old_lines(lines: Sequence[bytes]) -> list[bytes]:
    """Return the lines that the file must have, without signs and trailing white space."""
    return [line[1:].rstrip() for line in lines if not line.startswith(_ADDED)]
