"""Read the value in one cell of a manifest. Each reader raises ValueError, whose text says what is wrong."""

import ast
import json
import re
import shlex
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from packaging.requirements import InvalidRequirement, Requirement

from exhibit_format.model.test_ids import SEPARATOR, is_whole_file
from verifier.ecosystems.registry import SOURCE_SUFFIXES
from verifier.support.command_words import command_words
from verifier.support.dates import parse_moment

_YES = {"true", "yes", "y", "1", "x", "on"}
_NO = {"false", "no", "n", "0", "off"}
_GAP = re.compile(r"\s*[,;|]\s*|\s+")
_SUFFIX = "|".join(map(re.escape, SOURCE_SUFFIXES))
_START_OF_ID = re.compile(rf"[^\s\[\],;|]+(?:{_SUFFIX})(?:{SEPARATOR}|[\s,;|]|$)")
_MARKER = r"(?:python_|platform_|sys_|os_|implementation_)\w+\s*(?:[=<>!~]+\s*['\"]|in\b|not\b)|extra\b"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_MAX_SHOWN_LENGTH = 60
_MILLISECONDS_FROM = 10**11  # as seconds, that is the year 5138


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value in (None, [], {})


def verbatim(value: object) -> str:
    """Return a cell's text exactly as it is."""
    if not isinstance(value, str):
        raise ValueError(f"it takes one piece of text, not {_shown(value)}")
    return value


def text(value: object) -> str:
    """Return a cell's text without the spaces around it. NULs and bytes that are not text are refused."""
    found = verbatim(value).strip()
    if re.search("[\0\ud800-\udfff]", found):
        raise ValueError(f"{found[:60]!a} is not valid text")
    return found


def prose(value: object) -> str:
    """Return text for people, with plain line ends, and with what is not valid text replaced."""
    return re.sub("[\0\ud800-\udfff]", "\ufffd", verbatim(value).rstrip("\0")).strip().replace("\r\n", "\n")


def word(value: object) -> str:
    """Return a cell's text without what spreadsheets put around it to keep it from becoming a number."""
    found = text(value).strip("\u200b\ufeff")
    guarded = re.fullmatch(r'="(.*)"|\'([^\']*)', found)
    if not guarded:
        return found
    return guarded[1] or guarded[2] or ""


def revision(value: object) -> str:
    """Return the name of a state, unless a spreadsheet has turned it into a number."""
    found = word(value)
    if re.fullmatch(r"\d[.,]\d+E\+\d+", found):
        raise ValueError(f"a spreadsheet has turned a commit into the number {found}; format the column as text")
    return found


def toolchain(value: object) -> str:
    """Return a version or a path. A decimal comma in a version becomes a point."""
    found = word(value)
    if re.fullmatch(r"3[.,]1", found):
        raise ValueError("a spreadsheet may have turned 3.10 into 3.1; format the column as text")
    return found.replace(",", ".") if re.fullmatch(r"\d,\d+", found) else found


def whole_number(maximum: int) -> Callable[[object], int]:
    """Return a reader of numbers from 1 to `maximum`, which may be written as 5.0 or 5,00."""

    def read(value: object) -> int:
        found = re.fullmatch(r"\+?(\d{1,9})(?:[.,]00?)?", word(value) if isinstance(value, str) else "")
        if not found or not 1 <= int(found[1]) <= maximum:
            raise ValueError(f"it takes a whole number from 1 to {maximum}, not {_shown(value)}")
        return int(found[1])

    return read


def flag(value: object) -> bool:
    said = str(value).strip().lower()
    if said not in _YES | _NO:
        raise ValueError(f"it takes true or false, not {_shown(value)}")
    return said in _YES


def moment(value: object) -> datetime:
    """Return a time in UTC. A date stands for the end of its day."""
    found = word(value)
    if re.fullmatch(r"\d{10}|\d{12,13}", found):  # as pandas and `datasets` write a time
        number = int(found)
        seconds = number / 1000 if number >= _MILLISECONDS_FROM else number
        return datetime.fromtimestamp(seconds, UTC)
    try:
        spelled = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", found).replace(" UTC", "Z")
        return parse_moment(spelled, end_of_day=True).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"it takes {error}, not {_shown(value)}") from None


def names(value: object) -> tuple[str, ...]:
    return _listed(value, lambda line: re.split(r"[,;|]", line))


def test_ids(value: object) -> tuple[str, ...]:
    # The rows of one project repeat thousands of ids, of which one copy is enough.
    return tuple(map(sys.intern, _listed(value, _split_ids)))


def requirements(value: object) -> tuple[str, ...]:
    return _listed(value, _split_requirements)


def arguments(value: object) -> tuple[str, ...]:
    return _listed(value, shlex.split)


def command(value: object) -> tuple[str, ...]:
    """Return the words of a command that is written as text, or as a list of words."""
    is_list = isinstance(value, list) or text(value).startswith("[")
    words = _listed(value, str.split) if is_list else text(value)
    try:
        return command_words(words)
    except ValueError as error:
        raise ValueError(f"it must be {error}") from None


