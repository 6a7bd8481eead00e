"""Find the errors of javac, gcc, clang and the linker in a build's output, and the names that they miss.

Nothing that is read here can make a pass. It only says why a build failed.
"""

import re
from dataclasses import dataclass

_MAX_ERRORS = 1000
_MAX_LINE_CHARACTERS = 2000

_MAVEN_ERROR = re.compile(r"\[ERROR\] (?P<file>/.+?\.java):\[(?P<line>\d{1,9})(?:,\d+)?\] (?:error: )?(?P<text>.*)")
_COMPILER_ERROR = re.compile(r"(?P<file>[^\s:][^:]*):(?P<line>\d{1,9})(?::\d+)?: (?:fatal )?error: (?P<text>.*)")
_LINKER_ERROR = re.compile(
    r"(?:\S*ld\S*: )?(?P<file>[^\s:][^:]*):(?:(?P<line>\d{1,9}):?)?(?:\([^)]*\):)? (?P<text>undefined reference to .*)"
)
_JAVAC_SYMBOL = re.compile(r"(?:\[ERROR\])?\s+symbol\s*: +\w+ (.+)")
_LINES_TO_SYMBOL = 3  # javac may first quote the line, and point into it

_QUOTED = "[`'‘]([^'’]+)['’]"  # noqa: RUF001 - gcc's quotation marks
_MISSING_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"^cannot find symbol: ([^(]+)",
        r"^package (\S+) does not exist",
        r"^no suitable (?:method|constructor) found for (.+)",
        r"^(?:method|constructor) (\S+) in \w+ \S+ cannot be applied",
        r"^(\S+) (?:has (?:private|protected) access|is not public) in",
        rf"^{_QUOTED} (?:undeclared|was not declared|has not been declared|is not a member of|does not name a type)",
        rf"^(?:implicit declaration of function|unknown type name|undefined reference to) {_QUOTED}",
        rf"^(?:use of undeclared identifier|call to undeclared function|no matching function for call to) {_QUOTED}",
        rf"no member named {_QUOTED}",
        r"^(\S+): No such file or directory",
    )
]


@dataclass(frozen=True)
class CompileError:
    """One error. `file` is as the tool spelled it, which for the linker may be a bare name."""

    file: str
    line: int | None
    message: str

    @property
    def missing_name(self) -> str | None:
        """The name that does not exist, or not in the form in which it is used, if that is what the error says."""
        for pattern in _MISSING_NAMES:
            found = pattern.search(self.message)
            if found:
                return found[1]
        return None


def compile_errors(output: str) -> list[CompileError]:
    """Return the errors in a build's output, in their order and each once."""
    lines = [line[:_MAX_LINE_CHARACTERS] for line in output.splitlines()]
    errors: dict[CompileError, None] = {}
    for index, line in enumerate(lines):
        found = _MAVEN_ERROR.match(line) or _COMPILER_ERROR.match(line) or _LINKER_ERROR.match(line)
        if not found:
            continue
        message = found["text"].strip()
        if message == "cannot find symbol":
            message += _symbol_in(lines[index + 1 : index + 1 + _LINES_TO_SYMBOL])
        line_number = int(found["line"]) if found["line"] else None
        errors[CompileError(found["file"], line_number, message)] = None
        if len(errors) >= _MAX_ERRORS:
            break
    return list(errors)


def _symbol_in(lines: list[str]) -> str:
    for line in lines:
        symbol = _JAVAC_SYMBOL.match(line)
        if symbol:
            return f": {symbol[1]}"
    return ""
