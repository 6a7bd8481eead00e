"""Read how a project's own scripts start its runner, and keep what bears on how a test behaves."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from exhibit_format.git import paths
from verifier.ecosystems.node.manifests import Manifest, matches
from verifier.ecosystems.node.plan.scripts import ScriptCommand, commands_of

NODE_TEST = "node:test"
_RUNNER_OF_PROGRAM = {
    "vitest": "vitest",
    "jest": "jest",
    "mocha": "mocha",
    "_mocha": "mocha",
    "ts-mocha": "mocha",
    "borp": NODE_TEST,
    "--test": NODE_TEST,
    **{name: name for name in ("ava", "tap", "tape", "karma", "jasmine", "uvu", "lab", "qunit", "playwright")},
}
_OPTIONS_OF_WRAPPER = {"tsx": ("--import", "tsx"), "ts-node": ("--require", "ts-node/register")}
_NODE_OPTIONS = {"--require", "-r", "--import", "--loader", "--experimental-loader", "--conditions", "-C", "--env-file"}
_NODE_FLAG = (
    r"--(experimental-(?!test-cov|test-isol)|no-exp|harmony|expose[-_]|no-warn|no-deprec|enable-source|max-old)"
)
_SHELL_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\w+")


@dataclass(frozen=True)
class _Options:
    """A runner's options. One that is not named here is left out, as are those for reports, coverage and watching."""

    kept: set[str]  # each takes a value
    kept_flags: str  # a pattern for the start of those that take none
    dropped: set[str]  # each takes a value, which is no file to test


_OPTIONS = {
    NODE_TEST: _Options(
        _NODE_OPTIONS,
        rf"{_NODE_FLAG}|--test-force-exit",
        {"--test-reporter", "--test-reporter-destination", "--test-concurrency", "--reporter", "--timeout", "-t", "-c"},
    ),
    "vitest": _Options(
        {"--config", "-c", "--environment", "--pool", "--dir", "--mode", "--testTimeout", "--test-timeout"},
        r"--(globals|dom|no-threads|no-isolate|browser)",
        {"--reporter", "--project", "--outputFile", "--exclude", "--retry", "--maxWorkers", "--shard"},
    ),
    "jest": _Options(
        {"--config", "-c", "--env", "--testEnvironment", "--rootDir", "--testTimeout", "--preset"},
        r"--injectGlobals",
        {"--reporters", "--maxWorkers", "-w", "--selectProjects", "--coverageReporters", "--testPathIgnorePatterns"},
    ),
    "mocha": _Options(
        _NODE_OPTIONS
        | {"--config", "--opts", "--file", "--ui", "-u", "--timeout", "-t", "--compilers", "--extension"}
        | {"--node-option", "-n", "--globals", "--ignore", "--exclude"},
        rf"{_NODE_FLAG}|--(check-leaks|recursive|delay|no-timeouts?|exit)$",
        {"--reporter", "-R", "--reporter-option", "--reporter-options", "-O", "--grep", "-g", "--slow", "-s", "-p"}
        | {"--jobs", "-j", "--retries"},
    ),
}


@dataclass(frozen=True)
class RunnerCommand:
    """A command of a script that starts a runner. `files` are the files, folders or patterns that it names."""

    runner: str
    program: str = ""
    script: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    node_args: Sequence[str] = ()
    options: Sequence[tuple[str, ...]] = ()  # each with its value, if it has one
    files: Sequence[str] = ()

    def names(self, module: str) -> bool:
        """Return whether one of `files` takes in a module, which is given from the script's folder."""
        patterns = [pattern.removeprefix("./").rstrip("/") for file in self.files for pattern in _without_braces(file)]
        return any(pattern in module or matches(module, pattern) for pattern in patterns)


def runner_commands(manifest: Manifest) -> list[RunnerCommand]:
    """Return the commands of a package's scripts that start a runner, with those of `test` first."""
    for_tests = [name for name in manifest.scripts if re.search(r"test|unit|spec|mocha|jest|cov", name)]
    usual = [name for name in for_tests if not re.search(r"watch|browser|e2e|debug|bench|dist|update|types", name)]
    found = []
    if manifest.scripts.get("test", "").startswith("bun test"):  # `commands_of` takes this for a call of the script
        found.append(RunnerCommand("bun", script="test"))
    for script in dict.fromkeys(["test", "test:unit", *usual]):
        for command in commands_of(manifest, script):
            found += _read(command, script)
    return found


def _read(command: ScriptCommand, script: str) -> Iterator[RunnerCommand]:
    """Yield the runner that a command starts, if it starts one. Wrappers such as nyc and c8 are left out."""
    words = [word for argument in command.argv for word in _quoted_command(argument)]
    programs = [re.sub(r"\.[cm]?js$", "", paths.name(word)) for word in words]
    if programs[:2] == ["deno", "test"]:
        yield RunnerCommand(programs[0], script=script)
        return
    start = next((index for index, program in enumerate(programs) if program in _RUNNER_OF_PROGRAM), None)
    if start is None or programs[0] in ("eslint", "tsc", "rm", "rimraf", "echo"):
        return
    program = programs[start]
    runner = _RUNNER_OF_PROGRAM[program]
    if runner not in _OPTIONS:
        yield RunnerCommand(runner, script=script)
        return
    interpreter = next((index for index in range(start) if programs[index] in ("node", *_OPTIONS_OF_WRAPPER)), start)
    node_options, _ = _split(words[interpreter + 1 : start], _OPTIONS[NODE_TEST])
    node_args = [*_OPTIONS_OF_WRAPPER.get(programs[interpreter], ()), *(word for each in node_options for word in each)]
    options, files = _split(words[start + 1 :], _OPTIONS[runner])
    if program == "ts-mocha":
        options.insert(0, ("--require", "ts-node/register"))
    env = {name: _SHELL_VARIABLE.sub("", value).strip() for name, value in command.env.items()}
    files = [file for file in files if file not in ("run", "watch", "dev") and "$" not in file]
    yield RunnerCommand(runner, program, script, env, node_args, options, files)


def _quoted_command(argument: str) -> list[str]:
    """Return the words of an argument that is itself a command, as in `glob -c "node --test"`."""
    if not re.match(r"(node|tsx) .*--test", argument):
        return [argument]
    try:
        return shlex.split(argument)
    except ValueError:
        return [argument]


def _split(words: Sequence[str], known: _Options) -> tuple[list[tuple[str, ...]], list[str]]:
    """Return the options to keep, and the arguments that belong to no option."""
    options: list[tuple[str, ...]] = []
    files = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if word in ("|", "||", ">", "&"):
            break
        if name in known.kept or name in known.dropped:
            value = value if equals else next(remaining, "")
            if name in known.kept and value and "$" not in value:
                options.append((name, value))
        elif re.match(known.kept_flags, word):
            options.append((word,))
        elif not word.startswith("-"):
            files.append(word)
    return options, files


def _without_braces(pattern: str) -> list[str]:
    """Return a pattern once for each choice in its first pair of braces, as in `*.{js,ts}`."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    return [pattern.replace(braces[0], choice, 1) for choice in braces[1].split(",")]
