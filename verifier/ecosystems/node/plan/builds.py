"""Find the commands that build a project, for tests that import what the repository does not hold."""

import posixpath
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from exhibit_format.git import paths
from verifier.ecosystems.node.manifests import Manifest, Project
from verifier.ecosystems.node.plan.scripts import ScriptCommand, commands_of
from verifier.source.config_files import locate

Argv = tuple[str, ...]

_MAX_COMMANDS = 16  # as many as a statement may hold
_SCRIPTS = ("pretest", "build", "compile", "prepare", "prepack", "prepublishOnly", "prepublish")
# Programs that check, document, publish or install. No test needs what they do, and many would need a network.
_NOT_FOR_BUILDING = {
    *("eslint", "standard", "xo", "prettier", "biome", "oxlint", "tslint", "jshint", "tsd", "attw", "publint", "knip"),
    *("size-limit", "bundlesize", "gzip-size", "typedoc", "jsdoc", "automd", "echo"),
    *("husky", "simple-git-hooks", "lefthook", "patch-package", "git"),
    *("npm", "pnpm", "yarn", "bun", "lerna", "turbo", "nx"),
}
_IN_FOLDER = 'cd "$0" && PATH="$PWD/node_modules/.bin:$PATH" && '


def build_commands(project: Project, directory: str, members: Collection[str]) -> tuple[Argv, ...]:
    """Return the commands, to be run in `directory`, that build these members, each after those that it imports."""
    commands: list[Argv] = []
    for builder, steps in _steps_by_builder(project, members).items():
        if builder == directory and not any(step.argv[0] == "cd" for step in steps):
            commands += map(_argv, steps)
        else:
            folder = posixpath.relpath(f"/{builder}", f"/{directory}")
            commands.append(("sh", "-c", _IN_FOLDER + " && ".join(map(_shell_text, steps)), folder))
    if len(commands) > _MAX_COMMANDS:
        rest = " && ".join(map(shlex.join, commands[_MAX_COMMANDS - 1 :]))
        commands[_MAX_COMMANDS - 1 :] = [("sh", "-c", rest)]
    return tuple(commands)


def build_words(project: Project, members: Collection[str]) -> dict[str, list[str]]:
    """Return the words of the commands that build each member, by its folder. One that nothing builds is left out."""
    words = {}
    for member in members:
        for builder, steps in _steps_by_builder(project, [member]).items():
            words[member] = words[builder] = [word for step in steps for word in step.argv]
    return words


def _steps_by_builder(project: Project, members: Collection[str]) -> dict[str, list[ScriptCommand]]:
    """Return the commands to run in each folder, in order. A member without a script is built by the one above it."""
    served: dict[str, list[str]] = {}
    for manifest in _in_order(project, members):
        builder = next((above for above in project.members_above(manifest.folder) if _steps(above)), None)
        if builder:
            served.setdefault(builder.folder, []).append(manifest.folder)
    return {
        builder: [_narrowed(step, project, builder, folders) for step in _steps(project.members[builder])]
        for builder, folders in served.items()
    }


def _narrowed(step: ScriptCommand, project: Project, builder: str, members: list[str]) -> ScriptCommand:
    """Return a bare `tsc --build` with these members as its projects, so that it does not build the whole workspace."""
    is_tsc_build = step.argv[:2] in (("tsc", "-b"), ("tsc", "--build"))
    has_only_options = all(word.startswith("-") for word in step.argv[1:])
    if not is_tsc_build or not has_only_options or builder in members:
        return step
    configured = [member for member in members if paths.join(member, "tsconfig.json") in project.tree.files]
    # tsc takes a word that starts with "@", as the folder of a scope does, for a file of arguments.
    folders = [f"./{paths.relative(member, builder)}" for member in configured]
    return replace(step, argv=(*step.argv, *folders))


def lacks_entry(project: Project, folder: str) -> bool:
    """Return whether a member's manifest names, as the code to import, a file that the tree does not have."""
    data = project.members[folder].data
    for entry in _entry_files([data.get("main"), data.get("exports")]):
        path = locate(folder, entry)
        if not path or "*" in entry:
            continue
        candidates = (path, f"{path}.js", paths.join(path, "index.js"))
        if not any(candidate in project.tree.files for candidate in candidates):
            return True
    return False


def _entry_files(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _entry_files([inner for condition, inner in value.items() if condition != "types"])
    elif isinstance(value, list):
        for inner in value:
            yield from _entry_files(inner)


def _steps(manifest: Manifest) -> list[ScriptCommand]:
    """Return the commands of the first script that builds anything."""
    for script in _SCRIPTS:
        steps = [command for command in commands_of(manifest, script) if _builds(command)]
        if steps:
            return steps
    return []


def _builds(command: ScriptCommand) -> bool:
    return posixpath.basename(command.argv[0]) not in _NOT_FOR_BUILDING and "--noEmit" not in command.argv


def _in_order(project: Project, members: Collection[str]) -> list[Manifest]:
    ordered: list[Manifest] = []
    seen: set[str] = set()

    def visit(folder: str) -> None:
        if folder in seen:
            return
        seen.add(folder)
        for name in sorted(project.members[folder].declared.keys() & project.folders_by_name.keys()):
            visit(project.folders_by_name[name])
        if folder in members:
            ordered.append(project.members[folder])

    for folder in sorted(members):
        visit(folder)
    return ordered


def _argv(command: ScriptCommand) -> Argv:
    argv = ("sh", "-c", command.shell_text) if command.shell_text else command.argv
    assignments = [f"{name}={value}" for name, value in command.env.items()]
    return ("env", *assignments, *argv) if assignments else argv


def _shell_text(command: ScriptCommand) -> str:
    return shlex.join(_argv(command))
