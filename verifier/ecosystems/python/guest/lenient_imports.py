"""Load test files without the statements that need a name which the product lacks.

Each statement at the top level of a test file, or of one of its classes, is compiled inside a `try`. So nothing runs
twice, line numbers stay, and a file that lacks nothing behaves as it is written.
"""

import ast
import builtins
import sys
from collections.abc import Callable, Collection, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType

from .channel import Channel
from .missing_names import MissingNames
from .old_python import is_literal, last_line

_CLASS_LACKS = "__exf_lacks__"  # an attribute, so that subclasses inherit it
_GUARD = """\
try:
    pass
except:
    if not __import__({module!r}, fromlist=["may_skip"]).may_skip({bound!r}, {replaced!r}, {has_effects!r}):
        raise
"""
# What a runner finds by its name and applies to tests that never mention it.
_IMPLICIT_PREFIXES = ("setup", "teardown", "pytest_", "pytestmark")
# For these, any exception means that loading has failed, whatever their callers do. Either may run as product code.
_LOADERS = ("/unittest/loader.py", "/django/apps/config.py")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

_active: "list[LenientImports]" = []


def may_skip(bound: "tuple[str, ...]", replaced: "tuple[str, ...]", has_effects: bool) -> bool:
    """Return whether the statement that has just failed is left out. The compiled guards call this."""
    error = sys.exc_info()[1]
    if not _active or error is None:
        return False
    return _active[0].skip(error, sys._getframe(1), bound, replaced, has_effects)


