"""Find the programs that the tests missed, from their failures, skips and logs."""

import re
import sys
from collections.abc import Iterable, Iterator

from exhibit_format.git import paths
from verifier.ecosystems.planning import Symptoms
from verifier.rootfs.program_names import is_installed
from verifier.sandbox.base import System

_MAX_REASON_CHARACTERS = 500
_NAME = r"(?:(?:/usr)?(?:/local)?/s?bin/)?([A-Za-z0-9][\w.+-]*)"
_NOT_STARTED = re.compile(rf"No such file or directory: b?'{_NAME}'")
# As a shell words it, or `env` in a script's first line.
_NOT_ON_PATH = re.compile(
    rf"(?:sh: (?:line )?\d+: |sh: |env: \W{{0,3}}){_NAME}\W{{0,3}}: (?:(?:command )?not found|No such)"
)
_SPEAKS_OF_A_PROGRAM = re.compile(r"executable|command|binary|program|\bPATH\b", re.IGNORECASE)
_SAYS_IT_IS_MISSING = re.compile(
    r"\b(?:not|no|cannot|can't|couldn't|unable|missing|unavailable|requires?d?|needs?|needed|without|bad)\b",
    re.IGNORECASE,
)
_LOOKED_UP = re.compile(rb"""\b(?:which|find_executable)\(\s*["']([\w.+-]+)["']""")
# Programs whose names a sentence is likelier to use as words.
_COMMON_WORDS = frozenset({
    "access", "apt", "arch", "as", "at", "clear", "column", "comm", "compare", "convert", "dir", "display", "editor",
    "expand", "factor", "file", "find", "fold", "free", "from", "groups", "hostname", "import", "info", "install", "ip",
    "join", "last", "less", "link", "locale", "logger", "login", "look", "make", "more", "mount", "namei", "nice",
    "open", "pager", "patch", "print", "reset", "route", "script", "see", "service", "size", "split", "stat", "stream",
    "strings", "sum", "sync", "time", "timeout", "top", "users", "view", "watch", "who", "write", "edit", "pytest",
})  # fmt: skip


def missing_programs(symptoms: Symptoms) -> list[str]:
    """Return the programs that the tests looked for and the environment does not have."""
    failures = [*symptoms.failures, *symptoms.load_errors]
    log = b"\n".join(symptoms.logs) if failures else b""
    named = [*programs_in_failures(failures, log), *programs_in_skips(symptoms.skips)]
    if symptoms.skips and not named:
        named = list(_programs_looked_up(symptoms))

    own_files = set(map(paths.name, symptoms.tree.files))
    missing = []
    for name in dict.fromkeys(named):
        if name.startswith("python") or _is_in_environment(name, symptoms.system):
            continue
        # A project's own command is missing for some other reason.
        if name not in own_files or is_installed(name):
            missing.append(name)
    return missing


def programs_in_failures(messages: Iterable[str], log: bytes) -> Iterator[str]:
    """Yield the programs that `subprocess` or a shell could not start, or that a message says are missing."""
    for message in messages:
        not_started = _NOT_STARTED.search(message)
        first_line = message.strip().partition("\n")[0]
        if not_started and b"subprocess.py" in log:
            yield not_started[1]
        elif _SPEAKS_OF_A_PROGRAM.search(first_line):
            yield from programs_in_skips([first_line])
    yield from _NOT_ON_PATH.findall(log.decode(errors="replace"))


def programs_in_skips(reasons: Iterable[str]) -> Iterator[str]:
    """Yield the programs that these reasons say are missing.

    People word them as they like, so a word counts only if this machine has a program of that name.
    """
    for reason in dict.fromkeys(reasons):
        if not _SAYS_IT_IS_MISSING.search(reason) or "could not import" in reason:
            continue
        words = re.findall(r"[A-Za-z][\w+-]*\w", reason[:_MAX_REASON_CHARACTERS])
        for word in dict.fromkeys(map(str.lower, words)):
            if word not in _COMMON_WORDS and word not in sys.stdlib_module_names and is_installed(word):
                yield word


def _programs_looked_up(symptoms: Symptoms) -> Iterator[str]:
    """Yield the names that the test modules pass to `which`."""
    for module in symptoms.modules:
        if symptoms.tree.is_file(module):
            for name in _LOOKED_UP.findall(symptoms.tree.read(module)):
                yield name.decode()


def _is_in_environment(name: str, system: System) -> bool:
    places = [system.root / "usr/bin" / name]
    if system.dependencies:
        places.append(system.dependencies / "bin" / name)
    return any(place.is_symlink() or place.exists() for place in places)
