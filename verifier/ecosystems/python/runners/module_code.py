"""Work out which code of a test module each of its tests uses, by the names that the test mentions.

The answer only decides which tests are tried first, and which packages they get at first. So it may be approximate.
"""

import ast
import re
from collections.abc import Iterator, Sequence

from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.syntax import parse_python

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Names = tuple[str, ...]  # those of a test's classes, outermost first, and then its own
_Scope = dict[str, list[ast.AST]]  # for each name, the statements that define or change it

# What a runner uses although no test mentions it.
_IMPLICIT_NAME = re.compile(r"(?i)(async)?(set_?up|tear_?down).*|pytestmark|pytest_generate_tests|__init__")
_MAX_CLASS_DEPTH = 20


def changed_tests(module: str, before: bytes, after: bytes) -> list[str]:
    """Return selectors for the tests that are new, or that use code of their module which has changed."""
    old_code = ModuleCode(parse_python(before))
    new_code = ModuleCode(parse_python(after))
    try:
        changed = [test for test in new_code.tests if new_code.fingerprint(test) != old_code.fingerprint(test)]
    except (ValueError, RecursionError):  # what parses may still be too deep, or hold too long a number, to dump
        return [module]
    if changed and len(changed) == len(new_code.tests):
        return [module]
    return [str(TestId.of(module, *test)) for test in changed]


class ModuleCode:
    """The tests of one module, with those that a class inherits within it, and the code that each one uses."""

    def __init__(self, module: ast.Module) -> None:
        self._globals = _scope_of(module.body)
        self._classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
        self._members: dict[_Names, _Scope] = {(): {}}  # by class
        self._implicit: dict[_Names, list[ast.AST]] = {(): _implicit_code(self._globals)}  # by class
        self._mentions: dict[ast.AST, set[str]] = {}
        self._dumps: dict[ast.AST, str] = {}
        self.tests: dict[_Names, ast.AST] = {}
        self._add_tests(self._globals, ())

    def code_used_by(self, test: _Names) -> set[ast.AST]:
        """Return a test's function, and all the definitions in its module that it leads to."""
        classes = test[:-1]
        members = self._members[classes]
        used: set[ast.AST] = set()
        waiting = [self.tests[test], *self._implicit[classes]]
        while waiting:
            node = waiting.pop()
            if node in used:
                continue
            used.add(node)
            for name in self._names_in(node):
                waiting += members.get(name, ())
                waiting += self._globals.get(name, ())
        return used

    def fingerprint(self, test: _Names) -> set[str]:
        """Return the code that a test uses, in a form that ignores layout. It is empty if there is no such test."""
        if test not in self.tests:
            return set()
        used = self.code_used_by(test)
        for node in used.difference(self._dumps):
            self._dumps[node] = ast.dump(node)
        return {self._dumps[node] for node in used}

    def _add_tests(self, scope: _Scope, classes: _Names) -> None:
        for name, nodes in scope.items():
            definition = nodes[-1]
            if isinstance(definition, _Function) and name.startswith("test"):
                self.tests[*classes, name] = definition
            elif isinstance(definition, ast.ClassDef) and len(classes) < _MAX_CLASS_DEPTH and name not in classes:
                self._add_class(definition, classes)

    def _add_class(self, definition: ast.ClassDef, outer_classes: _Names) -> None:
        members: _Scope = {}
        implicit = list(self._implicit[outer_classes])
        for each in reversed(self._with_bases(definition)):
            for name, nodes in _scope_of(each.body).items():
                members.setdefault(name, []).extend(nodes)
            implicit += each.decorator_list
        classes = (*outer_classes, definition.name)
        self._members[classes] = members
        self._implicit[classes] = implicit + _implicit_code(members)
        self._add_tests(members, classes)

    def _with_bases(self, definition: ast.ClassDef) -> list[ast.ClassDef]:
        """Return a class, and then those of this module from which it inherits."""
        found = [definition]
        for each in found:
            for base in each.bases:
                base_class = self._classes.get(base.id) if isinstance(base, ast.Name) else None
                if base_class and base_class not in found:
                    found.append(base_class)
        return found

    def _names_in(self, node: ast.AST) -> set[str]:
        if node not in self._mentions:
            self._mentions[node] = set(_mentioned_names(node))
        return self._mentions[node]


def _scope_of(body: Sequence[ast.stmt]) -> _Scope:
    scope: _Scope = {}
    for statement in body:
        for part in _one_import_each(statement):
            for name in _defined_names(part):
                scope.setdefault(name, []).append(part)
    return scope


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    """Split an import of several names, so that adding a name to it changes none of the others."""
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names]
    return [statement]


def _defined_names(statement: ast.stmt) -> set[str]:
    """Return the names that a statement defines, or whose values it changes, as `CASES.append(case)` does."""
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
            case ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
                names.add(name)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append" | "extend"))):
                names.add(name)
    return names


def _mentioned_names(code: ast.AST) -> Iterator[str]:
    """Yield the names by which some code may use a definition. A parameter or a string may name a fixture."""
    for node in ast.walk(code):
        match node:
            case ast.Name(id=name) | ast.arg(arg=name):
                yield name
            case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                yield name
            case ast.Call(func=ast.Attribute(attr="usefixtures" | "getfixturevalue"), args=arguments):
                yield from (str(each.value) for each in arguments if isinstance(each, ast.Constant))


def _implicit_code(scope: _Scope) -> list[ast.AST]:
    """Return the definitions that run for every test of a module or a class."""
    found = []
    for name, nodes in scope.items():
        if _IMPLICIT_NAME.fullmatch(name) or any(map(_is_used_automatically, nodes)):
            found += nodes
    return found


def _is_used_automatically(node: ast.AST) -> bool:
    if not isinstance(node, _Function):
        return False
    calls = [decorator for decorator in node.decorator_list if isinstance(decorator, ast.Call)]
    return any(keyword.arg == "autouse" for call in calls for keyword in call.keywords)
