"""Where the search starts: the named tests, what pytest runs for them, and what the trace saw."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.drift import Key
from verifier.ecosystems.python.analysis.drift.declarations import Declaration, Function
from verifier.ecosystems.python.analysis.drift.project import Project
from verifier.ecosystems.python.analysis.drift.references import dotted, parameters

_AROUND_A_TEST = {
    *("setUp", "tearDown", "setUpClass", "tearDownClass", "setUpModule", "tearDownModule", "pytestmark"),
    *("setup_module", "setup_class", "setup_method", "setup_function"),
    *("teardown_module", "teardown_class", "teardown_method", "teardown_function"),
}


class _Fixture(NamedTuple):
    """`name` is the one that a test asks for it by."""

    name: str
    autouse: bool


def key_of_test(test: str) -> Key:
    """Return the key of the function that a test's id names."""
    test_id = TestId.parse(test)
    return Key(test_id.file, ".".join(test_id.names))


def find_test(project: Project, test: Key) -> list[Key]:
    """Return the declarations of a test, which may be inherited or imported."""
    if project.declaration(test):
        return [test]
    first, *rest = test.symbol.split(".")
    found = _symbols_named(project, test.path, first)
    for name in rest:
        owners = found
        found = []
        for owner in owners:
            found += project.member(owner, name)
    return found


def supporting_declarations(project: Project, test: Key) -> set[Key]:
    """Return what pytest runs for a test: its class, fixtures and set-up functions, and the hooks of its conftests."""
    found = {test.owner} if project.is_class(test.owner) else set()
    fixtures: dict[str, list[Key]] = {}  # by name, nearest first
    for key in _visible_from(project, test.owner):
        declaration = project.declaration(key)
        if declaration is None:
            continue
        fixture = _as_fixture(declaration)
        if fixture:
            fixtures.setdefault(fixture.name, []).append(key)
            runs_unasked = fixture.autouse
        else:
            runs_unasked = declaration.name.startswith("pytest_")
        if runs_unasked or declaration.name in _AROUND_A_TEST:
            found.add(key)

    waiting = [*find_test(project, test), *found]
    while waiting:
        key = waiting.pop()
        for name in _requested_fixtures(project.declaration(key)):
            offered = fixtures.get(name, [])
            if key in offered:  # a fixture that asks for its own name gets the one that it overrides
                offered = offered[offered.index(key) + 1 :]
            if offered and offered[0] not in found:
                found.add(offered[0])
                waiting.append(offered[0])
    return found


def traced_declarations(project: Project, path: str, names: Sequence[str], *, qualified: bool) -> set[Key]:
    """Return the declarations of a file that hold the functions that ran.

    Unless the names are `qualified`, each stands for every function that has that name.
    """
    module = project.module(path)
    if module.problem:
        return {Key(path)}
    outermost = {name.partition(".<locals>")[0] for name in names}
    found = outermost & module.declared.keys()
    if qualified:
        # What is left is a lambda, or a function within a statement such as a loop.
        sought = {name.rpartition(".")[2] for name in outermost - found}
        holders = [each for each in module.declared.values() if each.kind in ("constant", "module")]
    else:
        sought = set(names)
        holders = list(module.declared.values())
    if sought:
        found |= {holder.symbol for holder in holders if not sought.isdisjoint(_function_names(holder))}
    return {Key(path, symbol) for symbol in found}


def _function_names(declaration: Declaration) -> Iterator[str]:
    for node in declaration.nodes():
        if isinstance(node, Function):
            yield node.name
        elif isinstance(node, ast.Lambda):
            yield "<lambda>"


def _symbols_named(project: Project, path: str, name: str) -> list[Key]:
    return [target.key for target in sorted(project.lookup(path, name)) if target.sort == "symbol"]


def _visible_from(project: Project, owner: Key) -> Iterator[Key]:
    """Yield the declarations among which pytest looks for the fixtures of a class or module, nearest first."""
    if owner.symbol:
        for base in project.lineage(owner):
            for member in project.module(base.path).members(base.symbol):
                yield Key(base.path, member.symbol)
    folders = dict.fromkeys([*paths.ancestors(owner.path), ""])
    conftests = [paths.join(folder, "conftest.py") for folder in folders]
    for path in (owner.path, *conftests):
        module = project.module(path)
        declared = [member.symbol for member in module.members("")]
        for name in dict.fromkeys([*declared, *module.imports]):
            yield from _symbols_named(project, path, name)


def _as_fixture(declaration: Declaration) -> _Fixture | None:
    """Return the fixture that a declaration defines, if it defines one."""
    functions = [part for part in declaration.parts if isinstance(part, Function)]
    for function in functions:
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if _called_name(call) == "fixture":
                # An argument that is no literal counts as true.
                given = {keyword.arg: getattr(keyword.value, "value", True) for keyword in call.keywords}
                return _Fixture(str(given.get("name", declaration.name)), bool(given.get("autouse")))
    return None


def _requested_fixtures(declaration: Declaration | None) -> Iterator[str]:
    """Yield the names of the fixtures that a test or a fixture asks for."""
    if declaration is None:
        return
    for part in declaration.parts:
        if isinstance(part, Function):
            yield from (parameter.arg for parameter in parameters(part))
    for node in declaration.nodes():
        if isinstance(node, ast.Call) and _called_name(node) in ("usefixtures", "getfixturevalue"):
            yield from (str(each.value) for each in node.args if isinstance(each, ast.Constant) and each.value)


def _called_name(call: ast.Call) -> str:
    """Return the last word of the dotted name that is called, or an empty string."""
    words = dotted(call.func)
    return words[-1] if words else ""
