"""Which files of the host an agent's command needs in order to start."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.agents.execution.agent import Agent

_PYTHON = re.compile(r"python[0-9.]*")
_INTERPRETER = re.compile(r"(ba|da|k|z)?sh|python[0-9.]*|node|perl|ruby")
_INLINE_CODE = re.compile(r"-[A-Za-z]*[cm]|--eval")
_TAKES_A_VALUE = re.compile(r"-[WX]|-[a-z]*o")
_VERSION = re.compile(r"v?[0-9]+([.-].*)?")
_WHERE_PYTHON_IS = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')"
_ANSWER_SECONDS = 60


@dataclass
class Needs:
    """The parts of the host that an agent's command needs.

    `argv` names host files by absolute paths. `installed` are the folders that `programs` were installed in, and
    `links` are the symbolic links on the way to those programs.
    """

    argv: list[str]
    scripts: list[Path] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    installed: list[Path] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)
    search_path: list[Path] = field(default_factory=list)


def find_needs(agent: Agent) -> Needs:
    needs = Needs(list(agent.argv))
    argv, first = needs.argv, _after_env(agent.argv)
    name = os.path.basename(argv[first])
    argv[first] = str(_add_program(needs, argv[first], agent))
    index = _script_index(argv, first) if _INTERPRETER.fullmatch(name) else None
    if index and os.path.isfile(path := os.path.expanduser(argv[index])):  # otherwise it may be in the agent's tree
        needs.scripts.append(Path(os.path.realpath(path)))
        argv[index] = str(needs.scripts[-1])
    return needs


def anchored(agent: Agent) -> Agent:
    """The same agent, for a process with another current folder."""
    needs = find_needs(agent)
    words = zip(agent.argv, needs.argv, strict=True)
    argv = tuple(new if "/" in old or Path(new) in needs.scripts else old for old, new in words)
    return replace(agent, argv=argv)


def _script_index(argv: list[str], interpreter: int) -> int | None:
    for index in range(interpreter + 1, len(argv)):
        if _INLINE_CODE.fullmatch(argv[index]):
            return None
        if not argv[index].startswith("-") and not _TAKES_A_VALUE.fullmatch(argv[index - 1]):
            return index
    return None


def _after_env(argv: tuple[str, ...]) -> int:
    if os.path.basename(argv[0]) != "env":
        return 0
    return next((index for index, word in enumerate(argv) if index and "=" not in word and word[:1] != "-"), 0)


def _add_program(needs: Needs, word: str, agent: Agent, *, follow: bool = True) -> Path:
    found = shutil.which(os.path.expanduser(word))
    if not found:
        there = "/" in word and os.path.isfile(word)
        hint = "make it executable, or put `sh` or `python3` before it" if there else "install it, or give its path"
        raise UsageError("no-agent", f"the agent {agent.name} needs {word!r}, which is not a program here", hint)
    program = Path(os.path.abspath(found))
    if _PYTHON.fullmatch(program.name):
        return _add_python(needs, program)
    real = Path(os.path.realpath(program))
    if "node_modules" in real.parent.parts or "/" not in word or program.parent.name in ("bin", "sbin"):
        program = _add_installed(needs, program)
    else:
        program = real
        needs.scripts.append(real)
    if follow and (interpreter := _interpreter_of(real)):
        _add_program(needs, interpreter, agent, follow=False)
    return program


def _add_installed(needs: Needs, found: Path) -> Path:
    """Add an installed program to `needs`, and return the path to start it by.

    That path keeps the program's name, since some programs choose what to do by it. Its folder is resolved, since a
    version manager may put a link on PATH that lies where no agent can look, such as in /run.
    """
    program = Path(os.path.realpath(found.parent), found.name)
    real = Path(os.path.realpath(found))
    packages = [folder for folder in real.parents if folder.name == "node_modules"]
    # Installers link to RELEASE/bin/NAME, and keep helpers beside `bin`. Any other folder above `bin` may be private.
    if program != real and real.parent.name == "bin" and _VERSION.fullmatch(real.parent.parent.name):
        needs.installed.append(real.parent.parent)
    needs.installed += [program.parent, packages[-1] if packages else real.parent]
    needs.programs += [program, real]
    needs.links += _links_on_the_way(found)
    needs.search_path.append(program.parent)
    return program


def _links_on_the_way(path: Path) -> list[Path]:
    """Return every link that is followed to reach an existing file, including the links to folders."""
    links: list[Path] = []
    for step in (*reversed(path.parents), path):
        if step.is_symlink():
            link = Path(os.path.realpath(step.parent), step.name)
            links.append(link)
            links += _links_on_the_way(link.parent / link.readlink())
    return links


def _add_python(needs: Needs, program: Path) -> Path:
    """A shim or a virtual environment is of no use without the installation behind it."""
    try:
        answer = subprocess.run([program, "-I", "-c", _WHERE_PYTHON_IS], capture_output=True, timeout=_ANSWER_SECONDS)
        executable, *prefixes = map(Path, os.fsdecode(answer.stdout).splitlines())
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise UsageError("no-agent", f"{program} does not start", "name another Python in the command") from None
    needs.installed += [*prefixes, *(link.parent for link in _links(executable))]
    needs.search_path.append(executable.parent)
    return executable


def _links(path: Path) -> list[Path]:
    """Each step from a link to its file."""
    return [path, *_links(Path(os.path.normpath(path.parent / path.readlink())))] if path.is_symlink() else [path]


def _interpreter_of(script: Path) -> str | None:
    try:
        with script.open("rb") as file:
            line = file.readline(512)
    except OSError:
        return None
    words = tuple(os.fsdecode(line[2:]).split()) if line.startswith(b"#!") else ()
    return words[_after_env(words)] if words else None
