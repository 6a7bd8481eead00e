"""The options that say what an agent may reach."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from verifier.agents.execution.agent import DEFAULT_SECONDS, Access

DEFAULT_ATTEMPTS = 3
AGENT_HELP = "NAME=COMMAND, or a preset: claude, codex. The brief is its standard input, and replaces {brief}."
Attempts = Annotated[int, Option("--attempts", min=1, max=100, metavar="N", help="How many tests an agent may try.")]


def _option(name: str, metavar: str | None, text: str, **more: Any) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="What the agent gets", **more)


@dataclass(frozen=True)
class AgentOptions:
    """What the user lets an agent reach, beyond the code."""

    network: Annotated[bool, _option("--network", None, "This machine's network. Tests never get it.")] = False
    pass_env: Annotated[
        list[str] | None, _option("--pass-env", "NAME", "This variable. Its name is recorded, and its value removed.")
    ] = None
    agent_path: Annotated[list[Path] | None, _option("--agent-path", "PATH", "This folder or file, read-only.")] = None
    agent_timeout: Annotated[
        int, _option("--agent-timeout", "SECONDS", "The time limit for each run.", min=1, max=86_400)
    ] = DEFAULT_SECONDS

    def access(self, key: str | None = None, hidden: Iterable[Path] = ()) -> Access:
        """Return what the agent may reach. The file of `key` (the value of --key) is hidden, as are `hidden`."""
        keys = {key, key.removesuffix(".pub")} if key else set()
        if os.path.isfile(os.environ.get("EXF_KEY", "")):
            keys.add(os.environ["EXF_KEY"])
        return Access(
            network=self.network,
            variables=tuple(dict.fromkeys(self.pass_env or ())),
            paths=tuple(path.absolute() for path in self.agent_path or ()),
            seconds=self.agent_timeout,
            hidden=tuple(Path(os.path.expanduser(path)).absolute() for path in (*keys, *map(str, hidden))),
        )
