"""Split Rust source into token trees, as far as that is needed to find its items (spec §26.2).

This is part of a frozen rule. It works on bytes, so a file need not be valid UTF-8.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

Kind = Literal["word", "literal", "mark", "group", "inner-doc"]

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}

_WIDE_SPACE = rb"\xc2\x85|\xe2\x80[\x8e\x8f\xa8\xa9]"
# A group that is repeated with `*+` or `++` ends in `|(?!)`, which never matches. Without that, Python before 3.11.5
# keeps the text that the group's last, failed repetition had consumed.
_LETTER = rb"(?:[A-Za-z0-9_]|(?!%s)[\x80-\xff]|(?!))" % _WIDE_SPACE
_PIECE = re.compile(
    rb"""
      (?P<space>    (?:[\t-\r ]|%(wide_space)s|(?!))++ )
    | (?P<line>     //[^\n]*+\n? )
    | (?P<block>    /\* )
    | (?P<raw>      [bc]?r(?P<hashes>\#*+)" )
    | (?P<literal>  (?: [bc]?"(?:[^"\\]++|\\.|(?!))*+"
                      | b?'(?:\\.[^'\n]{0,16}|[^\\\x80-\xff]|[\xc0-\xff][\x80-\xbf]{1,3})'
                      | '(?:r\#)?%(letter)s ) %(letter)s*+ )
    | (?P<word>     (?:r\#)?%(letter)s++ )
    | (?P<open>     [(\[{] )
    | (?P<close>    [)\]}] )
    | (?P<mark>     [^"'] )
    """
    % {b"wide_space": _WIDE_SPACE, b"letter": _LETTER},
    re.VERBOSE | re.DOTALL,
)
_SUFFIX = re.compile(_LETTER + b"*+")
_COMMENT_DELIMITER = re.compile(rb"/\*|\*/")
# Text in which no comment, literal or group can begin. A word is taken whole, unless it may be a literal's prefix.
_PLAIN_TEXT = re.compile(rb"""(?:[\t-\r !$-&*-.:-@\\^`|~]++|[A-Za-z0-9_]++(?!["'#\x80-\xff])|(?!))*+""")


class Unreadable(Exception):
    """The text is not Rust: a comment, a literal or a group does not end, or an item is malformed."""


class Token(NamedTuple):
    """A word, a literal or lifetime, one punctuation mark, a whole bracketed group, or an inner doc comment.

    `text` is the token's bytes. For a group it is only the opening bracket, and for a comment it is empty.
    """

    kind: Kind
    text: bytes
    start: int
    end: int


def start_of_code(source: bytes) -> int:
    """Return the offset after the file's byte order mark and its shebang line, if it has them."""
    start = len(_BYTE_ORDER_MARK) if source.startswith(_BYTE_ORDER_MARK) else 0
    if not source.startswith(b"#!", start):
        return start
    position = start + 2
    while position < len(source):
        piece = _PIECE.match(source, position)
        if not piece or piece.lastgroup not in ("space", "line", "block"):
            break
        _, position = _next_piece(source, position)
    if source.startswith(b"[", position):  # an inner attribute
        return start
    line_end = source.find(b"\n", start)
    return len(source) if line_end < 0 else line_end + 1


def tokens_between(source: bytes, start: int, end: int) -> Iterator[Token]:
    """Yield the outermost tokens of a part of the source. Raise Unreadable if it does not consist of token trees."""
    position = start
    while position < end:
        kind, after = _next_piece(source, position)
        if kind == "close":
            raise Unreadable
        if kind == "open":
            after = _end_of_group(source, position)
            yield Token("group", source[position : position + 1], position, after)
        elif kind in ("word", "literal", "mark"):
            yield Token(cast(Kind, kind), source[position:after], position, after)
        elif source.startswith((b"//!", b"/*!"), position):
            yield Token("inner-doc", b"", position, after)
        position = after


def tokens_in(source: bytes, group: Token) -> list[Token]:
    """Return the outermost tokens between a group's brackets."""
    return list(tokens_between(source, group.start + 1, group.end - 1))


def _next_piece(source: bytes, position: int) -> tuple[str, int]:
    """Return the kind of what begins at a position, and the offset at which it ends."""
    piece = _PIECE.match(source, position)
    if not piece:
        raise Unreadable
    assert piece.lastgroup, "every kind of piece is a named group"
    if piece.lastgroup == "block":
        return "block", _end_of_block_comment(source, piece.end())
    if piece.lastgroup == "raw":
        return "literal", _end_of_raw_string(source, piece.end(), piece["hashes"])
    return piece.lastgroup, piece.end()


def _end_of_block_comment(source: bytes, position: int) -> int:
    depth = 1
    for delimiter in _COMMENT_DELIMITER.finditer(source, position):
        depth += 1 if delimiter[0] == b"/*" else -1
        if depth == 0:
            return delimiter.end()
    raise Unreadable


def _end_of_raw_string(source: bytes, position: int, hashes: bytes) -> int:
    try:
        closing = source.index(b'"' + hashes, position)
    except ValueError:
        raise Unreadable from None
    return _skip(_SUFFIX, source, closing + 1 + len(hashes))


def _end_of_group(source: bytes, position: int) -> int:
    """Return the offset after the bracket that closes the one at a position."""
    expected = bytearray()
    while True:
        kind, after = _next_piece(source, position)
        if kind == "open":
            expected += _CLOSERS[source[position:after]]
        elif kind == "close":
            if expected.pop() != source[position]:
                raise Unreadable
            if not expected:
                return after
        position = _skip(_PLAIN_TEXT, source, after)


def _skip(pattern: re.Pattern[bytes], source: bytes, position: int) -> int:
    found = pattern.match(source, position)
    return found.end() if found else position
