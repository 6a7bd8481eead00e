"""Make the command that runs one test module under each runner."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_FIRST_MOCHA_WITH_PACKAGE = 6
_FIRST_MOCHA_WITH_PARALLEL = 8
_VARIABLES = {"NO_COLOR": "1", "TS_NODE_TRANSPILE_ONLY": "true", "BABEL_DISABLE_CACHE": "1"}


class CannotStart(Exception):
    """The runner cannot be started. The message says why."""


@dataclass(frozen=True)
class Start:
    """How to run a module. `file` is what runs, `package` the runner's folder, and `probe` what Node.js preloads."""

    argv: list[str]
    file: str
    probe: str = ""
    package: str = ""
    env: Mapping[str, str] = field(default_factory=_VARIABLES.copy)  # the run's own variables come before these


@dataclass(frozen=True)
class _Package:
    folder: str
    major_version: int
    programs: Mapping[str, str]


def start_for(request: Mapping[str, Any], module: str, scratch: str) -> Start:
    """Return how to run a module under the request's runner. `scratch` is a folder for files that this needs."""
    file = os.path.join(request["work"], _compiled_path(module, request["compiled"]))
    node = ["node", "--require", f"{request['guest']}/preload.cjs", *request["node_args"]]
    if request["compiled"]:
        node.append("--enable-source-maps")
    config = request["config"] and os.path.join(request["work"], request["config"])
    if request["runner"] == "vitest":
        return _vitest(request, node, file, config or _empty_config(scratch))
    if request["runner"] == "jest":
        return _jest(request, node, file, config or json.dumps({"rootDir": os.getcwd()}))
    if request["runner"] == "mocha":
        return _mocha(request, node, file, config)
    argv = [*node, *request["args"], file]
    if "--test-update-snapshots" in argv:
        raise CannotStart("exf never lets node:test write snapshots: leave out --test-update-snapshots")
    return Start(argv, file, "./node_test.cjs")


def _compiled_path(module: str, compiled: Mapping[str, str] | None) -> str:
    """Return the path of the file that runs for a test module."""
    if not compiled:
        return module
    relative = os.path.relpath(module, compiled["source"] or ".")
    return os.path.join(compiled["output"], re.sub(r"\.([cm]?)tsx?$", r".\1js", relative))


def _vitest(request: Mapping[str, Any], node: list[str], file: str, config: str) -> Start:
    package = _package("vitest")
    options = ["--config", config, "--no-coverage", "--reporter=default"]
    options.append(f"--reporter={request['guest']}/vitest_reporter.cjs")
    return Start([*node, package.programs["vitest"], "run", file, *request["args"], *options], file)


def _empty_config(scratch: str) -> str:
    """Write a configuration with no settings, so that vitest does not look for the side's own."""
    with open(f"{scratch}/vitest.config.mjs", "w", encoding="utf-8") as file:
        file.write("export default {};\n")
    return file.name


def _jest(request: Mapping[str, Any], node: list[str], file: str, config: str) -> Start:
    package = _package("jest")
    options = ["--config", config, "--ci", "--runInBand", "--coverage=false", "--watchman=false", "--forceExit"]
    argv = [*node, package.programs["jest"], *request["args"], *options, "--runTestsByPath", file]
    return Start(argv, file, "./jest.cjs")


def _mocha(request: Mapping[str, Any], node: list[str], file: str, config: str | None) -> Start:
    package = _package("mocha")
    options = ["--require", f"{request['guest']}/mocha.cjs"]  # mocha may start a second Node.js, with its own options
    program = package.programs.get("_mocha", "")
    if package.major_version >= _FIRST_MOCHA_WITH_PACKAGE:
        program = package.programs["mocha"]
        options += ["--package", config] if config else ["--no-package"]
    if package.major_version >= _FIRST_MOCHA_WITH_PARALLEL:
        options.append("--no-parallel")
    return Start([*node, program, *options, *request["args"], file], file, package=package.folder)


def _package(name: str) -> _Package:
    """Return the package that Node.js would find by this name from the current folder."""
    folder = os.getcwd()
    while not os.path.isfile(f"{folder}/node_modules/{name}/package.json"):
        if folder == "/":
            raise CannotStart(f"Cannot find package '{name}', which runs the tests")
        folder = os.path.dirname(folder)
    folder = os.path.realpath(f"{folder}/node_modules/{name}")
    with open(f"{folder}/package.json", encoding="utf-8") as file:
        manifest = json.load(file)
    programs = manifest["bin"] if isinstance(manifest["bin"], dict) else {name: manifest["bin"]}
    major_version = int(manifest["version"].partition(".")[0])
    return _Package(folder, major_version, {key: os.path.join(folder, path) for key, path in programs.items()})