def commands(value: object) -> tuple[tuple[str, ...], ...]:
    """Return the commands of a list, or of text that has one on each line."""
    if isinstance(value, str) and value.strip().startswith("["):
        value = _literal(value)
    if not isinstance(value, list):
        value = _listed(value, lambda line: [line])
    return tuple(map(command, value))


def variables(value: object) -> dict[str, str]:
    """Return variables that are written as an object, or as a list of NAME=VALUE."""
    if isinstance(value, str) and value.strip().startswith("{"):
        value = _literal(value)
    if isinstance(value, dict):
        value = [f"{name}={each if isinstance(each, str) else json.dumps(each)}" for name, each in value.items()]
    found = {}
    for item in _listed(value, lambda line: re.split(rf"(?:\s*;\s*|,?\s+)(?={_VARIABLE}=)", line)):
        pair = re.fullmatch(rf"({_VARIABLE})=(.*)", item, re.DOTALL)
        if not pair:
            raise ValueError(f"it takes NAME=VALUE, not {_shown(item)}")
        found[pair[1]] = pair[2]
    return found


def mapping(value: object) -> dict[str, object]:
    """Return an object, which may be written as text."""
    if isinstance(value, str) and value.strip().startswith("{"):
        value = _literal(value)
    if not isinstance(value, dict):
        raise ValueError(f"it takes an object, not {_shown(value)}")
    return value


def mappings(value: object) -> list[dict[str, object]]:
    """Return a list of objects, which may be written as text."""
    if isinstance(value, str) and value.strip().startswith("["):
        value = _literal(value)
    if not isinstance(value, list):
        raise ValueError(f"it takes a list of objects, not {_shown(value)}")
    return list(map(mapping, value))


def _listed(value: object, split: Callable[[str], list[str]]) -> tuple[str, ...]:
    """Return the items of a list, of a list that is written as text, or of lines that `split` divides."""
    if isinstance(value, str) and value.strip().startswith("["):
        value = _literal(value)
    if isinstance(value, str):
        items = []
        for line in re.split(r"[\r\n]+", value):
            items += split(line.strip())
        value = items
    if not isinstance(value, list):
        raise ValueError(f"it takes a list, not {_shown(value)}")
    return tuple(filter(None, map(text, value)))


def _literal(value: str) -> object:
    """Parse JSON, or a list as Python prints it, which is what pandas puts in a cell."""
    with suppress(ValueError, RecursionError):
        return json.loads(value, parse_int=str, parse_float=str)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError), warnings.catch_warnings(action="ignore"):
        # NumPy prints no commas, and Python would join its strings into one.
        strings = re.findall(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", value)
        if value.strip().startswith("[") and re.fullmatch(r"\s*\[[\s,]*\]\s*", _without(value, strings)):
            return [ast.literal_eval(each) for each in strings]
        return ast.literal_eval(value.strip())
    raise ValueError(f"{_shown(value)} is not valid JSON")


def _without(value: str, pieces: list[str]) -> str:
    for piece in pieces:
        value = value.replace(piece, "", 1)
    return value


def _split_ids(line: str) -> list[str]:
    """Split a line into test ids at commas, semicolons and spaces, except within a test's parameters."""
    found = []
    start = 0
    for gap in _GAP.finditer(line):
        piece = line[start : gap.start()]
        if _ends_an_id(piece, gap[0], line[gap.end() :]):
            found.append(piece)
            start = gap.end()
    return [*found, line[start:]]


def _ends_an_id(piece: str, gap: str, rest: str) -> bool:
    """Return whether `piece` is a whole id, or whether the gap after it is part of the id."""
    if "[" not in piece:
        only_spaces = not gap.strip()  # a path may have spaces
        return not only_spaces or not is_whole_file(piece) or piece.endswith(SOURCE_SUFFIXES)
    if not piece.endswith("]"):
        return False
    if _START_OF_ID.match(rest):
        return True
    return piece.count("[") == piece.count("]") and "]" not in rest


def _split_requirements(line: str) -> list[str]:
    """Split a line into requirements.

    A requirement can have commas and semicolons of its own, as in `a[b,c]>=1,<2; os_name == "posix"`.
    """
    found: list[str] = []
    for piece in re.split(rf"[,;|]\s*(?![^\[]*\])(?!{_MARKER})(?=[A-Za-z0-9]|$)", line):
        words = piece.split()
        if not _is_requirement(piece) and all(map(_is_requirement, words)):
            found += words
        else:
            found.append(piece)
    return found


def _is_requirement(piece: str) -> bool:
    try:
        Requirement(piece)
    except InvalidRequirement:
        return False
    return True


def _shown(value: object) -> str:
    """Return a value as a message quotes it."""
    shown = repr(value) if isinstance(value, str) else json.dumps(value, default=str)
    return shown if len(shown) <= _MAX_SHOWN_LENGTH else f"{shown[: _MAX_SHOWN_LENGTH - 3]}..."
