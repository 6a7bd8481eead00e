"""The tests that a row's FAIL_TO_PASS and PASS_TO_PASS stand for. Their names were read from a runner's log."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from exhibit_format.limits import KIB
from exhibit_format.model.test_ids import TestId, file_of, is_whole_file, without_parameters
from exhibit_format.rules.python.test_files import looks_like_test_module
from verifier.support.wording import some_of

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")
_MAX_SELECTOR_BYTES = 32 * KIB  # of a statement's 240, which also has to hold the named tests and the blobs


class RowTests:
    """Finds tests in the fixed state of a row. `changed` are the files of its `test_patch`."""

    def __init__(self, tree: Tree, changed: Sequence[str]) -> None:
        self._tree = tree
        self._changed = [path for path in changed if path.endswith(".py") and tree.is_file(path)]
        self._summaries: dict[str, list[tuple[str, str]]] = {}  # by module

    def fail_to_pass(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return the ids of these tests. A name that matches none is refused, or half a fix would resolve the row."""
        found = {name: self._matches(name) for name in names}
        unknown = [name for name, tests in found.items() if not tests]
        if unknown:
            hint = f"list pytest node ids, such as {TestId('tests/test_shop.py', 'test_stock')}"
            raise UsageError("missing-test", f"FAIL_TO_PASS names no test that is there: {some_of(unknown)}", hint)
        return tuple(dict.fromkeys(test for tests in found.values() for test in tests))

    def pass_to_pass(self, names: Sequence[str], named_files: Collection[str]) -> tuple[list[str], list[str]]:
        """Return few selectors that cover these tests, and the names that match none."""
        tests = []
        unknown = []
        for name in dict.fromkeys(names):
            matches = [test for test in self._matches(name) if self._tree.is_file(file_of(test))]
            tests += matches
            if not matches:
                unknown.append(name)
        # The other tests of a named file are its neighbours in any case.
        return _compact([file_of(test) if file_of(test) in named_files else test for test in tests]), unknown

    def _matches(self, name: str) -> list[str]:
        """Return the ids that a name stands for.

        The name is pytest's (perhaps cut off at a space), unittest's, a function's alone, or a docstring's first line.
        """
        unittest_name = _UNITTEST.fullmatch(name)
        if unittest_name:
            return list(self._unittest_ids(unittest_name[1], unittest_name[2]))
        as_id = name if name.endswith("]") else without_parameters(name)
        if file_of(name) in self._tree.files:
            return [as_id]
        found = list(self._functions_named(name)) or self._with_summary(name)
        if not found and (not is_whole_file(name) or name.endswith(".py") or self._is_folder(name)):
            return [as_id]
        return found

    def _unittest_ids(self, method: str, dotted_class: str) -> Iterator[str]:
        """Yield the id of a test that unittest logs as `method (package.module.Class)`, if its module is there."""
        *module, class_name = dotted_class.removesuffix(f".{method}").split(".")
        stem = "/".join(module)
        files = [path for path in self._tree.files if f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py"))]
        if files:
            likeliest = min(files, key=lambda path: (path not in self._changed, len(path)))
            yield str(TestId.of(likeliest, class_name, method))

    def _functions_named(self, name: str) -> Iterator[str]:
        if not name.isidentifier():
            return
        definition = re.compile(rb"^(?:async )?def %s\(" % name.encode(), re.MULTILINE)
        for path in self._changed:
            if definition.search(self._tree.read(path)):
                yield str(TestId(path, name))

    def _with_summary(self, summary: str) -> list[str]:
        """Return the tests whose docstring starts with this line, which unittest logs in place of their name."""
        other_modules = [path for path in self._tree.files if looks_like_test_module(path) and self._tree.is_file(path)]
        for modules in (self._changed, other_modules):
            found = [test for path in modules for line, test in self._summaries_in(path, summary) if line == summary]
            if found:
                return found
        return []

    def _summaries_in(self, path: str, wanted: str) -> list[tuple[str, str]]:
        """Return the docstring's first line and the id of each test of a module that could hold the wanted line."""
        if path not in self._summaries:
            source = self._tree.read(path)
            if path not in self._changed and wanted.encode(errors="replace") not in source:
                return []
            try:
                with warnings.catch_warnings(action="ignore"):
                    body = ast.parse(source).body
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                body = []
            self._summaries[path] = list(_summaries(body, path))
        return self._summaries[path]

    def _is_folder(self, name: str) -> bool:
        prefix = name.rstrip("/") + "/"
        return any(path.startswith(prefix) for path in self._tree.files)


def _summaries(body: Sequence[ast.stmt], path: str, *classes: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _summaries(node.body, path, *classes, node.name)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            first_line = (ast.get_docstring(node) or "").partition("\n")[0].strip()
            yield first_line, str(TestId.of(path, *classes, node.name))


def _compact(tests: Sequence[str]) -> list[str]:
    """Return selectors of the tests' functions. If those take too much room, of their classes, or else files."""
    ids = [TestId.parse(test) for test in tests]
    selectors = []
    for depth in (None, 1, 0):
        selectors = list(dict.fromkeys(str(TestId.of(test.file, *test.names[:depth])) for test in ids))
        if len(ascii(selectors)) <= _MAX_SELECTOR_BYTES:
            break
    return selectors
