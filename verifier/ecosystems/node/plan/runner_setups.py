"""Propose the run settings for node:test, vitest, jest and mocha, from what the project's own scripts do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.node.runs import Compiled, JestRun, MochaRun, NodeRun, NodeTestRun, VitestRun
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.node.manifests import MANIFEST, Manifest, read_manifest
from verifier.ecosystems.node.plan.runner_commands import NODE_TEST, RunnerCommand, runner_commands
from verifier.ecosystems.node.plan.runner_detection import (
    best_command,
    detect_runner,
    own_config,
    packages_above,
    vite_config,
)
from verifier.ecosystems.node.plan.runner_files import mocha_files
from verifier.ecosystems.node.plan.scripts import commands_of
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest
from verifier.source.config_files import locate, read_json, read_text, strings, table

_TYPESCRIPT_ENDINGS = (".ts", ".mts", ".cts", ".tsx")
_CONFIG_OPTIONS = ("--config", "-c")
_BROWSER_IMPORT = re.compile(r"""from\s*["'](@vitest/browser|vitest/browser|vitest-browser-)""")
_BROWSER_ENABLED = re.compile(r"\bbrowser\s*:\s*\{[^{}]*\benabled\s*:\s*true")
_OTHER_RUNNERS_HINT = "if it can write JUnit XML, name its command with --command and the report with --junit-xml"


@dataclass(frozen=True)
class _Usage:
    """How a project uses a runner for a module: the package from whose folder it runs, and the command there."""

    tree: Tree
    module: str
    package: Manifest
    command: RunnerCommand

    @property
    def args(self) -> list[str]:
        return [word for option in self.command.options for word in option]

    @property
    def args_besides_config(self) -> list[str]:
        return [word for option in self.command.options if option[0] not in _CONFIG_OPTIONS for word in option]

    @property
    def named_config(self) -> str | None:
        """The configuration file that the command names, if the tree has it."""
        named = [
            locate(self.package.folder, option[-1]) for option in self.command.options if option[0] in _CONFIG_OPTIONS
        ]
        return next((path for path in named if path and self.tree.is_file(path)), None)

    @property
    def manifest_path(self) -> str | None:
        path = paths.join(self.package.folder, MANIFEST)
        return path if self.tree.is_file(path) else None


class NodeRunnerSetup:
    """Implements `RunnerSetup`. A module works under one runner only, so only that one makes an offer."""

    name: str
    settings_type: type[NodeRun]
    record_versions: Sequence[int] = (2,)

    def answers_to(self, name: str) -> bool:
        return name == self.name

    def title(self, run: RunSettings) -> str:
        return self.name

    def offer(self, request: RunnerRequest) -> RunnerChoice | None:
        detected = detect_runner(request.tree, request.directory, _first_module(request))
        if not any(setup.name == detected.runner for setup in RUNNER_SETUPS):
            message = f"the tests need {detected.runner}, since {detected.reason}, and exf has no probe for that"
            raise UsageError("unknown-runner", message, _OTHER_RUNNERS_HINT)
        if detected.runner != self.name:
            return None
        run = self.as_named(request)
        return RunnerChoice(title=self.name, reason=detected.reason, evidence=Evidence.CONFIGURED, run=run)

    def as_named(self, request: RunnerRequest) -> RunSettings:
        usage = self._usage(request)
        fields = {"node_args": tuple(usage.command.node_args), **self.own_fields(usage)}
        fields["args"] = (*fields["args"], *request.args)
        if request.build:
            fields["build"] = tuple(map(tuple, request.build))
        return self.settings_type(
            directory=usage.package.folder,
            env={**usage.command.env, **request.env},
            timeout_seconds=request.timeout_seconds,
            **fields,
        )

    def own_fields(self, usage: _Usage) -> dict[str, Any]:
        """Return the settings that depend on the runner. They include `args`."""
        raise NotImplementedError

    def _usage(self, request: RunnerRequest) -> _Usage:
        """Return how the nearest package that runs or configures this runner does so."""
        tree, module = request.tree, _first_module(request)
        for package in packages_above(tree, request.directory):
            commands = [command for command in runner_commands(package) if command.runner == self.name]
            command = best_command(commands, package, module)
            if command or own_config(self.name, tree, package):
                return _Usage(tree, module, package, command or RunnerCommand(self.name))
        return _Usage(tree, module, read_manifest(tree, request.directory), RunnerCommand(self.name))


class NodeTestSetup(NodeRunnerSetup):
    name = NODE_TEST
    settings_type = NodeTestRun

    def answers_to(self, name: str) -> bool:
        return name in (self.name, "node")

    def own_fields(self, usage: _Usage) -> dict[str, Any]:
        compiled = _compiled_fields(usage)
        args = usage.args
        has_options = args or usage.command.node_args or "NODE_OPTIONS" in usage.command.env
        is_typescript = usage.module.endswith(_TYPESCRIPT_ENDINGS)
        if is_typescript and not has_options and not compiled and "tsx" in usage.package.declared:
            args = ["--import", "tsx"]
        return {"args": args, **compiled}


