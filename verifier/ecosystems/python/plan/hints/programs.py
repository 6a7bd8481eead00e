"""Find the programs that the tests missed, from their failures, skips and logs."""

import re
from collections.abc import Iterable, Iterator

from verifier.ecosystems.missing_programs import PROGRAM_NAME, absent_programs, programs_in_skips, programs_not_on_path
from verifier.ecosystems.planning import Symptoms

_NOT_STARTED = re.compile(rf"No such file or directory: b?'{PROGRAM_NAME}'")
_SPEAKS_OF_A_PROGRAM = re.compile(r"executable|command|binary|program|\bPATH\b", re.IGNORECASE)
_LOOKED_UP = re.compile(rb"""\b(?:which|find_executable)\(\s*["']([\w.+-]+)["']""")


def missing_programs(symptoms: Symptoms) -> list[str]:
    """Return the programs that the tests looked for and the environment does not have."""
    failures = [*symptoms.failures, *symptoms.load_errors]
    log = b"\n".join(symptoms.logs) if failures else b""
    named = [*programs_in_failures(failures, log), *programs_in_skips(symptoms.skips)]
    if symptoms.skips and not named:
        named = list(_programs_looked_up(symptoms))
    return [name for name in absent_programs(named, symptoms) if not name.startswith("python")]


def programs_in_failures(messages: Iterable[str], log: bytes) -> Iterator[str]:
    """Yield the programs that `subprocess` or a shell could not start, or that a message says are missing."""
    for message in messages:
        not_started = _NOT_STARTED.search(message)
        first_line = message.strip().partition("\n")[0]
        if not_started and b"subprocess.py" in log:
            yield not_started[1]
        elif _SPEAKS_OF_A_PROGRAM.search(first_line):
            yield from programs_in_skips([first_line])
    yield from programs_not_on_path(log)


def _programs_looked_up(symptoms: Symptoms) -> Iterator[str]:
    """Yield the names that the test modules pass to `which`."""
    for module in symptoms.modules:
        if symptoms.tree.is_file(module):
            for name in _LOOKED_UP.findall(symptoms.tree.read(module)):
                yield name.decode()
