"""Turn the scripts of a `package.json` into the commands that they run, so that no package manager is needed."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from verifier.ecosystems.node.manifests import Manifest, matches

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MANAGER_COMMANDS = ("install", "i", "add", "dlx", "link", "pack", "recursive", "workspace", "workspaces")
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_QUIET_FLAGS = ("-s", "--silent", "--if-present", "-q", "--quiet")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_STEP = re.compile(rf"(?:{_QUOTED}|(?!&&|(?<=&)&)[^;\n])+", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|<>&*?$`(){]")
_MAX_COMMANDS = 200


@dataclass(frozen=True)
class ScriptCommand:
    """One command of a script. `shell_text` is the command as written, if only a shell gives it its meaning."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    shell_text: str | None = None


def commands_of(manifest: Manifest, script: str) -> list[ScriptCommand]:
    """Return the commands that `npm run SCRIPT` would run, in order, with those of the scripts that it calls."""
    commands = _script_commands(manifest.scripts, script, (), {}, ())
    return list(islice(commands, _MAX_COMMANDS))


def _script_commands(
    scripts: Mapping[str, str], script: str, arguments: Sequence[str], env: Mapping[str, str], callers: tuple[str, ...]
) -> Iterator[ScriptCommand]:
    if script in callers or script not in scripts:
        return
    text = " ".join([scripts[script], *map(shlex.quote, arguments)])
    for part in (scripts.get(f"pre{script}", ""), text, scripts.get(f"post{script}", "")):
        for step in _STEP.findall(part):
            command = _parse(step.strip(), env)
            calls = _called_scripts(command.argv, scripts)
            if command.argv and not calls:
                yield _without_manager(command)
            for called, passed_on in calls:
                yield from _script_commands(scripts, called, passed_on, command.env, (*callers, script))


def _parse(step: str, inherited: Mapping[str, str]) -> ScriptCommand:
    """Return one command, without the words in front that set variables or only look for the program."""
    try:
        words = shlex.split(step)
    except ValueError:
        words = step.split()
    env = dict(inherited)
    while words:
        if _ASSIGNMENT.fullmatch(words[0]):
            name, _, value = words.pop(0).partition("=")
            env[name] = value
        elif words[0] in ("cross-env", "env", "npx", "--no-install", "--"):
            del words[0]
        elif words[0] in _MANAGERS and words[1:2] == ["exec"]:
            del words[:2]
        else:
            break
    needs_shell = _SHELL_SYNTAX.search(re.sub(_QUOTED, "", step)) or "$" in re.sub("'[^']*'", "", step)
    if needs_shell:
        return ScriptCommand(tuple(words), env, re.sub(r"^(?:cross-env|npx) +", "", step))
    return ScriptCommand(tuple(words), env)


def _without_manager(command: ScriptCommand) -> ScriptCommand:
    """Return `tsc` for `yarn tsc` or `pnpm tsc`, which run a program when there is no script of that name."""
    manager, *words = command.argv
    if words[:1] == ["run"]:
        del words[0]
    if manager not in ("yarn", "pnpm") or not words or words[0].startswith("-") or words[0] in _MANAGER_COMMANDS:
        return command
    return replace(command, argv=tuple(words))


def _called_scripts(argv: Sequence[str], scripts: Mapping[str, str]) -> list[tuple[str, Sequence[str]]]:
    """Return the scripts that a command runs, each with the arguments that it is given."""
    words = [word for word in argv if word not in _QUIET_FLAGS]
    if not words:
        return []
    program, *rest = words
    if program in _SCRIPT_RUNNERS:
        return [(name, ()) for pattern in rest for name in _scripts_matching(pattern, scripts)]
    if program == "concurrently":
        patterns = [word.partition(":")[2] for word in rest if word.partition(":")[0] in _MANAGERS]
        return [(name, ()) for pattern in patterns for name in _scripts_matching(pattern, scripts)]
    if rest[:1] in (["run"], ["run-script"], ["--run"]) and program in (*_MANAGERS, "node"):
        rest = rest[1:]
    elif program not in _MANAGERS:
        return []
    if not rest or rest[0] not in scripts:
        return []
    if rest[1:2] == ["--"]:
        return [(rest[0], rest[2:])]
    if program == "npm" and rest[1:] and rest[1].startswith("-"):
        return []  # an option of npm itself, such as --workspaces
    return [(rest[0], rest[1:])]


def _scripts_matching(pattern: str, scripts: Mapping[str, str]) -> list[str]:
    """Return the scripts that a pattern such as `build:*` names."""
    return [name for name in scripts if matches(name.replace(":", "/"), pattern.replace(":", "/"))]
