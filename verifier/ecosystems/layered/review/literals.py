"""Find the literals that product code singles out, and tell which of them look like a test's own input.

Real fixes often share a keyword or a small number with their test. So a literal counts only if it is unusual, or if
the code answers it with another literal of the test. The grammars spell comparisons alike, so patterns find them.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

_STRING = rb""""(?:\\.|[^"\\\n]){0,200}"|'(?:\\.|[^'\\\n]){0,200}'|`[^`\n]{0,200}`"""
_LITERAL = rb"(?:%b|(?<![\w.])-?\d{1,30}(?:\.\d{1,30})?(?![\w.]))" % _STRING
_COMPARING_CALL = rb"(?:equals\w{0,10}|EqualFold|starts_?[wW]ith|ends_?[wW]ith|Has(?:Pre|Suf)fix|strn?(?:case)?cmp)"
_COMPARED = re.compile(
    rb"(?:[=!]=|\bcase\b|\b%b\((?:[\w.>-]{1,80},)?)\s{0,80}(%b)|(%b)\s{0,80}(?:[=!]=|=>|\.equals)|%b"
    % (_COMPARING_CALL, _LITERAL, _LITERAL, _STRING)
)
_ANSWER = re.compile(rb"[\s)=!0{:>]{0,80}(?:return\s|\?|(?<=[{>]))\s{0,80}(?:\w{1,20}\()?(%b|true|false)" % _LITERAL)
_BOUNDARIES = ("", "0", "1", "-1", "0.0", "1.0")
_MIN_UNUSUAL_CHARACTERS = 6
_MIN_UNUSUAL_NUMBER = 1000
_WORD = re.compile(r"[\W_]*[^\W\d]*[\W_]*")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class SpecialCase(NamedTuple):
    """A literal that code compares, and the literal that it then gives, if it gives one. Strings have no quotes."""

    literal: str
    answer: str | None
    offset: int

    def fits(self, test_literals: Collection[str]) -> bool:
        """Return whether this looks written for a test that has these literals."""
        if self.literal in _BOUNDARIES or self.literal not in test_literals:
            return False
        if self.answer in ("true", "false"):
            return bool(_NUMBER.fullmatch(self.literal)) or _is_unusual(self.literal)
        is_answered = self.answer in test_literals and self.answer not in _BOUNDARIES
        return is_answered or _is_unusual(self.literal)


def literals_in(code: bytes) -> set[str]:
    """Return the strings and numbers of some code."""
    return set(map(_spelling, re.findall(_LITERAL, code)))


def special_cases_in(code: bytes) -> Iterator[SpecialCase]:
    """Yield each literal that the code tests for equality, a prefix or a suffix."""
    for comparison in _COMPARED.finditer(code):
        literal = comparison[1] or comparison[2]
        if literal:  # any other string is matched only so that nothing is looked for inside it
            answer = _ANSWER.match(code, comparison.end())
            yield SpecialCase(_spelling(literal), _spelling(answer[1]) if answer else None, comparison.start())


def _spelling(literal: bytes) -> str:
    text = literal.decode(errors="replace")
    return text[1:-1] if text[0] in "\"'`" else text


def _is_unusual(literal: str) -> bool:
    """Return whether a literal is more than a single word, or a small or round number."""
    if not _NUMBER.fullmatch(literal):
        return len(literal) >= _MIN_UNUSUAL_CHARACTERS and not _WORD.fullmatch(literal[:100])
    number = abs(float(literal))
    return number >= _MIN_UNUSUAL_NUMBER and number % 1000 != 0 and number % 256 not in (0, 255)
