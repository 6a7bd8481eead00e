"""Which tests to try: those that the author names, or else the modules that the fix changed."""

import difflib
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.python.test_files import derive_test_files, looks_like_test_module
from verifier.ecosystems.python.runners.pytest_config import PytestConfig, find_config

_DEFINES_TESTS = re.compile(rb"^\s*(?:(?:async )?def test|class Test|class \w+\(.*Test)", re.MULTILINE)
_MOST_RELATED_MODULES = 8


def named_selectors(named: Sequence[str], tree: Tree, root: Path | None) -> list[str]:
    """Node ids with their path taken from the root of the tree. A folder stands for the test modules in it."""
    return list(dict.fromkeys(selector for text in named for selector in _selectors(text, tree, root)))


def tree_path(text: str, known: Sequence[Tree], root: Path | None, what: str) -> str:
    """A path as typed, from the root of the tree or from the current folder."""
    spellings = [os.path.normpath(text)]
    if root:
        spellings.insert(Path.cwd().resolve() == root, os.path.relpath(Path(text).absolute(), root))
    for path in (paths.to_text(os.fsencode("" if each == "." else each)) for each in spellings):
        _refuse_link(path, known[-1], what)
        if any(paths.is_within(file, path) for tree in known for file in tree.files):
            return path
    modules = [file for file in known[-1].files if file.endswith(".py")]
    close = _node_ids(text, modules) or difflib.get_close_matches(text, modules, n=1, cutoff=0.8)
    hint = f"did you mean {close[0]}?" if close else "name it from the root of the repository, and commit it first"
    raise UsageError("missing-test", f"the {what} {text} is not in the code that is being packed", hint)


def discover_modules(states: Mapping[str, Tree]) -> list[str]:
    if FIXED not in states:
        raise UsageError("missing-test", "with no fixed state, exf cannot tell which test shows the bug", "add --test")
    tree = states[FIXED]
    changed = sorted(path for path in changed_paths(states[BUGGY].files, tree.files) if tree.is_file(path))
    modules = _Modules(tree)
    return [path for path in changed if modules.is_one(path)] or modules.related_to(changed)


def _node_ids(dotted: str, modules: Sequence[str]) -> list[str]:
    """What a name in unittest's spelling, `module.Class.test`, would be in pytest's."""
    parts = dotted.split(".")
    splits = [("/".join(parts[:length]) + ".py", parts[length:]) for length in range(len(parts), 0, -1)]
    return [
        "::".join([path, *rest])
        for end, rest in splits
        for path in modules
        if f"/{path}".endswith(f"/{end}") and rest != ["py"]
    ]


def _refuse_link(path: str, tree: Tree, what: str) -> None:
    """Through a linked folder, a name could lead to a file that the sides do not share."""
    for place in (path, *paths.ancestors(path)):
        if place not in tree.files or tree.files[place].mode != SYMLINK:
            continue
        target = posixpath.normpath(posixpath.join(paths.parent(place), paths.to_text(tree.read(place))))
        if place != path or not tree.is_file(target):
            real = target + path.removeprefix(place)
            inside = any(paths.is_within(file, real) for file in tree.files)
            hint = f"name it by its real path, {real}" if inside else "commit the files themselves"
            raise UsageError("missing-test", f"the {what} {path} is behind a symbolic link", hint)


def _selectors(text: str, tree: Tree, root: Path | None) -> Iterator[str]:
    file, separator, rest = text.partition("::")
    path = tree_path(file, [tree], root, "test")
    if path in tree.files:
        yield path + separator + rest
        return
    modules = _Modules(tree)
    found = [each for each in tree.files if paths.is_within(each, path) and modules.is_one(each)]
    if separator or not found:
        raise UsageError("missing-test", f"{file} is a folder with no such test in it", "name a test module")
    yield from found


class _Modules:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._in_tests = derive_test_files(tree.files, ())
        self._configs: dict[str, list[PytestConfig]] = {}

    def is_one(self, path: str) -> bool:
        if not path.endswith(".py") or not self._tree.is_file(path) or paths.name(path) == "conftest.py":
            return False
        if paths.parent(path) not in self._configs:
            # Which pytest will run is not known yet, and those before 9 may read another file.
            older = find_config(self._tree, [path], native_toml=False)
            self._configs[paths.parent(path)] = [find_config(self._tree, [path]), *([older] if older.path else [])]
        return any(self._is_one_under(config, path) for config in self._configs[paths.parent(path)])

    def _is_one_under(self, config: PytestConfig, path: str) -> bool:
        by_default = looks_like_test_module(path) and "python_files" not in config.options
        # Outside a test folder the name is not enough: naming product code would hide the fix on both sides.
        defines = "python_functions" in config.options or _DEFINES_TESTS.search(self._tree.read(path))
        plainly_a_test = self._in_tests(path) and looks_like_test_module(path)
        return (config.collects(path) or by_default) and bool(defines or plainly_a_test)

    def related_to(self, changed: Sequence[str]) -> list[str]:
        """When no test module changed: those that mention a changed piece of test data, or are named for the code."""
        modules = [path for path in self._tree.files if self.is_one(path)]
        data = [path for path in changed if self._in_tests(path)]
        for word_of in (paths.name, _stem, lambda path: paths.name(paths.parent(path))):
            words = {word_of(path) for path in data} - {"", "tests", "test", "__init__", "conftest"}
            pattern = re.compile(rb"\b(?:%s)\b" % b"|".join(re.escape(paths.to_bytes(word)) for word in words))
            if words and (found := [path for path in modules if pattern.search(self._tree.read(path))]):
                return found[:_MOST_RELATED_MODULES]
        names = {form.format(_stem(path).strip("_")) for path in changed for form in ("test_{}.py", "{}_test.py")}
        return [path for path in modules if paths.name(path) in names][:_MOST_RELATED_MODULES]


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0]
