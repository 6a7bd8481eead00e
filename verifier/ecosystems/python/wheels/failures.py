"""Why a build failed, judged from its log. This picks the words of an error, never a verdict."""

import re
from pathlib import Path
from typing import NamedTuple

from verifier.ecosystems.interfaces import BuildError
from verifier.sandbox.ceilings import ceiling_hint
from verifier.support.wording import some_of
from verifier.toolchains.rustup import INSTALL_RUST

NEEDS_VERSION = "build-needs-version"

_MAX_SHOWN_LINES = 6
_MAX_LINE_LENGTH = 240
_MAX_READ_LINES = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR = re.compile(r"\berror\b|Error\b|Exception\b", re.IGNORECASE)
_COMPILER = r"(?:[\w./+-]*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+|gfortran|cc1plus|cc1)"
_COMPILER_FAILED = re.compile(
    rf"[Cc]ommand '{_COMPILER}' failed|directory: '{_COMPILER}'|\.\w+:\d+:\d+: .*error:"
    r"|building extension .* failed|extensions? (?:modules? )?could not be (?:compiled|built)"
    r"|^error\[E\d+\]: |^error: could not compile "
)
_SETUP_REQUIREMENT = re.compile(r"error: setup_requires names (.+)")  # as guest/build_hook.py prints it
_NEEDS_TOOLS = ("build-needs-compiler", "build-needs-library")
_IN_DOCKER = "Docker sees nothing that is installed here: use --sandbox bwrap, or pack with an --image that has it"


class _Cause(NamedTuple):
    """A known cause of failure: its reason code, a pattern for the log, what the build needs, and what to do."""

    reason: str
    pattern: str
    needs: str
    remedy: str


# The first match wins. A missing module comes late, since set-up scripts print the ones they can do without.
_CAUSES = (
    _Cause(
        "build-needs-compiler",
        r"Rust not found|can't find Rust compiler|Cargo.* is not installed|Do you have cargo in your PATH"
        r"|\b(?:cargo|rustc): (?:command )?not found|(?:execute|directory:) '(?:cargo|rustc)'",
        "Rust",
        INSTALL_RUST,
    ),
    _Cause(
        "build-needs-compiler",
        r"rustc [\d.]+\S* is not supported by|requires rustc [\d.]+|feature `edition\d+` is required"
        r"|`#!\[feature\]` may not be used on the \w+ release channel",
        "another version of Rust",
        "install it with `rustup toolchain install`, and name it in rust-toolchain.toml or RUSTUP_TOOLCHAIN",
    ),
    _Cause(
        "build-needs-crates",
        r"no matching package (?:named|found)|failed to select a version for the requirement"
        r"|checksum for `.*` changed between lock files|can't checkout from .* offline mode",
        "a crate that is not at hand",
        "builds run offline; for other code than an exhibit's, run `cargo fetch` in a checkout of it first",
    ),
    _Cause(
        "build-needs-compiler",
        r"Could not find (?:ninja|CMake) |(?:CMake|Ninja)NotFoundError|\b(?:cmake|ninja): (?:command )?not found",
        "CMake or Ninja",
        "install it, for example with `sudo apt install cmake ninja-build` or `sudo dnf install cmake ninja-build`",
    ),
    _Cause(
        "build-needs-compiler",
        rf"command '{_COMPILER}' failed: (?:No such file|None|Permission)|(?:execute|directory:) '{_COMPILER}'"
        rf"|\b{_COMPILER}: (?:command )?not found|linker `{_COMPILER}` not found"
        r"|Unknown compiler|No CMAKE_\w+_COMPILER could be found|Could not find compiler set in environment",
        "a compiler",
        "install the compiler, for example with `sudo apt install build-essential` or `sudo dnf install gcc-c++` "
        "(gfortran for Fortran), or pack with an --image that has it",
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
        r"^(?!Download error on )"  # setuptools goes on after that warning
        r".*(?:Temporary failure in name resolution|Name or service not known|Network is unreachable"
        r"|Could not resolve host|Couldn't resolve host|urlopen error|Failed to establish a new connection)",
        "the network",
        "builds run offline: commit what it downloads",
    ),
    _Cause(
        NEEDS_VERSION,
        r"unable to detect version|Versioning for this project requires|Cannot find the version from SCM"
        r"|does not contain a PKG-INFO|Unable to detect version control system|not a git repository"
        r"|does not appear to be a \w+ project|(?:No such file or directory:|Unable to find) 'git'|'git', 'describe'",
        "a version from git",
        "builds get no .git folder: give the project a fallback version",
    ),
    _Cause(
        "build-needs-requirement",
        r"(?:ModuleNotFoundError|ImportError): No module named '(?P<module>\w+)",
        "a module that it does not declare",
        "add the package to `requires` under [build-system]",
    ),
    _Cause(
        "build-needs-requirement",
        # A script that checks for one of these words the error itself.
        r"(?i)^\w*Error: .*?\b(?P<module>numpy|cython)\b.*\b(?:must be installed|is required|not installed)",
        "a module that it does not declare",
        "add the package to `requires` under [build-system]",
    ),
)


