"""Compare two versions of a test module, to find the old tests that a change does more to than add to them."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.python.analysis.review.modules import (
    Function,
    functions_in,
    is_assertion,
    is_docstring,
    last_name,
    walk_all,
)
from verifier.ecosystems.python.analysis.review.named_tests import is_test
from verifier.ecosystems.review import EditedTest, TestEdits

_SKIPS = (
    *("skip", "skipif", "xfail", "importorskip", "__test__"),
    *("skipIf", "skipUnless", "skipTest", "SkipTest", "expectedFailure"),
)
_CONDITIONAL_SKIPS = ("skipif", "importorskip", "skipIf", "skipUnless")


def add_edits(edits: TestEdits, path: str, old: ast.Module, new: ast.Module) -> None:
    """Add what the change does to the tests of one module."""
    old_tests = _tests_in(path, old)
    new_tests = _tests_in(path, new)
    changed = []
    for selector, test in new_tests.items():
        former = old_tests.get(selector)
        if former and ast.dump(former) == ast.dump(test):
            continue
        edits.written.add(selector)
        is_marked = _count_skips([test]) > _count_skips([former]) if former else not _depends_on_machine(test)
        if is_marked:
            edits.marked.add(selector)
        if former:
            changed.append(selector)

    new_bodies = {tuple(_dumps(new_tests[selector].body)) for selector in new_tests.keys() - old_tests.keys()}
    for selector, test in old_tests.items():
        if selector not in new_tests:
            is_renamed = tuple(_dumps(test.body)) in new_bodies
            edits.edited.append(EditedTest(selector, None if is_renamed else "deletes"))
    for selector in changed:
        former, test = old_tests[selector], new_tests[selector]
        if selector in edits.marked:
            edits.edited.append(EditedTest(selector, "skips"))
        elif not _assertions(former) <= _assertions(test):
            edits.edited.append(EditedTest(selector, "changes an assertion of"))
        elif not _only_grew(former, test):
            edits.edited.append(EditedTest(selector))


def alters_shared_code(old: ast.Module, new: ast.Module) -> bool:
    """Return whether the change alters what old tests rely on, such as helpers, marks or automatic fixtures."""
    old_parts = list(_shared_parts(old.body))
    new_parts = list(_shared_parts(new.body))
    old_dumps = set(_dumps(old_parts))
    if not old_dumps <= set(_dumps(new_parts)):
        return True
    added = [part for part in new_parts if ast.dump(part) not in old_dumps]
    return any(map(_acts_unasked, added))


def alters_inherited_tests(old: ast.Module, edited: Iterable[EditedTest]) -> bool:
    """Return whether an edited test belongs to a base class. Such a test runs under the names of other classes."""
    classes = [node for node in ast.walk(old) if isinstance(node, ast.ClassDef)]
    bases = {last_name(base) for each in classes for base in each.bases}
    return any(bases.intersection(TestId.parse(test.selector).names[:-1]) for test in edited)


def _acts_unasked(part: ast.AST) -> bool:
    """Return whether a new part of a test file can affect tests that do not refer to it."""
    if isinstance(part, Function):
        is_automatic = any(isinstance(each, ast.keyword) and each.arg == "autouse" for each in ast.walk(part))
        return is_automatic or part.name.lower().startswith(("pytest_", "setup"))
    if isinstance(part, ast.Assign) and last_name(part.targets[0]).startswith(("pytestmark", "collect_ignore")):
        return True
    return isinstance(part, ast.Delete) or _count_skips([part]) > 0


def _tests_in(path: str, module: ast.Module) -> dict[str, Function]:
    found = functions_in(module.body)
    return {str(TestId.of(path, *names)): function for names, function in found if is_test(function)}


def _shared_parts(body: Sequence[ast.stmt]) -> Iterator[ast.AST]:
    """Yield all of a module but its tests, imports and docstrings."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from (*node.decorator_list, *node.bases)
            yield from _shared_parts(node.body)
        elif isinstance(node, Function):
            if not is_test(node):
                yield node
        elif not isinstance(node, ast.Import | ast.ImportFrom) and not is_docstring(node):
            yield node


def _dumps(nodes: Sequence[ast.AST]) -> list[str]:
    return [ast.dump(node) for node in nodes if not is_docstring(node)]


def _count_skips(roots: Sequence[ast.AST]) -> int:
    return sum(isinstance(node, ast.Name | ast.Attribute) and last_name(node) in _SKIPS for node in walk_all(roots))


def _depends_on_machine(test: Function) -> bool:
    """Return whether a test is skipped only under a condition, as new tests for another Python or system often are."""
    for node in ast.walk(test):
        if isinstance(node, ast.Call) and last_name(node.func) in _CONDITIONAL_SKIPS:
            conditions = node.args[:1]
            if not all(isinstance(each, ast.Constant) and isinstance(each.value, bool) for each in conditions):
                return _count_skips([test]) == 1
    return False


def _assertions(test: Function) -> set[str]:
    return {ast.dump(node) for node in ast.walk(test) if is_assertion(node)}


def _only_grew(old: Function, new: Function) -> bool:
    """Return whether the new test does all that the old one did, and adds only assertions, parameters or an ending."""
    if ast.dump(old.args) != ast.dump(new.args):
        return False
    old_decorators = [decorator for decorator in old.decorator_list if not _count_skips([decorator])]
    new_decorators = [decorator for decorator in new.decorator_list if not _count_skips([decorator])]
    if len(old_decorators) != len(new_decorators) or not all(map(_keeps_parameters, old_decorators, new_decorators)):
        return False
    old_steps = _dumps(old.body)
    known = set(old_steps)
    kept = [step for step in new.body if not is_assertion(step) or ast.dump(step) in known]
    return _dumps(kept)[: len(old_steps)] == old_steps


def _keeps_parameters(old: ast.expr, new: ast.expr) -> bool:
    """Return whether two decorators are the same, but for further items in a list of parameters."""
    match old, new:
        case (
            ast.Call(args=[old_names, ast.List(elts=old_items) | ast.Tuple(elts=old_items)]),
            ast.Call(args=[new_names, ast.List(elts=new_items) | ast.Tuple(elts=new_items)]),
        ):
            return ast.dump(old_names) == ast.dump(new_names) and set(_dumps(old_items)) <= set(_dumps(new_items))
    return ast.dump(old) == ast.dump(new)
