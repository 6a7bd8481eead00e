"""The value in one cell. Each reader raises ValueError, whose text says what is wrong."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from packaging.requirements import InvalidRequirement, Requirement

from verifier.support.dates import parse_moment

_YES, _NO = {"true", "yes", "y", "1", "x", "on"}, {"false", "no", "n", "0", "off"}
_GAP = re.compile(r"\s*[,;|]\s*|\s+")
_MODULE = re.compile(r"[^\s\[\],;|]+\.py(?:::|[\s,;|]|$)")
_MARKER = r"(?:python_|platform_|sys_|os_|implementation_)\w+\s*(?:[=<>!~]+\s*['\"]|in\b|not\b)|extra\b"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"
_MILLISECONDS_FROM = 10**11  # as seconds, that is the year 5138


def is_blank(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def verbatim(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"it takes one piece of text, not {_shown(value)}")
    return value


def text(value: object) -> str:
    found = verbatim(value).strip()
    if re.search("[\0\ud800-\udfff]", found):
        raise ValueError(f"{found[:60]!a} is not valid text")
    return found


def prose(value: object) -> str:
    return re.sub("[\0\ud800-\udfff]", "\ufffd", verbatim(value).rstrip("\0")).strip().replace("\r\n", "\n")


def word(value: object) -> str:
    """Without what spreadsheets put around text to keep it from becoming a number."""
    found = text(value).strip("\u200b\ufeff")
    guarded = re.fullmatch(r'="(.*)"|\'([^\']*)', found)
    return guarded[1] or guarded[2] or "" if guarded else found


def revision(value: object) -> str:
    found = word(value)
    if re.fullmatch(r"\d[.,]\d+E\+\d+", found):
        raise ValueError(f"a spreadsheet has turned a commit into the number {found}; format the column as text")
    return found


def toolchain(value: object) -> str:
    found = word(value)
    if re.fullmatch(r"3[.,]1", found):
        raise ValueError("a spreadsheet may have turned 3.10 into 3.1; format the column as text")
    return found.replace(",", ".") if re.fullmatch(r"\d,\d+", found) else found


def whole_number(most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        found = re.fullmatch(r"\+?(\d{1,9})(?:[.,]00?)?", word(value) if isinstance(value, str) else "")
        if not found or not 1 <= int(found[1]) <= most:
            raise ValueError(f"it takes a whole number from 1 to {most}, not {_shown(value)}")
        return int(found[1])

    return read


def flag(value: object) -> bool:
    if (said := str(value).strip().lower()) not in _YES | _NO:
        raise ValueError(f"it takes true or false, not {_shown(value)}")
    return said in _YES


def moment(value: object) -> datetime:
    found = word(value)
    if re.fullmatch(r"\d{10}|\d{12,13}", found):  # as pandas and `datasets` write a time
        return datetime.fromtimestamp(int(found) / (1000 if int(found) >= _MILLISECONDS_FROM else 1), UTC)
    try:
        spelled = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", found).replace(" UTC", "Z")
        return parse_moment(spelled, end_of_day=True).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"it takes {error}, not {_shown(value)}") from None


def names(value: object) -> tuple[str, ...]:
    return _listed(value, lambda line: re.split(r"[,;|]", line))


def test_ids(value: object) -> tuple[str, ...]:
    return _listed(value, _split_ids)


def requirements(value: object) -> tuple[str, ...]:
    return _listed(value, _split_requirements)


def arguments(value: object) -> tuple[str, ...]:
    return _listed(value, shlex.split)


def variables(value: object) -> dict[str, str]:
    if isinstance(value, str) and value.strip().startswith("{"):
        value = _literal(value)
    if isinstance(value, dict):
        value = [f"{name}={each if isinstance(each, str) else json.dumps(each)}" for name, each in value.items()]
    found = {}
    for item in _listed(value, lambda line: re.split(rf"(?:\s*;\s*|,?\s+)(?={_VARIABLE}=)", line)):
        if not (pair := re.fullmatch(rf"({_VARIABLE})=(.*)", item, re.DOTALL)):
            raise ValueError(f"it takes NAME=VALUE, not {_shown(item)}")
        found[pair[1]] = pair[2]
    return found


def _listed(value: object, split: Callable[[str], list[str]]) -> tuple[str, ...]:
    if isinstance(value, str) and value.strip().startswith("["):
        value = _literal(value)
    if isinstance(value, str):
        value = [item for line in re.split(r"[\r\n]+", value) for item in split(line.strip())]
    if not isinstance(value, list):
        raise ValueError(f"it takes a list, not {_shown(value)}")
    return tuple(filter(None, map(text, value)))


def _literal(value: str) -> object:
    """JSON, or a list as Python prints it, which is what pandas puts in a cell."""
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
    """Commas, semicolons and spaces part the ids, except among a test's parameters."""
    found, start = [], 0
    for gap in _GAP.finditer(line):
        piece, module_follows = line[start : gap.start()], _MODULE.match(line, gap.end())
        if "[" in piece:
            balanced = piece.count("[") == piece.count("]")
            ends = piece.endswith("]") and (bool(module_follows) or (balanced and "]" not in line[gap.end() :]))
        else:
            ends = bool(gap[0].strip()) or "::" in piece or piece.endswith(".py")
        if ends:
            found.append(piece)
            start = gap.end()
    return [*found, line[start:]]


def _split_requirements(line: str) -> list[str]:
    """A requirement has commas and semicolons of its own, as in `a[b,c]>=1,<2; os_name == "posix"`."""
    found: list[str] = []
    for piece in re.split(rf"[,;|]\s*(?![^\[]*\])(?!{_MARKER})(?=[A-Za-z0-9]|$)", line):
        words = piece.split()
        found += words if not _is_requirement(piece) and all(map(_is_requirement, words)) else [piece]
    return found


def _is_requirement(piece: str) -> bool:
    try:
        Requirement(piece)
    except InvalidRequirement:
        return False
    return True


def _shown(value: object) -> str:
    shown = repr(value) if isinstance(value, str) else json.dumps(value, default=str)
    return shown if len(shown) <= 60 else f"{shown[:57]}..."
