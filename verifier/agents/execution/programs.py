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
    """Return what the agent's command needs of the host. Raises UsageError if its program is not is_a_file."""
    needs = Needs(list(agent.argv))
    argv = needs.argv
    program_index = _program_index(agent.argv)
    name = os.path.basename(argv[program_index])
    argv[program_index] = str(_add_program(needs, argv[program_index], agent))
    script_index = _script_index(argv, program_index) if _INTERPRETER.fullmatch(name) else None
    if script_index:
        path = os.path.expanduser(argv[script_index])
        if os.path.isfile(path):  # otherwise it may be in the agent's tree
            script = os.path.realpath(path)
            needs.scripts.append(Path(script))
            argv[script_index] = script
    return needs


def anchored(agent: Agent) -> Agent:
    """Return the same agent with absolute paths, for a process with another current folder."""
    needs = find_needs(agent)
    words = zip(agent.argv, needs.argv, strict=True)
    argv = tuple(new if "/" in old or Path(new) in needs.scripts else old for old, new in words)
    return replace(agent, argv=argv)


def _script_index(argv: list[str], interpreter: int) -> int | None:
    """Return which word names the interpreter's script, or None if it runs no file."""
    for index in range(interpreter + 1, len(argv)):
        if _INLINE_CODE.fullmatch(argv[index]):
            return None
        if not argv[index].startswith("-") and not _TAKES_A_VALUE.fullmatch(argv[index - 1]):
            return index
    return None


def _program_index(argv: tuple[str, ...]) -> int:
    """Return which word names the program, looking past `env` with its options and variables."""
    if os.path.basename(argv[0]) == "env":
        for index, word in enumerate(argv[1:], start=1):
            if "=" not in word and not word.startswith("-"):
                return index
    return 0


def _add_program(needs: Needs, word: str, agent: Agent, *, follow: bool = True) -> Path:
    """Add a program to `needs`, and with `follow` also its interpreter. Return the path to start it by."""
    found = shutil.which(os.path.expanduser(word))
    if not found:
        is_a_file = "/" in word and os.path.isfile(word)
        hint = "make it executable, or put `sh` or `python3` before it" if is_a_file else "install it, or give its path"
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
    interpreter = _interpreter_of(real) if follow else None
    if interpreter:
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
    """Add a Python to `needs` with the installation behind it, which a shim or a virtual environment cannot lack."""
    try:
        answer = subprocess.run([program, "-I", "-c", _WHERE_PYTHON_IS], capture_output=True, timeout=_ANSWER_SECONDS)
        executable, *prefixes = map(Path, os.fsdecode(answer.stdout).splitlines())
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise UsageError("no-agent", f"{program} does not start", "name another Python in the command") from None
    needs.installed += [*prefixes, *(link.parent for link in _link_chain(executable))]
    needs.search_path.append(executable.parent)
    return executable


def _link_chain(path: Path) -> list[Path]:
    """Return each step from a link to its file."""
    chain = [path]
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / path.readlink()))
        chain.append(path)
    return chain


def _interpreter_of(script: Path) -> str | None:
    """Return the program that a script's `#!` line names."""
    try:
        with script.open("rb") as file:
            line = file.readline(512)
    except OSError:
        return None
    words = tuple(os.fsdecode(line[2:]).split()) if line.startswith(b"#!") else ()
    return words[_program_index(words)] if words else None
