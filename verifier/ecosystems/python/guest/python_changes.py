"""Compare two versions of a Python file by meaning. It runs on the exhibit's interpreter, so all verifiers agree.

The file is compared as syntax trees, which have no comments and no layout. These are set aside too:

- `pass`, and any statement that is only a constant, such as a docstring. A docstring stays if its own module reads it
  as `__doc__` or with `getdoc`, or if a decorator such as `command` makes help text of it.
- A literal version number that the top level assigns to a name such as `__version__`.
- Annotations, except in a class body or on a decorated function, with the imports that only they need.

A function's *own code* is its decorators, parameters, defaults and body, without the bodies of the functions in it.
The *top level* is all the rest, class bodies and the headers of methods included. An undecorated function of the module
is no part of it, since such a function does nothing until it is called.
"""

import ast
import re
import warnings
from typing import Union

from .old_python import is_literal, literal_text

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

_VERSION_NAME = re.compile(r"_*(version|release)(_?(info|tuple|string|str|number))?_*", re.IGNORECASE)
_VERSION_PART_NAME = re.compile(r"_*(version_)?(major|minor|micro|patch)(_version)?_*", re.IGNORECASE)
_VERSION_TEXT = re.compile(r"v?\d+(\.\w+)*([-+][\w.+-]+)?")
_HELP_DECORATORS = ("command", "group", "callback")
_COMPILING_DECORATORS = ("jit", "njit", "vectorize", "guvectorize", "cfunc")  # the body never runs as Python
_TYPING_MODULES = ("typing", "typing_extensions", "collections.abc", "__future__")


def compare(own: bytes, other: "bytes | None") -> "dict[str, object]":
    """Return how `own` differs from the other side's version of the file, which is None if that side has none.

    `functions` has the first line and the name of each function whose own code differs or is new. `top_level` says
    whether the top level differs. `declarations` says that annotations, signatures or the order of functions differ
    while no docstring or version number does.
    """
    ours = _outline(own)
    theirs = None if other is None else _outline(other)
    if ours is None:
        return {"functions": [], "top_level": True, "declarations": False}
    functions = []
    for name, versions in ours.functions.items():
        their_codes = [code for _, code in theirs.functions.get(name, [])] if theirs else []
        for index, (line, code) in enumerate(versions):
            # One name can have several definitions, as a property has. If their number is the same, so is the order.
            counterparts = [their_codes[index]] if len(their_codes) == len(versions) else their_codes
            if code not in counterparts:
                functions.append([line, name])
    if theirs is None:
        return {"functions": functions, "top_level": True, "declarations": False}
    same_names = ours.functions.keys() == theirs.functions.keys()
    declarations = same_names and ours.declarations != theirs.declarations and ours.remarks == theirs.remarks
    return {"functions": functions, "top_level": ours.top_level != theirs.top_level, "declarations": declarations}


def parse(source: bytes) -> ast.Module:
    """Return the syntax tree of a file, without showing the warnings that importing it would."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def first_line(function: Function) -> int:
    """Return the line at which the function's code object says that it starts."""
    return min(node.lineno for node in (function, *function.decorator_list))


