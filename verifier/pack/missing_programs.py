"""Which programs the tests missed, as their failures, skips and logs tell it. This only ever shapes a hint."""

import re
import sys
from collections.abc import Iterable, Iterator

from exhibit_format.git import paths
from exhibit_format.model.test_ids import file_of
from verifier.pack.candidate_runs import CandidateRuns, Choice
from verifier.pack.proposal import Proposal
from verifier.rootfs.filesystem import HostFiles
from verifier.rootfs.program_names import find_program

_NAME = r"(?:(?:/usr)?(?:/local)?/s?bin/)?([A-Za-z0-9][\w.+-]*)"
_NOT_STARTED = re.compile(rf"No such file or directory: b?'{_NAME}'")
# As a shell words it, or `env` in a script's first line.
_NOT_ON_PATH = re.compile(
    rf"(?:sh: (?:line )?\d+: |sh: |env: \W{{0,3}}){_NAME}\W{{0,3}}: (?:(?:command )?not found|No such)"
)
_SPEAKS_OF_A_PROGRAM = re.compile(r"executable|command|binary|program|\bPATH\b", re.IGNORECASE)
_SPEAKS_OF_A_LACK = re.compile(
    r"\b(?:not|no|cannot|can't|couldn't|unable|missing|unavailable|requires?d?|needs?|needed|without|bad)\b",
    re.IGNORECASE,
)
_LOOKED_UP = re.compile(rb"""\b(?:which|find_executable)\(\s*["']([\w.+-]+)["']""")
# Programs whose names a sentence is likelier to use as words.
_WORDS = frozenset({
    "access", "apt", "arch", "as", "at", "clear", "column", "comm", "compare", "convert", "dir", "display", "editor",
    "expand", "factor", "file", "find", "fold", "free", "from", "groups", "hostname", "import", "info", "install", "ip",
    "join", "last", "less", "link", "locale", "logger", "login", "look", "make", "more", "mount", "namei", "nice",
    "open", "pager", "patch", "print", "reset", "route", "script", "see", "service", "size", "split", "stat", "stream",
    "strings", "sum", "sync", "time", "timeout", "top", "users", "view", "watch", "who", "write", "edit", "pytest",
})  # fmt: skip


def lacking_programs(candidates: CandidateRuns, choice: Choice, proposal: Proposal) -> list[str]:
    """Those of the tests that the author most likely meant, on the side where they should work."""
    side, tests = candidates.sound_side, candidates.likely_meant(choice, proposal.is_new)
    modules = set(map(file_of, tests))
    failures = [failure.message for test in tests if (failure := candidates.result(side, test).failure)]
    failures += [text for (its_side, _), text in candidates.load_failures.items() if its_side == side]
    skips = candidates.skips(tests)
    log = b"\n".join(run.log for run in candidates.runs[side]) if failures else b""
    tree = candidates.harness.sides.trees[side]
    named = [*programs_in_failures(failures, log), *programs_in_skips(skips)]
    if skips and not named:
        named = [
            name.decode() for path in modules if tree.is_file(path) for name in _LOOKED_UP.findall(tree.read(path))
        ]
    system = candidates.harness.system
    folders = [system.root / "usr/bin", *([system.dependencies / "bin"] if system.dependencies else [])]
    # A project's own command is missing for some other reason.
    own = set(map(paths.name, tree.files))
    return [
        name
        for name in dict.fromkeys(named)
        if not name.startswith("python")
        and not any((folder / name).is_symlink() or (folder / name).exists() for folder in folders)
        and (name not in own or is_installed(name))
    ]


def programs_in_failures(messages: Iterable[str], log: bytes) -> Iterator[str]:
    for message in messages:
        if b"subprocess.py" in log and (found := _NOT_STARTED.search(message)):
            yield found[1]
        elif _SPEAKS_OF_A_PROGRAM.search(line := message.strip().partition("\n")[0]):
            yield from programs_in_skips([line])
    yield from _NOT_ON_PATH.findall(log.decode(errors="replace"))


def programs_in_skips(reasons: Iterable[str]) -> Iterator[str]:
    """People word these as they like, so a word counts only if this machine has a program of that name."""
    for reason in dict.fromkeys(reasons):
        if _SPEAKS_OF_A_LACK.search(reason) and "could not import" not in reason:
            words = dict.fromkeys(word.lower() for word in re.findall(r"[A-Za-z][\w+-]*\w", reason[:500]))
            yield from (w for w in words if w not in _WORDS and w not in sys.stdlib_module_names and is_installed(w))


def is_installed(name: str) -> bool:
    return bool(find_program(HostFiles(), name))