class LenientImports:
    """Guards the statements of test files, and remembers what it left out. `report` gets a file and a missing name."""

    def __init__(self, channel: Channel, names: MissingNames, report: "Callable[[str, str], None]") -> None:
        self._channel = channel
        self._names = names
        self._report = report
        self._lines_that_catch: dict[str, set[int]] = {}  # by test file
        self._lost_effects: dict[str, str] = {}  # by test file, the missing name that cost it more than a variable

    def start(self) -> None:
        """Guard the test files that Python's own loader compiles from now on."""
        original = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> "CodeType | None":
            is_test_file = self._channel.in_tree(str(loader.path)) in self._names.test_files
            # A subclass compiles in a way of its own, as to add type checks.
            if not _active or not is_test_file or type(loader) is not SourceFileLoader:
                return original(loader, fullname)
            tree = ast.parse(loader.get_data(loader.path), loader.path)
            self.guard(tree, loader.path)
            return compile(tree, loader.path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        _active.append(self)

    def resume(self) -> None:
        """Guard test files again, after `stop`."""
        _active[:] = [self]

    def stop(self) -> None:
        """Leave nothing more out. An import that fails while a test runs is that test's own failure."""
        _active.clear()

    def guard(self, tree: ast.Module, filename: str) -> None:
        """Put the statements of a parsed file inside guards, if it is a test file."""
        path = self._channel.in_tree(filename)
        if not _active or path is None or path not in self._names.test_files:
            return
        lines = self._lines_that_catch.setdefault(path, set())
        for node in ast.walk(tree):
            if isinstance(node, ast.alias) and node.name == "*":
                self._names.files_with_star_imports.add(path)
            elif isinstance(node, ast.With) or (isinstance(node, ast.Try) and node.handlers):
                lines.update(range(node.lineno, last_line(node.body[-1]) + 1))
        tree.body = _guarded(tree.body, in_class=False)

    def skip(
        self,
        error: BaseException,
        frame: FrameType,
        bound: "tuple[str, ...]",
        replaced: "tuple[str, ...]",
        has_effects: bool,
    ) -> bool:
        """Return whether a failed statement only needs a missing name, and if so note what is lost with it.

        It would have bound the variables `bound`. Those in `replaced` must not keep an earlier value.
        """
        missing = self._names.behind(error)
        if not missing or missing.kind != "name" or self._importer_may_catch(frame):
            return False
        path = self._channel.in_tree(frame.f_code.co_filename) or ""
        namespace = frame.f_locals
        for variable in replaced:
            namespace.pop(variable, None)
        for variable in bound:
            self._names.unbound[path, variable] = missing.name
        if namespace is not frame.f_globals:
            self._names.unbound_in_classes.update(dict.fromkeys(bound, missing.name))
            if has_effects:
                namespace[_CLASS_LACKS] = missing.name
        elif has_effects or any(hasattr(builtins, variable) for variable in bound):
            self._lost_effects.setdefault(path, missing.name)
        self._report(path, missing.name)
        return True

    def lost_by(
        self, file: str, cls: "type | None", fixtures: "Collection[str]", modules: "Collection[str]"
    ) -> "str | None":
        """Return a missing name that cost a test some of its preparation, so that its failure shows nothing else.

        The test lies in `file` and `cls`, and uses `fixtures`. `modules` are all the files that hold the run's tests.
        """
        for path, name in self._lost_effects.items():
            if path == file or path not in modules:
                return name
        for (path, variable), name in self._names.unbound.items():
            if variable in fixtures and (path == file or path not in modules):
                return name
        return getattr(cls, _CLASS_LACKS, None)

    def _importer_may_catch(self, frame: FrameType) -> bool:
        """Return whether the failure would reach code that may expect it, so that loading would not have failed."""
        caller = frame.f_back
        while caller:
            if caller.f_code.co_filename.endswith(_LOADERS):
                return False
            path = self._channel.in_tree(caller.f_code.co_filename)
            if caller.f_code.co_name == "importorskip" or (path and path not in self._names.test_files):
                return True
            if caller.f_lineno in self._lines_that_catch.get(path or "", ()):
                return True
            caller = caller.f_back
        return False


def _guarded(body: "list[ast.stmt]", *, in_class: bool) -> "list[ast.stmt]":
    """Return the statements, each inside a guard. Docstrings and `__future__` imports have to stay as they are."""
    guarded = []
    for statement in _one_import_each(body):
        is_constant = isinstance(statement, ast.Expr) and is_literal(statement.value)
        if is_constant or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"):
            guarded.append(statement)
            continue
        if isinstance(statement, ast.ClassDef):
            statement.body = _guarded(statement.body, in_class=True)
        elif isinstance(statement, ast.If):
            statement.body = _guarded(statement.body, in_class=in_class)
            statement.orelse = _guarded(statement.orelse, in_class=in_class)
        guarded.append(_guard_around(statement, in_class))
    return guarded


def _one_import_each(body: "list[ast.stmt]") -> "Iterator[ast.stmt]":
    for statement in body:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield ast.copy_location(ast.Import([alias]), statement)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                yield ast.copy_location(ast.ImportFrom(statement.module, [alias], statement.level), statement)
        else:
            yield statement


def _guard_around(statement: ast.stmt, in_class: bool) -> ast.stmt:
    bound = _variables_bound_by(statement)
    # `import shop.new` binds `shop`, whose earlier value is still right.
    replaced = () if isinstance(statement, ast.Import) and not statement.names[0].asname else bound
    has_effects = _has_effects(statement, bound, in_class)
    source = _GUARD.format(module=__name__, bound=bound, replaced=replaced, has_effects=has_effects)
    guard = ast.parse(source).body[0]
    assert isinstance(guard, ast.Try)
    for node in ast.walk(guard):
        ast.copy_location(node, statement)
    guard.body = [statement]
    return guard


def _variables_bound_by(statement: ast.stmt) -> "tuple[str, ...]":
    """Return the variables that an import, a definition or an assignment binds. Other statements give none."""
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return tuple(alias.asname or alias.name.partition(".")[0] for alias in statement.names)
    if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
        return (statement.name,)
    if isinstance(statement, (ast.Assign, ast.AnnAssign)):
        variables = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        in_targets = {id(node) for target in targets for node in ast.walk(target)}
        return tuple(node.id for node in variables if id(node) in in_targets and isinstance(node.ctx, ast.Store))
    return ()


def _has_effects(statement: ast.stmt, bound: "tuple[str, ...]", in_class: bool) -> bool:
    """Return whether leaving the statement out could change a test that never meets an unbound variable."""
    if not bound or any(variable.lower().startswith(_IMPLICIT_PREFIXES) for variable in bound):
        return True
    if in_class:  # a base class may supply another value
        return not (isinstance(statement, _FUNCTIONS) and statement.name.startswith("test"))
    decorators = [
        decorator for decorator in getattr(statement, "decorator_list", ()) if isinstance(decorator, ast.Call)
    ]
    return any(keyword.arg == "autouse" for decorator in decorators for keyword in decorator.keywords)