class VitestSetup(NodeRunnerSetup):
    name = "vitest"
    settings_type = VitestRun

    def own_fields(self, usage: _Usage) -> dict[str, Any]:
        tree = usage.tree
        config = usage.named_config or own_config(self.name, tree, usage.package)
        config = config or vite_config(tree, usage.package.folder)
        settings = (read_text(tree, config) or "") if config else ""
        is_all_in_browser = _BROWSER_ENABLED.search(settings) and not re.search(r"\b(projects|workspace)\b", settings)
        asks_for_browser = any(word.startswith("--browser") and "false" not in word for word in usage.args)
        if is_all_in_browser or asks_for_browser or _BROWSER_IMPORT.search(read_text(tree, usage.module) or ""):
            message = f"{usage.module} runs in vitest's browser mode, and an exhibit has no browser"
            raise UsageError("unknown-runner", message, "name a test that runs in Node.js with --test")
        return {"args": usage.args_besides_config, "config": config}


class JestSetup(NodeRunnerSetup):
    name = "jest"
    settings_type = JestRun

    def own_fields(self, usage: _Usage) -> dict[str, Any]:
        config = usage.named_config or own_config(self.name, usage.tree, usage.package) or usage.manifest_path
        return {"args": usage.args_besides_config, "config": config}


class MochaSetup(NodeRunnerSetup):
    name = "mocha"
    settings_type = MochaRun

    def own_fields(self, usage: _Usage) -> dict[str, Any]:
        compiled = _compiled_fields(usage)
        args = [*_required_by_nyc(usage), *usage.args, *_files_for_mocha(usage)]
        return {"args": args, "config": usage.manifest_path, **compiled}


def _first_module(request: RunnerRequest) -> str:
    return next(iter(request.modules), "")


def _required_by_nyc(usage: _Usage) -> list[str]:
    """Return options for the modules that nyc would have loaded, such as a transpiler."""
    uses_nyc = any("nyc" in command.argv for command in commands_of(usage.package, usage.command.script))
    if not uses_nyc:
        return []
    files = [read_json(usage.tree, paths.join(usage.package.folder, name)) for name in (".nycrc", ".nycrc.json")]
    required = [name for each in (table(usage.package.data, "nyc"), *files) for name in strings(each.get("require"))]
    return [word for name in required if name not in usage.args for word in ("--require", name)]


def _files_for_mocha(usage: _Usage) -> Sequence[str]:
    """Return what the project gives mocha to load. The probe keeps the files in it that set things up."""
    if usage.command.files:
        return usage.command.files
    folder = usage.package.folder
    settings = [read_text(usage.tree, path) or "" for path in mocha_files(usage.tree, folder)]
    has_own_pattern = "spec" in table(usage.package.data, "mocha") or re.search(r"spec['\"]?\s*:|\*", "".join(settings))
    is_in_default_folder = paths.is_within(usage.module, paths.join(folder, "test"))
    return ["./test"] if is_in_default_folder and not has_own_pattern and not usage.named_config else []


def _compiled_fields(usage: _Usage) -> dict[str, Any]:
    """Return `compiled` and `build` if the project compiles its TypeScript tests, and runs what comes out."""
    folder = usage.package.folder
    compilers = [each.argv for each in commands_of(usage.package, usage.command.script) if each.argv[0] == "tsc"]
    compilers = [argv for argv in compilers if "--noEmit" not in argv] or [("tsc",)]
    named = [locate(folder, word) for argv in compilers for word in argv if word.endswith(".json")]
    tsconfig = read_text(usage.tree, next(filter(None, reversed(named)), paths.join(folder, "tsconfig.json"))) or ""
    output, source = (_folder_setting(tsconfig, name, folder) for name in ("outDir", "rootDir"))
    if not usage.module.endswith(_TYPESCRIPT_ENDINGS) or not output:
        return {}
    places = [locate(folder, file) or "" for file in usage.command.files]
    if usage.command.program != "borp" and not any(paths.is_within(place, output) for place in places):
        return {}
    if source is None:  # tsc then takes the folder that holds all its input
        sources = paths.join(folder, "src")
        source = sources if paths.is_within(usage.module, sources) else folder
    return {"compiled": Compiled(source=source, output=output), "build": tuple(compilers)}


def _folder_setting(tsconfig: str, name: str, folder: str) -> str | None:
    """Return a folder that a tsconfig names. Such a file has comments, so it is no JSON."""
    setting = re.search(rf'"{name}"\s*:\s*"([^"]*)"', re.sub(r"(?m)^\s*//.*", "", tsconfig))
    return locate(folder, setting[1]) if setting else None


RUNNER_SETUPS: Sequence[NodeRunnerSetup] = (NodeTestSetup(), VitestSetup(), JestSetup(), MochaSetup())
