"""Read the named tests: what they use, what they look at, and which of their assertions have to run."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.analysis.review.modules import (
    Function,
    Modules,
    functions_in,
    is_assertion,
    last_name,
    line_of,
    text_of,
    walk_all,
)

_SET_UP = ("setUp", "setUpClass", "setup_method", "setup_class")
_SOURCE_READERS = ("getsource", "getsourcelines", "findsource", "co_consts", "co_names", "co_code", "get_instructions")
_FILE_READERS = ("open", "read_text", "read_bytes")
_NAME_PROBES = ("hasattr", "getattr", "find_spec", "import_module", "__import__")
_NAME_LISTS = ("dir", "vars", "__all__", "__dict__", "parameters")
_LOOKUP_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError")
_CODE_OPTIONS = ("-c", "-m")


class NamedTests(Struct, frozen=True):
    """The named tests of one module. `nodes` are theirs, and those of the fixtures, helpers and constants they use."""

    path: str
    functions: Sequence[Function]
    nodes: Sequence[ast.AST]

    def texts(self) -> Iterator[tuple[str, int]]:
        """Yield each string with its line."""
        for node in self.nodes:
            text = text_of(node)
            if text:
                yield text, line_of(node)

    def line_that_reads_source(self, changed_modules: Collection[str]) -> int | None:
        """Return a line that reads code as text. `changed_modules` are file names."""
        for node in self.nodes:
            if last_name(node) in _SOURCE_READERS:
                return line_of(node)
            if isinstance(node, ast.Call) and last_name(node) in _FILE_READERS and _is_of_module(node, changed_modules):
                return line_of(node)
        return None

    def probed_names(self) -> Iterator[tuple[str, int]]:
        """Yield each name whose absence would fail the tests without the runner seeing why, with its line."""
        starts_python = any(text in _CODE_OPTIONS for text, _ in self.texts())
        for node in self.nodes:
            for name in _names_probed_by(node):
                yield name, line_of(node)
        for text, line in self.texts():
            if starts_python or "python" in text:
                for name in re.findall(r"\w+", text):
                    yield name, line


def named_tests_in(modules: Modules, tree: Tree, path: str, tests: Collection[str]) -> NamedTests | None:
    """Return the tests of a module that these ids or selectors name, or None if they cannot be analysed."""
    module = modules.parse(tree, path)
    if module is None:
        return None
    wanted = {tuple(TestId.parse(test).names) for test in tests}
    functions = []
    for names, function in functions_in(module.body):
        is_selected = any(names[:length] in wanted for length in range(len(names))) and is_test(function)
        if names in wanted or is_selected:
            functions.append(function)
    # An inherited or generated test has no definition under its own name.
    roots = _with_what_they_use(functions, module) if functions else []
    return NamedTests(path, functions, list(walk_all(roots))) if modules.can_analyse(roots) else None


def is_test(function: Function) -> bool:
    """Return whether a function is named like a test, and is not a fixture."""
    return function.name.startswith("test") and "fixture" not in map(last_name, function.decorator_list)


def assertions_in(node: ast.AST, *, is_certain: bool = True) -> Iterator[tuple[ast.stmt, bool]]:
    """Yield the assertions that a passing test could pass, and whether each lies outside any branch."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and is_assertion(child):
            always_fails = isinstance(child, ast.Assert) and isinstance(child.test, ast.Constant)
            if not always_fails:
                yield child, is_certain
        elif not _expects_exception(child):
            is_branch = isinstance(child, ast.If | ast.Try | ast.Match | ast.ClassDef | Function)
            yield from assertions_in(child, is_certain=is_certain and not is_branch)


def _expects_exception(node: ast.AST) -> bool:
    if isinstance(node, ast.With | ast.AsyncWith):
        return any("raises" in last_name(item.context_expr).lower() for item in node.items)
    return False


def _with_what_they_use(functions: Sequence[Function], module: ast.Module) -> list[ast.AST]:
    """Return the functions, with the module's functions and assignments that they refer to, directly or not."""
    definitions: dict[str, list[ast.AST]] = {}
    for _, function in functions_in(module.body):
        if not is_test(function):
            definitions.setdefault(function.name, []).append(function)
    for node in module.body:
        if isinstance(node, ast.Assign):
            definitions.setdefault(last_name(node.targets[0]), []).append(node)
        elif isinstance(node, ast.AnnAssign):
            definitions.setdefault(last_name(node.target), []).append(node)
        elif isinstance(node, ast.Try):  # an import with a fallback
            for part in walk_all(node.body):
                if isinstance(part, ast.alias):
                    definitions.setdefault(part.asname or part.name, []).append(node)
    definitions.pop("", None)
    used: list[ast.AST] = [*functions]
    for name in _SET_UP:
        used += definitions.pop(name, [])
    for root in used:  # the list grows meanwhile
        for part in ast.walk(root):
            used += definitions.pop(part.arg if isinstance(part, ast.arg) else last_name(part), [])
    return used


def _is_of_module(read: ast.Call, changed_modules: Collection[str]) -> bool:
    """Return whether a call that reads a file is given a module's `__file__`, or the name of a changed module."""
    parts = list(ast.walk(read))
    texts = list(filter(None, map(text_of, parts)))
    if any(text.rpartition("/")[2] in changed_modules for text in texts):
        return True
    names_other_file = any("." in text for text in texts)
    return not names_other_file and any(isinstance(part, ast.Attribute) and part.attr == "__file__" for part in parts)


def _names_probed_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(args=arguments) if last_name(node) in _NAME_PROBES:
            for text in filter(None, map(text_of, arguments)):
                yield text.rpartition(".")[2]
        case ast.Compare(left=name, comparators=[names]) if last_name(names) in _NAME_LISTS:
            yield text_of(name) or ""
        case ast.Try(body=body, handlers=handlers):
            caught = walk_all(handler.type for handler in handlers if handler.type)
            if any(last_name(error) in _LOOKUP_ERRORS for error in caught):
                for part in walk_all(body):
                    yield part.name if isinstance(part, ast.alias) else last_name(part)
                    if isinstance(part, ast.ImportFrom) and part.module:
                        yield part.module.rpartition(".")[2]