def last_name(node: ast.AST) -> str:
    """Return `b` for any of `b`, `a.b` and `a.b(c)`, or an empty string for another expression."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _outline(source: bytes) -> "_Outline | None":
    try:
        return _Outline(parse(source))
    except UNPARSABLE:
        return None


class _Outline(ast.NodeTransformer):
    """Takes a module apart, into texts that are equal where the meaning is."""

    def __init__(self, module: ast.Module) -> None:
        self.functions: dict[str, list[tuple[int, str]]] = {}  # the first line and the own code, by qualified name
        self.declarations: list[str] = []
        self.remarks: list[str] = []  # the docstrings and version numbers
        self._scopes: list[Function | ast.ClassDef] = []
        self._read_docstrings = _owners_of_read_docstrings(module)
        self._names_in_use: set[str] = set()
        docstring = ast.get_docstring(module) if "" in self._read_docstrings else None
        self.generic_visit(module)
        statements = [self._without_typing_imports(statement) for statement in module.body]
        self.top_level = (docstring, [ast.dump(statement) for statement in statements if statement])

    def visit_FunctionDef(self, node: Function) -> "ast.AST | None":
        line = first_line(node)
        name = ".".join(scope.name for scope in (*self._scopes, node))
        decorators = [last_name(decorator) for decorator in node.decorator_list]
        is_help_text = node.name in self._read_docstrings or any(word in _HELP_DECORATORS for word in decorators)
        docstring = ast.get_docstring(node) if is_help_text else None
        self.declarations += [name, ast.dump(node.args), ast.dump(node.returns) if node.returns else ""]
        if set(decorators) <= {"staticmethod", "classmethod", "property", "setter"}:
            _remove_annotations(node)
        self._visit_scope(node, docstring)
        self.functions.setdefault(name, []).append((line, ast.dump(node)))
        if not self._scopes and not decorators and not docstring:
            return None
        if not any(word in _COMPILING_DECORATORS for word in decorators):
            node.body = node.body[:1] if docstring else []
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self._visit_scope(node, ast.get_docstring(node) if node.name in self._read_docstrings else None)
        return node

    def visit_Expr(self, node: ast.Expr) -> "ast.AST | None":
        if is_literal(node.value):
            self.remarks.append(ast.dump(node))
            return None
        return self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        node.kind = None  # the prefix `u`
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self._names_in_use.add(node.id)
        return node

    def visit_If(self, node: ast.If) -> "ast.AST | None":
        if last_name(node.test) == "TYPE_CHECKING" and not node.orelse:
            return None
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> "ast.AST | None":
        if not self._scopes and all(_is_version(target, node.value) for target in node.targets):
            self.remarks.append(ast.dump(node))
            return None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> "ast.AST | None":
        if self._scopes and isinstance(self._scopes[-1], ast.ClassDef):  # dataclasses and their like use these
            return self.generic_visit(node)
        if not self._scopes:
            self.declarations.append(ast.dump(node.annotation))
        if node.value is None:
            return None
        return self.visit_Assign(ast.Assign(targets=[node.target], value=node.value, type_comment=None))

    def _visit_scope(self, node: "Function | ast.ClassDef", docstring: "str | None") -> None:
        """Simplify a function or a class. Its body then starts with `docstring`, if that is given."""
        self._scopes.append(node)
        self.generic_visit(node)
        self._scopes.pop()
        if docstring:
            node.body.insert(0, ast.Expr(ast.Constant(value=docstring, kind=None)))

    def _without_typing_imports(self, statement: ast.stmt) -> "ast.stmt | None":
        """Return a statement of the top level without the imports that only annotations need, or None if it is gone."""
        if isinstance(statement, ast.ImportFrom) and statement.module in _TYPING_MODULES:
            for_typing = statement.names
        elif isinstance(statement, ast.Import):
            for_typing = [alias for alias in statement.names if alias.name in ("typing", "typing_extensions")]
        else:
            return statement
        unused = [alias for alias in for_typing if (alias.asname or alias.name) not in self._names_in_use]
        self.declarations += map(ast.dump, unused)
        statement.names = [alias for alias in statement.names if alias not in unused]
        return statement if statement.names else None


def _owners_of_read_docstrings(module: ast.Module) -> "set[str]":
    """Return the names whose docstrings the module's code reads. The empty name is the module itself."""
    owners = set()
    for node in ast.walk(module):
        if isinstance(node, ast.Name) and node.id == "__doc__" and isinstance(node.ctx, ast.Load):
            owners.add("")
        elif isinstance(node, ast.Attribute) and node.attr == "__doc__" and isinstance(node.ctx, ast.Load):
            owners.add(last_name(node.value) or "?")
        elif isinstance(node, ast.Call) and last_name(node) == "getdoc" and node.args:
            owners.add(last_name(node.args[0]) or "?")
    return owners


def _remove_annotations(function: Function) -> None:
    function.returns = None
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None


def _is_version(target: ast.expr, value: ast.expr) -> bool:
    """Return whether an assignment gives a literal version number to a name that is usual for one."""
    name = target.id if isinstance(target, ast.Name) else ""
    if _VERSION_PART_NAME.fullmatch(name):
        return is_literal(value)
    if not _VERSION_NAME.fullmatch(name):
        return False
    if is_literal(value):
        return bool(_VERSION_TEXT.fullmatch(literal_text(value) or ""))
    if isinstance(value, (ast.Tuple, ast.List)):
        return all(is_literal(part) for part in value.elts)
    return isinstance(value, ast.Call) and bool(value.args) and all(map(is_literal, value.args))
