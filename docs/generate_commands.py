"""Write docs/commands.md from the command line's own help. Run `python -m docs.generate_commands`."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from verifier.cli.main import COMMANDS, build_app

PAGE = Path(__file__).with_name("commands.md")

_INTRODUCTION = """# Commands

Every command with its options, as `exf COMMAND --help` has them. An option followed by `...` can be repeated.
[The reference](reference.md) has exit codes, JSON fields and variables.
`python -m docs.generate_commands` writes this page.
"""
_COMMON = "Common options"
_FEWEST_IN_A_GROUP = 3
_FEWEST_USERS_OF_A_COMMON_OPTION = 3


@dataclass(frozen=True)
class Entry:
    """An argument or an option. Two commands share one only if they describe it alike."""

    name: str
    usage: str
    meaning: str
    panel: str
    positional: bool
    required: bool


def every_command(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    subcommands = getattr(command, "commands", {})
    if not subcommands or command.invoke_without_command:
        yield name, command
    for word, each in subcommands.items():
        yield from every_command(f"{name} {word}", each)


def render() -> str:
    root: Any = get_command(build_app())
    panels = {
        panel: dict(each for name in names for each in every_command(f"exf {name}", root.commands[name]))
        for panel, names in COMMANDS.items()
    }
    entries = {
        name: [_entry(command, each) for each in command.params if not each.hidden]
        for commands in panels.values()
        for name, command in commands.items()
    }
    shared = _shared(entries)
    parts = [_INTRODUCTION, "| Group | Commands |", "|---|---|"]
    parts += [f"| {panel} | {', '.join(_link(name) for name in commands)} |" for panel, commands in panels.items()]
    for panel, commands in panels.items():
        parts.append(f"\n## {panel}")
        parts += [_section(name, command.help, entries[name], shared) for name, command in commands.items()]
    parts.append("\n## Shared options")
    for title in sorted(set(shared.values())):
        parts.append(f"\n### {title}\n\n{_table(each for each in shared if shared[each] == title)}")
    return "\n".join(parts) + "\n"


def _entry(command: Any, parameter: Any) -> Entry:
    positional = parameter.param_type_name == "argument"
    annotation = inspect.signature(command.callback).parameters[parameter.name].annotation
    value = parameter.metavar or "|".join(_choices(annotation))
    if positional:
        name = usage = value if parameter.required or value.startswith("[") else f"[{value}]"
    else:
        name = parameter.opts[0]
        usage = f"{', '.join(parameter.opts)} {value}".strip() + (" ..." if parameter.multiple else "")
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    meaning = f"{parameter.help} Default: {default}." if default else parameter.help
    panel = (parameter.rich_help_panel or "").partition(" (")[0]
    return Entry(name, usage, meaning, panel, positional, parameter.required)


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for each in get_args(annotation) for choice in _choices(each)]


def _shared(entries: dict[str, list[Entry]]) -> dict[Entry, str]:
    """The title under which each shared option is listed. Options that always come together make a group."""
    users = defaultdict(list)
    for name, its in entries.items():
        for entry in its:
            if not entry.positional and not entry.required:
                users[entry].append(name)
    together = defaultdict(list)
    for entry, names in users.items():
        together[entry.panel, tuple(names)].append(entry)
    titles = {}
    for (panel, commands), group in together.items():
        if panel and len(commands) > 1 and len(group) >= _FEWEST_IN_A_GROUP:
            titles |= dict.fromkeys(group, panel)
        elif len(commands) >= _FEWEST_USERS_OF_A_COMMON_OPTION:
            titles |= dict.fromkeys(group, _COMMON)
    return titles


def _section(name: str, summary: str, entries: list[Entry], shared: dict[Entry, str]) -> str:
    needed = [
        each.usage if each.positional else re.sub(r"^\S+, | \.\.\.$", "", each.usage) for each in _needed(entries)
    ]
    parts = [f"\n### {name}", f"`{' '.join([name, *needed])}`: {summary}" if needed else summary]
    if own := [each for each in entries if each not in shared]:
        parts.append(_table(own))
    groups = dict.fromkeys(shared[each] for each in entries if shared.get(each, _COMMON) != _COMMON)
    more = [_link(title) for title in groups]
    if common := [f"`{each.name}`" for each in entries if shared.get(each) == _COMMON]:
        more.append(f"{_link(_COMMON)} {', '.join(common)}")
    if more:
        parts.append(f"Also: {'; '.join(more)}.")
    return "\n\n".join(parts)


def _needed(entries: list[Entry]) -> list[Entry]:
    return [each for each in entries if each.positional or each.required]


def _table(entries: Iterable[Entry]) -> str:
    rows = [(f"`{each.usage}`", each.meaning.replace("<", "&lt;")) for each in entries]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join(["| Option | Meaning |", "|---|---|", *lines])


def _link(title: str) -> str:
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{title.removeprefix('exf ')}](#{anchor})"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
