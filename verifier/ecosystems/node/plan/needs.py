"""Guess which of a project's dependencies its tests need, since most of those for development are never loaded."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.fields import kind_of
from exhibit_format.rules.node.runs import NodeRun
from verifier.ecosystems.node.manifests import MANIFEST, read_manifest
from verifier.ecosystems.node.plan.closure import Catalog, Need
from verifier.ecosystems.node.versions import NAME
from verifier.source.config_files import locate, read_text, strings

RUNNERS = ("vitest", "jest", "mocha")

_SOURCE_ENDINGS = (".js", ".ts", ".mjs", ".cjs", ".tsx", ".jsx", ".mts", ".cts", ".vue", ".svelte")
_IMPORT = re.compile(
    r"""(?:\bfrom|\bimport|\b(?:require|import|resolve|mock|requireActual|importActual)\s*\()\s*['"`]([^'"`\n]+)['"`]"""
)
_TYPE_IMPORT = re.compile(r"""\b(?:import|export)\s+type\s[^'";=]{0,2000}['"][^'"\n]*['"]""")
_ENVIRONMENT_COMMENT = re.compile(r"@(?:jest|vitest)-environment\s+(\S+)")
_WORD = re.compile(r"[\w@.~-][\w@./~-]*")
_PACKAGE = re.compile(NAME)
_CONFIG_FILES = {
    "vitest": re.compile(r"vite(st)?\.(config|workspace)\.\w+|postcss\.config\.\w+|\.postcssrc.*"),
    "jest": re.compile(r"jest\.config\.\w+|\.swcrc"),
    "mocha": re.compile(r"\.mocharc.*|mocha\.opts"),
    "babel": re.compile(r"\.babelrc.*|babel\.config\.\w+"),
    "build": re.compile(r"(rollup|rolldown|tsup|tsdown|webpack|build|vite)\.config\.\w+|gulpfile\.\w+"),
}
# What a configuration may leave out at the start of a package's name.
_OMITTED_PREFIX = re.compile(r"(?:^|(?<=/))(?:babel-)?(?:preset|plugin)-|^jest-(?:environment|runner|watch)-")
_PROGRAM_PACKAGES = {
    "tsc": ("typescript",),
    "babel": ("@babel/cli", "babel-cli"),
    "swc": ("@swc/cli", "@swc/core"),
    "webpack": ("webpack-cli",),
    "del": ("del-cli",),
    "cpy": ("cpy-cli",),
}
# Packages that another loads if the project has them, although it does not declare them as peers.
_COMPANIONS = {"jest": ("babel-jest", "babel-core", "@babel/core"), "ts-jest": ("tslib",), "ts-node": ("tslib",)}
_TYPE_CHECKERS = ("typescript", "ts-jest", "ts-node")
_MAX_FILE_BYTES = 1 << 20


def runner_package(run: NodeRun) -> str | None:
    """Return the package that runs the tests, or None for Node's own runner."""
    return next((runner for runner in RUNNERS if runner in kind_of(run)), None)


def package_of(specifier: str) -> str | None:
    """Return the package that an import names, or None for a path or one of Node's own modules."""
    found = _PACKAGE.match(specifier)
    if found and specifier[found.end() :][:1] in ("", "/"):
        return found[0]
    return None


def names_in(text: str, declared: Iterable[str]) -> set[str]:
    """Return the declared packages that a configuration or a message names, in full or by their usual short forms."""
    words = {word.rstrip(".") for word in _WORD.findall(text)}
    words |= {word.rpartition("node_modules/")[2] for word in words}
    words |= set(filter(None, map(package_of, words)))
    return {name for name in declared if name in words or _OMITTED_PREFIX.sub("", name) in words}


class NeedFinder:
    """Reads the tests, what they import, and the configuration of the tools that run and build them."""

    def __init__(self, catalog: Catalog, run: NodeRun) -> None:
        self._catalog = catalog
        self._run = run
        self._runner = runner_package(run)
        self._needs: set[Need] = set()

    def find(self, trees: Iterable[Tree], files: Sequence[str], builds: Mapping[str, Sequence[str]]) -> set[Need]:
        """Return the dependencies that the run, and these files of each tree, seem to need.

        `builds` has the words of the commands that build a folder.
        """
        directory = self._run.directory
        if self._runner:
            need = self._catalog.find(directory, self._runner) or self._catalog.add_undeclared(self._runner, "latest")
            self._needs.update(filter(None, [need]))
            self._add(directory, _COMPANIONS.get(self._runner, ()))
        commands = [(directory, " ".join([*self._run.node_args, *self._run.args, *self._run.env.values()]))]
        for folder, words in builds.items():
            self._add_programs(folder, words)
            commands.append((folder, " ".join(words)))
        for tree in trees:
            start = list(files)
            for folder, text in commands:
                self._add_named(folder, text)
                start += self._files_named(tree, folder, text)
            start += self._read_configuration(tree, directory, self._runner or "node")
            for folder in builds:
                start += self._read_configuration(tree, folder, "build")
            if self._runner == "jest" or any("babel" in name for _, name in self._needs):
                for folder in {directory, *builds}:
                    start += self._read_configuration(tree, folder, "babel")
            self._read_sources(tree, start)
        self._add_companions([directory, *builds])
        return self._needs

    def _add_programs(self, folder: str, words: Iterable[str]) -> None:
        """Note the packages whose programs a command may start."""
        scoped = [name for name in self._declared(folder) if name.startswith("@") and not name.startswith("@types/")]
        for program in map(posixpath.basename, words):
            self._add(folder, [program, *_PROGRAM_PACKAGES.get(program, ())])
            self._add(folder, [name for name in scoped if name.endswith(f"/{program}")])

    def _declared(self, folder: str) -> set[str]:
        return {name for each in paths.folders_up_from(folder) for name in self._catalog.declared.get(each, ())}

    def _add(self, folder: str, names: Iterable[str]) -> None:
        self._needs.update(filter(None, (self._catalog.find(folder, name) for name in names)))

    def _add_named(self, folder: str, text: str) -> None:
        self._add(folder, names_in(text, self._declared(folder)))

    def _read_configuration(self, tree: Tree, directory: str, tool: str) -> list[str]:
        """Note what a tool's configuration names, and return the files of the tree that it names or consists of."""
        folders = paths.folders_up_from(directory)
        places = {*folders, paths.join(directory, "test")}
        pattern = _CONFIG_FILES.get(tool)
        files = [path for path in tree.files if paths.parent(path) in places]
        files = [path for path in files if pattern and pattern.fullmatch(paths.name(path))]
        if tool == self._runner and self._run.config and paths.name(self._run.config) != MANIFEST:
            files.append(self._run.config)
        texts = [(paths.parent(path), read_text(tree, path) or "") for path in files]
        for folder in folders:
            texts.append((folder, str(read_manifest(tree, folder).data.get(tool, ""))))
            self._read_tsconfigs(tree, folder)
        if any(paths.name(path) == "jest.config.ts" for path in files):
            self._add(directory, ["ts-node"])
        for folder, text in texts:
            self._add_named(directory, text)
            files += self._files_named(tree, folder, text.replace("<rootDir>", "."))
        return files

    def _read_tsconfigs(self, tree: Tree, folder: str) -> None:
        """Note the packages that a folder's tsconfig files extend. They may have comments, so they are not parsed."""
        prefix = paths.join(folder, "tsconfig")
        for path in tree.files:
            if path.startswith(prefix) and path.endswith(".json"):
                for extended in re.findall(r'"extends"\s*:\s*(\[[^\]]*\]|"[^"]*")', read_text(tree, path) or ""):
                    self._add_named(folder, extended)

    def _files_named(self, tree: Tree, folder: str, text: str) -> Iterator[str]:
        for word in set(_WORD.findall(text)):
            path = _source_file(tree, folder, word) if "/" in word or "." in word else None
            if path:
                yield path

    def _read_sources(self, tree: Tree, start: Iterable[str]) -> None:
        """Note the packages that these files import, and those that the files which they import do."""
        waiting = list(dict.fromkeys(start))
        seen = set(waiting)
        for path in waiting:
            if not (path.endswith(_SOURCE_ENDINGS) and tree.is_file(path)) or tree.size(path) > _MAX_FILE_BYTES:
                continue
            folder, text = paths.parent(path), read_text(tree, path) or ""
            self._add_named(folder, " ".join(_ENVIRONMENT_COMMENT.findall(text)))
            for specifier in _IMPORT.findall(_TYPE_IMPORT.sub("", text)):
                self._add(folder, filter(None, [package_of(specifier)]))
                imported = _source_file(tree, folder, specifier) if specifier.startswith(".") else None
                if imported and imported not in seen:
                    seen.add(imported)
                    waiting.append(imported)

    def _add_companions(self, folders: Iterable[str]) -> None:
        for folder, name in list(self._needs):
            self._add(folder, _COMPANIONS.get(name, ()))
        if any(name in _TYPE_CHECKERS for _, name in self._needs):
            for folder in folders:
                self._add(folder, [name for name in self._declared(folder) if name.startswith("@types/")])


def _source_file(tree: Tree, folder: str, specifier: str) -> str | None:
    """Return the source file that a relative import leads to, or None if the tree has none."""
    path = locate(folder, specifier)
    if path is None:
        return None
    main = locate(path, "".join(strings(read_manifest(tree, path).data.get("main"))) or "index") or path
    for base in (path, re.sub(r"\.[cm]?jsx?\Z", "", path), main, paths.join(path, "index")):
        for candidate in (base, *(base + ending for ending in _SOURCE_ENDINGS)):
            if candidate.endswith(_SOURCE_ENDINGS) and tree.is_file(candidate):
                return candidate
    return None
