"""Why a build failed, judged from its log. This picks the words of an error, never a verdict."""

import re
from pathlib import Path
from typing import NamedTuple

from verifier.ecosystems.interfaces import BuildError
from verifier.sandbox.ceilings import ceiling_hint

NEEDS_VERSION = "build-needs-version"

_SHOWN_LINES, _LINE_LENGTH, _READ_LINES = 6, 240, 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(r"\berror\b|Error\b|Exception\b", re.IGNORECASE)
_COMPILER = r"(?:[\w./+-]*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|gfortran|cargo|rustc|cc1plus|cc1)"
_COMPILER_FAILED = re.compile(
    rf"[Cc]ommand '{_COMPILER}' failed|directory: '{_COMPILER}'|\.\w+:\d+:\d+: .*error:"
    r"|building extension .* failed|extensions? (?:modules? )?could not be (?:compiled|built)"
)
_NEEDS_TOOLS = ("build-needs-compiler", "build-needs-library")
_IN_DOCKER = "Docker sees nothing that is installed here: use --sandbox bwrap, or pack with an --image that has it"


class _Cause(NamedTuple):
    reason: str
    pattern: str
    needs: str
    remedy: str


# The first match wins. A missing module comes late, since set-up scripts print the ones they can do without.
_CAUSES = (
    _Cause(
        "build-needs-compiler",
        rf"command '{_COMPILER}' failed: (?:No such file|None|Permission)|(?:execute|directory:) '{_COMPILER}'"
        rf"|\b{_COMPILER}: (?:command )?not found|can't find Rust compiler|Cargo.* is not installed"
        r"|Unknown compiler|No CMAKE_\w+_COMPILER could be found|Do you have cargo in your PATH",
        "a compiler",
        "install the compiler, or pack with an --image that has it",
    ),
    _Cause(
        "build-needs-library",
        r"fatal error: '?(?:Python|pyconfig|[\w-]+/python[\d.]+/pyconfig)\.h",
        "Python's C headers",
        "install the headers (python3-dev or python3-devel), or choose another --python",
    ),
    _Cause(
        "build-needs-library",
        r"fatal error: .*(?:No such file or directory|file not found)|cannot find -l\S+|pkg-config.* not found"
        r"|not found in the pkg-config search path|\w+[_-]config(?: executable|:) not found|Could NOT find \w+",
        "a system library",
        "install that library's development package, or pack with an --image that has it",
    ),
    _Cause(
        "build-needs-network",
        r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
        r"|Could not resolve host|Couldn't resolve host|urlopen error|Failed to establish a new connection",
        "the network",
        "builds run offline: commit what it downloads, or pack with --no-build",
    ),
    _Cause(
        NEEDS_VERSION,
        r"unable to detect version|Versioning for this project requires|Cannot find the version from SCM"
        r"|does not contain a PKG-INFO|Unable to detect version control system|not a git repository"
        r"|does not appear to be a \w+ project|(?:No such file or directory:|Unable to find) 'git'|'git', 'describe'",
        "a version from git",
        "builds get no .git folder: give the project a fallback version, or pack with --no-build",
    ),
    _Cause(
        "build-needs-requirement",
        r"(?:ModuleNotFoundError|ImportError): No module named '(?P<module>\w+)",
        "a module that it does not declare",
        "add the package to `requires` under [build-system], or pack with --no-build",
    ),
)


def explain_failure(subject: str, log: bytes, stopped: str | None, saved_log: Path, sandbox: str) -> BuildError:
    lines = _lines(log)
    errors = [line for line in lines if _ERROR.search(line) and not line.startswith(("File ", "raise "))]
    details: dict[str, object] = {"log": str(saved_log), "lines": errors[-_SHOWN_LINES:] or lines[-_SHOWN_LINES:]}
    where = f"the full log is {saved_log}"
    if stopped:
        reason = "build-timeout" if stopped == "time" else "build-over-limit"
        hint = where if stopped == "time" else f"{ceiling_hint(stopped)}; {where}"  # a build has its own time limit
        return BuildError(reason, f"building {subject} was stopped at the limit on {stopped}", hint, details)
    for cause in _CAUSES:
        pattern = re.compile(cause.pattern)
        if found := next(filter(None, map(pattern.search, reversed(lines))), None):
            message = f"building {subject} needs {cause.needs}: {found.string}"
            remedy = _IN_DOCKER if sandbox == "docker" and cause.reason in _NEEDS_TOOLS else cause.remedy
            return BuildError(cause.reason, message, f"{remedy}; {where}", details | found.groupdict())
    # A compiler's first complaint is the cause. A traceback ends with it.
    telling = compiler_trouble(log) or (errors or lines or ["it printed nothing"])[-1]
    return BuildError("build-failed", f"building {subject} failed: {telling}", where, details)


def compiler_trouble(log: bytes) -> str | None:
    """The first line that shows a compiler failing. A build may survive that by leaving out an extension."""
    return next((line for line in _lines(log) if _COMPILER_FAILED.search(line)), None)


def _lines(log: bytes) -> list[str]:
    last = log.decode(errors="replace").splitlines()[-_READ_LINES:]
    return [text for line in last if (text := _COLOUR.sub("", line).strip()[:_LINE_LENGTH])]
