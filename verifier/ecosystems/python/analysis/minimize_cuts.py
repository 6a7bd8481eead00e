"""What may be deleted from a test module, and the module without it. Lines that stay are as they were."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from verifier.ecosystems.capabilities import Cut
from verifier.ecosystems.python.analysis.editable_source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
FunctionName = tuple[str, ...]  # the names of its classes, and then its own

_CHECKING_NAME = re.compile(r"_*(assert|check|verify|expect|raises|warns|fail|deprecated_call).*", re.IGNORECASE)


def find_cuts(source: Source, stops: Mapping[FunctionName, Collection[int | None]]) -> list[Cut]:
    """Return a cut for each statement of the module.

    `stops` has, for each test, the lines at which its cases end on the buggy side; None where that is unknown.
    """
    functions = list(functions_in(source.tree.body))
    checkers = _checking_functions([function for _, function in functions])
    needed: set[ast.AST] = set()
    # Nothing is deleted from within these. A helper that asserts is either deleted as a whole or kept as it is.
    indivisible: set[ast.AST] = set()
    for node in ast.walk(source.tree):
        if isinstance(node, Function) and _contains_check(node, checkers):
            indivisible.add(node)
    for name, function in functions:
        if name in stops:
            kept = _statements_that_check(function, stops[name], checkers)
            needed |= {function, *kept}
            indivisible.discard(function)
            indivisible |= kept
    lines = source.text.splitlines(keepends=True)

    def cuts_within(parent: ast.AST) -> Iterator[Cut]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.ExceptHandler | ast.match_case):
                yield from cuts_within(node)
            elif isinstance(node, ast.stmt):
                own_lines = _own_lines(source, lines, node)
                if own_lines:
                    parts = [] if node in indivisible else list(cuts_within(node))
                    yield Cut(own_lines, parts, allowed=needed.isdisjoint(ast.walk(node)))

    return list(cuts_within(source.tree))


def without(source: Source, deleted: Collection[int]) -> bytes:
    """Return the module without these lines. Of the blank lines around a deletion, only one stretch stays."""
    kept: list[bytes] = []
    stretches: list[list[bytes]] = [[]]  # the blank lines since the last kept line, divided at each deleted line
    for number, line in enumerate(source.text.splitlines(keepends=True), 1):
        if number in deleted:
            stretches.append([])
        elif not line.strip():
            stretches[-1].append(line)
        else:
            opens_block = not kept or kept[-1].rstrip().endswith(b":")
            blanks = stretches[0] if opens_block else max(stretches, key=len)
            kept += blanks
            kept.append(line)
            stretches = [[]]
    if len(stretches) == 1:  # nothing was deleted from the end
        kept += stretches[0]
    return source.encoded(b"".join(kept))


def unbound_names(original: ast.Module, shrunk: ast.Module) -> set[str]:
    """Return the names that are still used, but no longer bound."""
    used = {node.id for node in ast.walk(shrunk) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return used & (_bound_names(original) - _bound_names(shrunk))


def functions_in(body: Sequence[ast.stmt], *classes: str) -> Iterator[tuple[FunctionName, Function]]:
    """Yield each function and method of a block with its name, but no function within another."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, *classes, node.name)
        elif isinstance(node, Function):
            yield (*classes, node.name), node
        else:
            nested = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt)]
            yield from functions_in(nested, *classes)


def _statements_that_check(function: Function, stops: Collection[int | None], checkers: set[str]) -> set[ast.stmt]:
    """Return the statements of a test that say what is right.

    No run can show that they are needed, because the test still flips without them.
    """
    body = function.body
    starts = [statement.lineno for statement in body]
    failing = [body[starts.index(line)] for line in stops if line in starts]
    all_stops_known = len(failing) == len(stops)
    if all_stops_known and all(_is_assertion(statement, checkers) for statement in failing):
        return set(failing)

    # The buggy side never gets to the assertions, so they stay, with whatever feeds them or looks at the result.
    first_stop = min(map(body.index, failing)) if all_stops_known else 0
    unreached = body[first_stop:]
    kept = {statement for statement in unreached if statement in failing or _contains_check(statement, checkers)}
    variables = _bound_names(function)
    while True:
        watched = variables & set().union(*map(_mentioned_names, kept))
        related = {statement for statement in unreached if _mentioned_names(statement) & watched}
        if related <= kept:
            return kept or set(body)
        kept |= related


def _is_assertion(statement: ast.stmt, checkers: set[str]) -> bool:
    """Return whether the statement is a check and nothing more."""
    if isinstance(statement, ast.With | ast.AsyncWith):
        return False  # `raises` is often followed by a look at what was raised
    node: ast.AST = statement
    if isinstance(node, ast.Expr):
        node = node.value
    if isinstance(node, ast.Await):
        node = node.value
    return _is_check(node, checkers)


def _is_check(node: ast.AST, checkers: set[str]) -> bool:
    """Return whether the node asserts, raises, or calls a function that checks something."""
    if isinstance(node, ast.Call):
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        return name in checkers or bool(_CHECKING_NAME.fullmatch(name))
    return isinstance(node, ast.Assert | ast.Raise)


def _contains_check(node: ast.AST, checkers: set[str]) -> bool:
    return any(_is_check(inner, checkers) for inner in ast.walk(node))


def _checking_functions(functions: Sequence[Function]) -> set[str]:
    """Return the names of the module's own functions that assert something, or call one that does."""
    found: set[str] = set()
    while True:
        others = [function for function in functions if function.name not in found]
        more = {function.name for function in others if _contains_check(function, found)}
        if not more:
            return found
        found |= more


def _own_lines(source: Source, lines: Sequence[bytes], node: ast.stmt) -> range | None:
    """Return a statement's lines with its decorators and comments, or None if it shares a line with another."""
    last = node.end_lineno or node.lineno
    before = lines[node.lineno - 1][: node.col_offset].strip()
    after = source.text[source.end(node) : source.line_starts[last]].strip()
    if before or (after and not after.startswith(b"#")):
        return None
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    first_comment = first
    while first_comment > 1 and lines[first_comment - 2].lstrip().startswith(b"#"):
        first_comment -= 1
    if first_comment == 1:  # a file's first comment may be its licence or its encoding
        return range(first, last + 1)
    return range(first_comment, last + 1)


def _bound_names(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(node, Function | ast.ClassDef):
            found.add(node.name)
    return found


def _mentioned_names(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
