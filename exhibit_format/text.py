"""Turn the bytes of a file that a person saved into text. Every reader of such a file comes here."""

import codecs
import json
import re
from typing import NamedTuple

WINDOWS_1252 = "windows-1252"
# Latin-1 has a character for every byte. As the last in the list, it keeps the library from going on to guess.
LATIN_1 = "iso-8859-1"

# Files that were joined by `cat` keep their byte order marks.
_MARKS_OF_JOINED_FILES = re.compile(r"^\ufeff+", re.MULTILINE)

# The library logs a warning about undecodable characters for a file that is merely empty.
_EMPTY_FILES = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Decoded(NamedTuple):
    """A file's text, and the encoding in which it was read."""

    text: str
    encoding: str | None


def decode_with_encoding(data: bytes) -> Decoded:
    """Read the bytes in the first encoding that fits them: UTF-8, UTF-16 or UTF-32, then Windows-1252. It never fails.

    The order is fixed, because libraries that go by statistics misread short UTF-8 files.
    """
    if data in _EMPTY_FILES:
        return Decoded("", "utf-8")
    from bs4.dammit import UnicodeDammit  # slow to import, and many commands read no text

    decoded = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), WINDOWS_1252, LATIN_1])
    return Decoded(_MARKS_OF_JOINED_FILES.sub("", decoded.unicode_markup or ""), decoded.original_encoding)


def decode_text(data: bytes) -> str:
    """Return the text of a file as editors and shells save it, without byte order marks."""
    return decode_with_encoding(data).text
