"""What an interpreter says about itself."""

import subprocess
from pathlib import Path

import msgspec

from exhibit_format.errors import CannotRun
from exhibit_format.model.fields import PythonVersion

OLDEST_MINOR = 6
ANSWER_SECONDS = 60


class Facts(msgspec.Struct, frozen=True):
    """An interpreter's version, platform and folders.

    `stdlib` and `include` are relative to `prefix`. `built_prefix` is where the build expected to be installed.
    """

    implementation: str
    version: PythonVersion
    platform: str
    libc: str
    executable: str
    prefix: str
    built_prefix: str
    stdlib: str
    include: str
    multiarch: str


def guest_arguments(script: str) -> list[str]:
    """Return the arguments with which an interpreter runs a guest script, using no file and no user's setting."""
    text = (Path(__file__).parents[1] / "guest" / script).read_text(encoding="utf-8")
    return ["-I", "-S", "-B", "-W", "ignore", "-c", text]


def inspect(program: Path) -> Facts:
    """Run an interpreter of this machine, and return what it says. Raise CannotRun if exf cannot use it."""
    argv = [str(program), *guest_arguments("inspect_python.py")]
    try:
        answer = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=ANSWER_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        answer = b""
    return parse_facts(answer, str(program))


def parse_facts(answer: bytes, program: str) -> Facts:
    """Return the facts in the output of `inspect_python.py`. `program` names the interpreter in errors."""
    hint = f"name a CPython 3.{OLDEST_MINOR} or later with --python"
    try:
        facts = msgspec.json.decode(answer, type=Facts)
    except ValueError:
        raise CannotRun("no-python", f"{program} does not run as a Python 3 interpreter", hint) from None
    if facts.implementation != "cpython" or int(facts.version.split(".")[1]) < OLDEST_MINOR:
        raise CannotRun("no-python", f"{program} is {facts.implementation} {facts.version}, which exf cannot use", hint)
    return facts
