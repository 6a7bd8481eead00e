"""Tell which runner a JavaScript test module is written for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.node.manifests import MANIFEST, Manifest, read_manifest
from verifier.ecosystems.node.plan.runner_commands import NODE_TEST, RunnerCommand, runner_commands
from verifier.ecosystems.node.plan.runner_files import mocha_files
from verifier.source.config_files import read_text

_RUNNER_OF_IMPORT = {
    NODE_TEST: NODE_TEST,
    "vitest": "vitest",
    "@jest/globals": "jest",
    "mocha": "mocha",
    "bun:test": "bun",
    "@playwright/test": "playwright",
    "@hapi/lab": "lab",
    **{name: name for name in ("ava", "tap", "tape", "uvu", "qunit")},
}
_IMPORT = re.compile(r"""^(?:import|const|let|var|\})[^\n'"`]*?(?:from\s*|require\()["']([^"']+)["']""", re.MULTILINE)
_RUNNERS_WITH_GLOBALS = ("vitest", "jest", "mocha", "jasmine", "karma")
_CONFIG_ENDINGS = ("ts", "mts", "cts", "js", "mjs", "cjs", "json")


@dataclass(frozen=True)
class Detected:
    """A runner, which need not be one that exf knows. `reason` completes "..., since"."""

    runner: str
    reason: str


def packages_above(tree: Tree, directory: str) -> list[Manifest]:
    """Return the package in a folder and each that holds it, the nearest first."""
    folders = [folder for folder in paths.folders_up_from(directory) if tree.is_file(paths.join(folder, MANIFEST))]
    return [read_manifest(tree, folder) for folder in folders]


def own_config(runner: str, tree: Tree, package: Manifest) -> str | None:
    """Return the file in a package's folder that holds settings for a runner, if there is one."""
    names = []
    if runner in ("vitest", "jest"):
        names = [paths.join(package.folder, f"{runner}.config.{ending}") for ending in _CONFIG_ENDINGS]
    if runner == "mocha":
        names = mocha_files(tree, package.folder)
    if runner in ("jest", "mocha") and runner in package.data:
        names.append(paths.join(package.folder, MANIFEST))
    return next(filter(tree.is_file, names), None)


def vite_config(tree: Tree, folder: str) -> str | None:
    names = [paths.join(folder, f"vite.config.{ending}") for ending in _CONFIG_ENDINGS]
    return next(filter(tree.is_file, names), None)


def best_command(commands: Sequence[RunnerCommand], package: Manifest, module: str) -> RunnerCommand | None:
    """Return the first command that runs the module, by naming it or by naming nothing, or else the first of all."""
    relative = paths.relative(module, package.folder) if paths.is_within(module, package.folder) else module
    running = [command for command in commands if command.names(relative) or not command.files]
    return next(iter([*running, *commands]), None)


def detect_runner(tree: Tree, directory: str, module: str) -> Detected:
    """Return the runner that the module imports, or else the one that the nearest package runs, configures or lists."""
    source = read_text(tree, module) or ""
    for imported in _IMPORT.findall(source):
        if imported in _RUNNER_OF_IMPORT:
            return Detected(_RUNNER_OF_IMPORT[imported], f"{module} imports {imported}")
    if "Deno.test(" in source:
        return Detected("deno", f"{module} calls Deno.test")
    packages = packages_above(tree, directory)
    for package in packages:
        commands = [command for command in runner_commands(package) if command.runner != "playwright"]
        in_node = [command for command in commands if command.runner != "karma"]
        command = best_command(in_node or commands, package, module)
        if command:
            return Detected(command.runner, f"the script `{command.script}` runs it")
        for runner in _RUNNERS_WITH_GLOBALS:
            config = own_config(runner, tree, package)
            if config:
                return Detected(runner, f"{config} configures it")
        for runner in _RUNNERS_WITH_GLOBALS:
            if runner in package.declared:
                return Detected(runner, f"{paths.join(package.folder, MANIFEST)} lists it")
    return Detected(NODE_TEST, "the project names no other runner")
