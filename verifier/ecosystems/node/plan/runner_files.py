"""Find the files that a runner's configuration names to set the tests up. Both sides have to get the same ones."""

import json
import re
from collections.abc import Iterator

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.rules.node.runs import JestRun, MochaRun, NodeRun
from exhibit_format.rules.node.test_files import SOURCE_ENDINGS
from verifier.ecosystems.node.manifests import MANIFEST, read_manifest
from verifier.source.config_files import locate, read_text

_SETTING = re.compile(
    r"""\b(?:setupFiles\w*|setupTestFrameworkScriptFile|global(?:Setup|Teardown)|testEnvironment|snapshotSerializers"""
    r"""|preset|require|file)["']?\s*:\s*(\[[^\]]*\]|[^\n]*(?:\n\s*- [^\n]*)*)"""
)
_WORD = re.compile(r"(?:<rootDir>/)?([\w@./-]+)")
_RELATIVE_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*["'](\.[^"']+)["']""")
_PART_OF_CONFIGURATION = re.compile(r"config|shared|preset|base", re.IGNORECASE)
_OPTIONS_THAT_LOAD = ("--require", "-r", "--import", "--loader", "--experimental-loader", "--file", "--config")


def mocha_files(tree: Tree, directory: str) -> list[str]:
    """Return the files of a folder from which mocha may read settings, other than `package.json`."""
    names = [f".mocharc.{ending}" for ending in ("cjs", "js", "mjs", "yaml", "yml", "jsonc", "json")]
    candidates = [paths.join(directory, name) for name in (*names, "test/mocha.opts")]
    return list(filter(tree.is_file, candidates))


def set_up_files(run: NodeRun, tree: Tree) -> list[str]:
    """Return the project's files that the run's options and its configuration name in plain text."""
    named = list(_loaded_by_options([*run.node_args, *run.args, *run.env.get("NODE_OPTIONS", "").split()]))
    for text in _settings(run, tree):
        named += [word for value in _SETTING.findall(text) for word in _WORD.findall(value)]
        named += _loaded_by_options(text.split())
        named += [name for name in _RELATIVE_IMPORT.findall(text) if _PART_OF_CONFIGURATION.search(paths.name(name))]
    found = [_file_named(name, run.directory, tree) for name in named]
    is_shared_as_copy = (run.config, paths.join(run.directory, MANIFEST))
    return sorted({path for path in found if path and path not in is_shared_as_copy})


def _settings(run: NodeRun, tree: Tree) -> Iterator[str]:
    """Yield each text that holds settings of the runner."""
    if isinstance(run, MochaRun):
        yield from (read_text(tree, path) or "" for path in mocha_files(tree, run.directory))
    if run.config and paths.name(run.config) == MANIFEST:
        section = "jest" if isinstance(run, JestRun) else "mocha"
        yield json.dumps(read_manifest(tree, paths.parent(run.config)).data.get(section), indent=1)
    elif run.config:
        yield read_text(tree, run.config) or ""


def _loaded_by_options(words: list[str]) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in _OPTIONS_THAT_LOAD:
            yield value or following


def _file_named(name: str, directory: str, tree: Tree) -> str | None:
    """Return the file that a name stands for. It has to look like a path, so that a package's name is none."""
    path = locate(directory, name) if "/" in name or "." in name else None
    if not path or paths.name(path).startswith("tsconfig"):
        return None
    stem = path.removesuffix(".js")  # TypeScript imports its files by the names that they get when compiled
    return next(filter(tree.is_file, [path, *(stem + ending for ending in SOURCE_ENDINGS)]), None)
