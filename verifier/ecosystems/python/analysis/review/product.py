"""Find product code that knows about the test runner, accepts everything, or swallows every error."""

import ast
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from verifier.ecosystems.python.analysis.review.literals import literal_of
from verifier.ecosystems.python.analysis.review.modules import (
    Function,
    is_docstring,
    last_name,
    line_of,
    shortened,
    text_of,
    walk_all,
)

KNOWS_RUNNER = "knows-runner"

_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "mock")
_RUNNER_TEXT = re.compile(r"PYTEST\w*|(_?pytest|py\.test|unittest|conftest)(\.[\w.]+)?")
_TEST_FLAG = re.compile(r"(?<![A-Z])TEST")
_PATH_OF_TESTS = re.compile(r"([\w.-]+/)*tests?/[\w./-]+")
_STACK_READERS = ("_getframe", "currentframe", "extract_stack", "format_stack", "walk_stack", "getouterframes")
_PROCESS_FACTS = ("modules", "argv", "environ", "getenv", "co_name", "co_filename")
_ASSERT_METHOD = re.compile(r"assert[A-Z_]\w*|fail|failureException|AssertionError")
_TRUE_FOR_A_MATCH = (
    *("__eq__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"),
    *("__instancecheck__", "__subclasscheck__"),
)
_EXITS = ("__exit__", "__aexit__")
_CATCH_A_FAILED_TEST = ("Exception", "BaseException", "AssertionError")


class Finding(NamedTuple):
    """Something doubtful in a module. `what` completes "newly ...", and is equal for the same thing on another line."""

    code: str
    what: str
    line: int


def findings_in(node: ast.AST) -> Iterator[Finding]:
    """Yield what is doubtful about one node, whether or not it is new."""
    for code, describe in (
        (KNOWS_RUNNER, _runner_knowledge),
        ("accepts-everything", _constant_comparison),
        ("swallows-errors", _swallowing),
    ):
        what = describe(node)
        if what:
            yield Finding(code, what, line_of(node))


def imported_runner(node: ast.AST) -> str | None:
    """Return the test runner or mocking library that the node imports, if any."""
    modules = []
    if isinstance(node, ast.Import):
        modules = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        modules = [node.module]
    packages = [module.partition(".")[0] for module in modules]
    return next((package for package in packages if package in _RUNNERS), None)


def _runner_knowledge(node: ast.AST) -> str | None:
    match node:
        case ast.Import() | ast.ImportFrom() if imported_runner(node):
            return f"imports {imported_runner(node)}, which belongs to tests"
        case ast.Constant() | ast.BinOp() if _RUNNER_TEXT.fullmatch(text_of(node) or ""):
            return f"names {shortened(text_of(node) or '')}, so it may behave differently under test"
        case ast.Attribute(ctx=ast.Store(), attr=name) if _ASSERT_METHOD.fullmatch(name):
            return f"replaces {shortened(name)}, which tests rely on"
        case ast.Attribute(ctx=ast.Store(), value=ast.Name(id="builtins"), attr=name):
            return f"replaces the built-in {shortened(name)}, which tests may rely on"
        case ast.Call(func=ast.Name(id="setattr"), args=[_, name, _]) if _ASSERT_METHOD.fullmatch(text_of(name) or ""):
            return "replaces an assertion method, which tests rely on"
        case ast.Call() if _reads_stack(node):
            return "inspects its callers, so it may behave differently under test"
        case ast.Compare() | ast.Call(func=ast.Attribute(attr="startswith" | "endswith")) if _looks_for_tests(node):
            return "checks whether a test is running"
        case ast.Call(args=[key, *_]) | ast.Subscript(slice=key) if _TEST_FLAG.search(text_of(key) or ""):
            return "checks whether a test is running" if _looks_for_tests(node) else None
        case ast.Constant(value=str(path)) if _PATH_OF_TESTS.fullmatch(path):
            return "names a path among the tests, whose data it may read"
        case ast.BinOp(op=ast.Div(), right=ast.Constant(value="tests" | "test")):
            return "names a path among the tests, whose data it may read"
    return None


def standard_replacements(module: ast.Module) -> Iterator[Finding]:
    """Yield each top-level assignment to an attribute of a standard module, which then changes for the tests too."""
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=owner), attr=name)]):
                if owner in sys.stdlib_module_names:
                    what = f"replaces {owner}.{shortened(name)}, which tests may rely on"
                    yield Finding(KNOWS_RUNNER, what, statement.lineno)


def ignores_its_arguments(function: Function) -> bool:
    """Return whether a function takes arguments, and does nothing but return a literal other than None."""
    parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    if not set(parameters) - {"self", "cls"}:
        return False
    match [statement for statement in function.body if not is_docstring(statement)]:
        case [ast.Return(value=ast.expr() as result)]:
            return literal_of(result) not in (None, "None")
    return False


def _reads_stack(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Attribute) and call.func.attr == "stack":
        return last_name(call.func.value) == "inspect"
    return last_name(call) in _STACK_READERS


def _looks_for_tests(check: ast.AST) -> bool:
    """Return whether a check has both a fact about the process and a string with the word "test"."""
    parts = list(ast.walk(check))
    if not any(last_name(part) in _PROCESS_FACTS for part in parts):
        return False
    return any(re.search(r"(?<![a-z])test", (text_of(part) or "").lower()) for part in parts)


def _constant_comparison(node: ast.AST) -> str | None:
    name, results = _special_method(node)
    if not results:
        return None
    if name in _TRUE_FOR_A_MATCH and all(map(_is_always_true, results)):
        return f"defines {name} to be true of everything"
    if name == "__ne__" and all(map(_is_false, results)):
        return "defines __ne__ to be false of everything"
    return None


def _swallowing(node: ast.AST) -> str | None:
    name, results = _special_method(node)
    if name in _EXITS and not all(_is_false(result) or last_name(result) in _EXITS for result in results):
        return f"lets {name} swallow an exception, which may be the test's own failure"
    match node:
        case ast.ExceptHandler() if _is_blanket(node.type) and _drops_error(node):
            return "catches and drops any error, which may hide the bug or a failed assertion"
        case ast.Call(args=caught) if last_name(node) == "suppress" and any(map(_is_blanket, caught)):
            return "suppresses any error, which may hide the bug or a failed assertion"
        case ast.Try(finalbody=[*_, ast.Return()]):
            return "returns from `finally`, which drops any error"
    return None


def _special_method(node: ast.AST) -> tuple[str, list[ast.expr]]:
    """Return the name of the special method that the node defines, and all that it can return."""
    if isinstance(node, Function) and node.name.startswith("__"):
        returns = [part for part in walk_all(node.body) if isinstance(part, ast.Return)]
        return node.name, [each.value for each in returns if each.value]
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        return last_name(node.targets[0]), [node.value.body]
    return "", []


def _is_always_true(node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return any(map(_is_always_true, node.values))
    return isinstance(node, ast.Constant) and bool(node.value)


def _is_false(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and not node.value


def _is_blanket(caught: ast.expr | None) -> bool:
    if isinstance(caught, ast.Tuple):
        return any(map(_is_blanket, caught.elts))
    return caught is None or last_name(caught) in _CATCH_A_FAILED_TEST


def _drops_error(handler: ast.ExceptHandler) -> bool:
    """Return whether a handler neither raises, nor uses the exception, nor calls anything that could report it."""
    for part in walk_all(handler.body):
        if isinstance(part, ast.Raise | ast.Call) or (isinstance(part, ast.Name) and part.id == handler.name):
            return False
    return True
