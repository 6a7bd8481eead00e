"""A stranger's text, made fit to read: nothing in it is invisible, and it has an end."""

import re
import unicodedata

_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Letters and marks that draw nothing: fillers, variation selectors and the blank Braille pattern.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_FAILURES_BEGIN = re.compile(r"^=+ (?:FAILURES|ERRORS) =+$", re.MULTILINE)


def is_unseen(character: str) -> bool:
    """Return whether a character draws nothing, or changes how others are drawn."""
    return unicodedata.category(character) in _UNSEEN_CATEGORIES or bool(_BLANK.match(character))


def visible(text: str, *, keep: str = "") -> str:
    """Return text with its control, direction and blank characters as escapes, except for those in `keep`."""
    if text.isprintable() and not _BLANK.search(text):
        return text
    escapes = {ord(each): ascii(each)[1:-1] for each in set(text) if each not in keep and is_unseen(each)}
    return text.translate(escapes)


def clipped(text: str, most: int) -> str:
    """Return at most `most` characters of a text, with dots if there were more."""
    return text if len(text) <= most else f"{text[:most]} ..."


def first_line(text: str, most: int = 200) -> str:
    return clipped(text.strip().partition("\n")[0].strip(), most)


def from_first_failure(log: str) -> str:
    """Return what follows the heading of the failures, or all of a log that has none."""
    return _FAILURES_BEGIN.split(log, 1)[-1].removeprefix("\n")


def lines_of(text: str) -> list[str]:
    """Split text at line feeds only, so that any other separator stays there to be seen."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")
