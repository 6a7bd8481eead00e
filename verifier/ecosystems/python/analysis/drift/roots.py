"""Where the search starts: the named tests, what pytest runs for them, and what the trace saw."""

import ast
from collections.abc import Iterator, Sequence

from exhibit_format.git import paths
from verifier.ecosystems.python.analysis.drift.declarations import Declaration, Function
from verifier.ecosystems.python.analysis.drift.project import Key, Project
from verifier.ecosystems.python.analysis.drift.references import dotted, parameters

_AROUND_A_TEST = {
    *("setUp", "tearDown", "setUpClass", "tearDownClass", "setUpModule", "tearDownModule", "pytestmark"),
    *(f"{when}_{what}" for when in ("setup", "teardown") for what in ("module", "class", "method", "function")),
}


def key_of_test(node_id: str) -> Key:
    path, _, names = node_id.partition("::")
    return Key(path, names.partition("[")[0].replace("::", "."))


def find_test(project: Project, test: Key) -> list[Key]:
    """A test may be inherited or imported. One that is no function, such as a doctest, is its whole file."""
    if project.declaration(test):
        return [test]
    first, *rest = test.symbol.split(".")
    found = [each.key for each in sorted(project.lookup(test.path, first)) if each.sort == "symbol"]
    for name in rest:
        found = [member for each in found for member in project.member(each, name)]
    return found


def run_for(project: Project, test: Key) -> set[Key]:
    """The test's class, its fixtures and theirs, its set-up functions and the hooks of its conftest files."""
    owner = test.owner
    fixtures: dict[str, list[Key]] = {}
    found = {owner} if project.is_class(owner) else set()
    for key in _in_sight(project, owner):
        if declaration := project.declaration(key):
            name, automatic = _as_fixture(declaration)
            fixtures.setdefault(name, []).append(key)
            if automatic or declaration.name in _AROUND_A_TEST or (not name and declaration.name[:7] == "pytest_"):
                found.add(key)
    waiting = [*find_test(project, test), *found]
    while waiting:
        key = waiting.pop()
        for name in _requested(project.declaration(key)):
            # A fixture that asks for its own name gets the one that it overrides.
            offered = fixtures.get(name, [])
            for fixture in offered[offered.index(key) + 1 if key in offered else 0 :][:1]:
                if fixture not in found:
                    found.add(fixture)
                    waiting.append(fixture)
    return found


def traced(project: Project, path: str, names: Sequence[str], *, qualified: bool) -> set[Key]:
    """The declarations that hold the functions of a file that ran. A bare name stands for all that bear it."""
    module = project.module(path)
    if module.problem:
        return {Key(path)}
    outermost = {name.partition(".<locals>")[0] for name in names}
    found = outermost & module.declared.keys()
    sought = {name.rpartition(".")[2] for name in outermost - found} if qualified else set(names)
    for each in module.declared.values() if sought else ():
        if (not qualified or each.kind in ("constant", "module")) and not sought.isdisjoint(_functions_in(each)):
            found.add(each.symbol)
    return {Key(path, symbol) for symbol in found}


def _functions_in(declaration: Declaration) -> Iterator[str]:
    for node in (node for part in declaration.parts for node in ast.walk(part)):
        if isinstance(node, Function | ast.Lambda):
            yield getattr(node, "name", "<lambda>")


def _in_sight(project: Project, owner: Key) -> Iterator[Key]:
    """Nearest first."""
    for each in project.lineage(owner) if owner.symbol else ():
        yield from (Key(each.path, member.symbol) for member in project.module(each.path).members(each.symbol))
    conftests = [paths.join(folder, "conftest.py") for folder in dict.fromkeys([*paths.ancestors(owner.path), ""])]
    for path in (owner.path, *conftests):
        module = project.module(path)
        for name in dict.fromkeys([*(each.symbol for each in module.members("")), *module.imports]):
            yield from (each.key for each in sorted(project.lookup(path, name)) if each.sort == "symbol")


def _as_fixture(declaration: Declaration) -> tuple[str, bool]:
    """The name that it is asked for by, if it is a fixture, and whether it is used unasked."""
    for node in declaration.parts:
        for decorator in node.decorator_list if isinstance(node, Function) else ():
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if (dotted(call.func) or ("",))[-1] == "fixture":
                given = {each.arg: getattr(each.value, "value", True) for each in call.keywords}
                return str(given.get("name", declaration.name)), bool(given.get("autouse"))
    return "", False


def _requested(declaration: Declaration | None) -> Iterator[str]:
    for part in declaration.parts if declaration else ():
        if isinstance(part, Function):
            yield from (each.arg for each in parameters(part))
        for node in ast.walk(part):
            if isinstance(node, ast.Call) and (dotted(node.func) or ("",))[-1] in ("usefixtures", "getfixturevalue"):
                yield from (str(each.value) for each in node.args if isinstance(each, ast.Constant) and each.value)
