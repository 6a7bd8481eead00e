"""Find the programs that tests missed, from words that do not depend on the tests' language."""

import re
import sys
from collections.abc import Iterable, Iterator

from exhibit_format.git import paths
from verifier.ecosystems.planning import Symptoms
from verifier.rootfs.program_names import is_installed
from verifier.sandbox.base import System
from verifier.support import guest_files

_MAX_REASON_CHARACTERS = 500
PROGRAM_NAME = r"(?:(?:/usr)?(?:/local)?/s?bin/)?([A-Za-z0-9][\w.+-]*)"
# As a shell words it, or `env` in a script's first line.
_NOT_ON_PATH = re.compile(
    rf"(?:sh: (?:line )?\d+: |sh: |env: \W{{0,3}}){PROGRAM_NAME}\W{{0,3}}: (?:(?:command )?not found|No such)"
)
_SAYS_IT_IS_MISSING = re.compile(
    r"\b(?:not|no|cannot|can't|couldn't|unable|missing|unavailable|requires?d?|needs?|needed|without|bad)\b",
    re.IGNORECASE,
)
# Programs whose names a sentence is likelier to use as words.
_COMMON_WORDS = frozenset({
    "access", "apt", "arch", "as", "at", "clear", "column", "comm", "compare", "convert", "dir", "display", "editor",
    "expand", "factor", "file", "find", "fold", "free", "from", "groups", "hostname", "import", "info", "install", "ip",
    "join", "last", "less", "link", "locale", "logger", "login", "look", "make", "more", "mount", "namei", "nice",
    "open", "pager", "patch", "print", "reset", "route", "script", "see", "service", "size", "split", "stat", "stream",
    "strings", "sum", "sync", "time", "timeout", "top", "users", "view", "watch", "who", "write", "edit", "pytest",
})  # fmt: skip


def absent_programs(named: Iterable[str], symptoms: Symptoms) -> list[str]:
    """Return those of the named programs that the environment lacks."""
    own_files = set(map(paths.name, symptoms.tree.files))
    missing = []
    for name in dict.fromkeys(named):
        if _is_in_environment(name, symptoms.system):
            continue
        # A project's own command is missing for some other reason.
        if name not in own_files or is_installed(name):
            missing.append(name)
    return missing


def programs_not_on_path(log: bytes) -> list[str]:
    """Return the programs that a shell, or the first line of a script, could not find."""
    return _NOT_ON_PATH.findall(log.decode(errors="replace"))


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


def _is_in_environment(name: str, system: System) -> bool:
    folders = [system.root / "usr", *(layer.folder for layer in system.layers)]
    if system.dependencies:
        folders.append(system.dependencies)
    places = [guest_files.place_of(folder, f"bin/{name}") for folder in folders]
    return any(place.is_symlink() or place.exists() for place in places)