def explain_failure(
    subject: str, log: bytes, stopped: str | None, saved_log: Path, sandbox: str, emulated: str | None = None
) -> BuildError:
    """Return the error for a failed build of `subject`.

    `stopped` is the ceiling that ended it, if one did. `emulated` is its platform, if that was emulated.
    """
    lines = _last_lines(log)
    errors = [line for line in lines if _ERROR.search(line) and not line.startswith(("File ", "raise "))]
    shown = (errors or lines)[-_MAX_SHOWN_LINES:]
    details: dict[str, object] = {"log": str(saved_log), "lines": shown}
    where = f"the full log is {saved_log}"
    if stopped:
        message = f"building {subject} was stopped at the limit on {stopped}"
        if stopped == "time":  # a build has its own time limit, which the hint for that ceiling would not raise
            return BuildError("build-timeout", message, where, details)
        return BuildError("build-over-limit", message, f"{ceiling_hint(stopped)}; {where}", details)
    requirements = [found[1] for found in map(_SETUP_REQUIREMENT.fullmatch, lines) if found]
    if requirements:
        message = f"building {subject} needs packages that only `setup_requires` names: {some_of(requirements)}"
        hint = f"add them to `requires` under [build-system]; {where}"
        return BuildError("build-needs-requirement", message, hint, details | {"requirements": requirements})
    for cause in _CAUSES:
        found = _last_match(cause.pattern, lines)
        if found:
            message = f"building {subject} needs {cause.needs}: {found.string}"
            remedy = _IN_DOCKER if sandbox == "docker" and cause.reason in _NEEDS_TOOLS else cause.remedy
            if emulated and cause.reason in _NEEDS_TOOLS:
                remedy = f"an emulated build gets none of this machine's tools: use a {emulated} machine"
            return BuildError(cause.reason, message, f"{remedy}; {where}", details | found.groupdict())
    # A compiler gives the cause in its first error, and a traceback in its last line.
    last_line = shown[-1] if shown else "it printed nothing"
    return BuildError("build-failed", f"building {subject} failed: {compiler_error(log) or last_line}", where, details)


def compiler_error(log: bytes) -> str | None:
    """Return the first line that shows a compiler failing. A build may survive that by leaving out an extension."""
    return next(filter(_COMPILER_FAILED.search, _last_lines(log)), None)


def _last_match(pattern: str, lines: list[str]) -> re.Match[str] | None:
    for line in reversed(lines):
        found = re.search(pattern, line)
        if found:
            return found
    return None


def _last_lines(log: bytes) -> list[str]:
    """Return the last lines of a log that are not blank, shortened and without colour codes."""
    lines = log.decode(errors="replace").splitlines()[-_MAX_READ_LINES:]
    plain = [_COLOUR.sub("", line).strip()[:_MAX_LINE_LENGTH] for line in lines]
    return [line for line in plain if line]
