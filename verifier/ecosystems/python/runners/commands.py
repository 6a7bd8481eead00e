"""Tell from a child process's command line whether it runs something or only looks at files."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_WRAPPERS = frozenset({"env", "exec", "command", "xargs", "time", "if", "then", "else", "do", "while", "!", "{"})
_VIEWERS = frozenset(
    {"cat", "tac", "nl", "head", "tail", "strings", "od", "xxd", "base64", "file", "cp", "git"}
    | {"grep", "egrep", "fgrep", "rg", "ag", "find", "diff", "cmp", "md5sum", "sha1sum", "sha256sum"}
    | {"sed", "awk", "gawk", "jq", "cut", "tr", "sort", "uniq", "wc"}
)
_RUN_A_FILE_AFTER_F = frozenset({"sed", "awk", "gawk", "jq"})
_READ_NO_FILE = frozenset(
    {"cd", "echo", "printf", "test", "[", "true", "false", "exit", "fi", "done", "}"}
    | {"ls", "sleep", "uname", "mkdir", "rm", "chmod"}
)
_PYTHON = re.compile(r"python[\d.]*")  # its own tracer reports what it reads
_ASSIGNMENT = re.compile(r"\w+=")
_SHELL_COMMAND_OPTION = re.compile(r"-[a-z]*c[a-z]*")
_SEPARATORS = frozenset(";&|()")
_MAX_NESTING = 4


@dataclass(frozen=True)
class SimpleCommand:
    """One program with its arguments. `words` starts with the program."""

    words: Sequence[str]

    @property
    def only_looks(self) -> bool:
        """Whether the program shows, searches, compares or copies files, and runs none."""
        program = self._program
        return program in _VIEWERS and not (program in _RUN_A_FILE_AFTER_F and "-f" in self.words)

    @property
    def may_run_files(self) -> bool:
        """Whether the program may use files in a way that no Python tracer sees."""
        return not (self.only_looks or self._program in _READ_NO_FILE or _PYTHON.fullmatch(self._program))

    @property
    def _program(self) -> str:
        return posixpath.basename(self.words[0])


def simple_commands(argv: Sequence[str], nesting: int = 0) -> Iterator[SimpleCommand]:
    """Yield the commands in a command line, which for `sh -c` are those of its script."""
    words = list(argv)
    while words and (posixpath.basename(words[0]) in _WRAPPERS or _ASSIGNMENT.match(words[0])):
        del words[0]
    if not words:
        return
    is_a_shell = posixpath.basename(words[0]) in _SHELLS
    if is_a_shell and len(words) > 2 and _SHELL_COMMAND_OPTION.fullmatch(words[1]) and nesting < _MAX_NESTING:
        for part in _split_script(words[2]):
            yield from simple_commands(part, nesting + 1)
    else:
        yield SimpleCommand(words)


def _split_script(script: str) -> list[list[str]]:
    """Return the words of each command in a shell script."""
    lexer = shlex.shlex(script.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # the tracer cuts a long script short, perhaps within quotes
        words = script.split()
    commands: list[list[str]] = [[]]
    for word in words:
        if word and _SEPARATORS.issuperset(word):
            commands.append([])
        else:
            commands[-1].append(word)
    return commands
