"""An agent is a name and a command line. An `Access` says what it may reach."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError

DEFAULT_SECONDS = 1800
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_MAX_ARGUMENT_BYTES = 128 * 1024 - 1  # what Linux passes as one argument

WORK_FOLDER = "/agent/work"  # where an agent starts, as it sees it
READ_ONLY_FOLDER = "project"  # below that, where one starts that may not change the tree


@dataclass(frozen=True)
class Agent:
    """A name and a command line. Only `name` may go into an exhibit, since `argv` holds paths of the host.

    `key_variable` is set for an agent that is known to call a service. It names the variable that holds the key.
    """

    name: str
    argv: tuple[str, ...]
    key_variable: str | None = None


# Both presets read the brief from standard input. Their own prompts and sandboxes are off, since they run inside ours.
# Both also ignore the settings in the tree, whose hooks and MCP servers would start with the key and the network.
_CLAUDE = (
    *("claude", "--print", "--dangerously-skip-permissions"),
    *("--bare", "--setting-sources", "user", "--strict-mcp-config"),
)
# Given full access, some versions of Codex trust the folder that they start in, unless it is marked as untrusted.
_UNTRUSTED = '{trust_level="untrusted"}'
_CODEX = (
    *("codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"),
    *("--config", f'projects={{"{WORK_FOLDER}"={_UNTRUSTED},"{WORK_FOLDER}/{READ_ONLY_FOLDER}"={_UNTRUSTED}}}'),
    "-",
)
PRESETS = {
    "claude": Agent("claude", _CLAUDE, key_variable="ANTHROPIC_API_KEY"),
    "codex": Agent("codex", _CODEX, key_variable="CODEX_API_KEY"),
}


@dataclass(frozen=True)
class Access:
    """What an agent may reach, and for how long."""

    network: bool = False
    variables: tuple[str, ...] = ()  # the names of those to pass on
    paths: tuple[Path, ...] = ()  # shown read-only
    seconds: int = DEFAULT_SECONDS
    hidden: tuple[Path, ...] = ()  # never shown, wherever they lie


def parse_agent(text: str) -> Agent:
    """Return the agent for `NAME=COMMAND`, or for the name of a preset."""
    if text in PRESETS:
        return PRESETS[text]
    name, _, command = text.partition("=")
    hint = f"write NAME=COMMAND, such as 'mine=sh agent.sh', or name a preset: {', '.join(PRESETS)}"
    if not _NAME.fullmatch(name):
        raise UsageError("bad-agent", "an agent's name is up to 64 letters, digits, dots, dashes and underscores", hint)
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise UsageError("bad-agent", f"the command of the agent {name} cannot be split: {error}", hint) from None
    if not argv or not argv[0]:
        raise UsageError("bad-agent", f"the agent {name} has no command", hint)
    return Agent(name, tuple(argv))


def with_brief(argv: tuple[str, ...], brief: str) -> list[str]:
    """Return `argv` with the brief in place of `{brief}`. The words are split already, so no brief can add one."""
    words = [word.replace("{brief}", brief) for word in argv]
    if any("\0" in word or len(word.encode(errors="replace")) > _MAX_ARGUMENT_BYTES for word in words):
        raise UsageError("bad-agent", "the brief does not fit into an argument", "read it from standard input instead")
    return words
