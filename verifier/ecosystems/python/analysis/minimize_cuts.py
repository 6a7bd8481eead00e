"""What may be deleted from a test module, and the module without it. Lines that stay are as they were."""

import ast
import copy
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from verifier.ecosystems.python.analysis.editable_source import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
Name = tuple[str, ...]  # of a function, after those of its classes

_CHECKING = re.compile(r"_*(assert|check|verify|expect|raises|warns|fail|deprecated_call).*", re.IGNORECASE)
_MARK = "exf stopped at line "


@dataclass(frozen=True, eq=False)
class Cut:
    """A statement's lines, with its decorators and comments. `parts` may go even if the whole may not."""

    lines: range
    parts: Sequence["Cut"]
    allowed: bool


def function_name(test: str) -> Name:
    return tuple(test.partition("[")[0].split("::")[1:])


def with_marks(source: Source, tests: Collection[Name]) -> bytes:
    """A copy whose tests, when they fail, say in which of their own statements. Records have only the last frame."""
    tree = copy.deepcopy(source.tree)
    for name, function in _functions(tree.body):
        for index, statement in enumerate(function.body if name in tests else ()):
            marked = ast.parse(f"try: pass\nexcept BaseException: raise RuntimeError('{_MARK}{statement.lineno}')")
            vars(marked.body[0])["body"] = [statement]
            function.body[index] = marked.body[0]
    return ast.unparse(tree).encode()


def marked_line(message: str) -> int | None:
    found = re.fullmatch(_MARK + "([0-9]{1,9})", message)
    return int(found[1]) if found else None


def find_cuts(source: Source, stops: Mapping[Name, Collection[int | None]]) -> list[Cut]:
    """`stops` has, for each test, the lines at which its cases end on the buggy side; None where that is unknown."""
    functions = list(_functions(source.tree.body))
    checkers = _checkers([function for _, function in functions])
    needed: set[ast.AST] = set()
    # Nothing is deleted from within these: a helper that asserts goes whole, or stays whole.
    closed: set[ast.AST] = {
        node for node in ast.walk(source.tree) if isinstance(node, Function) and _checks(node, checkers)
    }
    for name, function in functions:
        if name in stops:
            kept = _statement_of_behaviour(function, stops[name], checkers)
            needed |= {function, *kept}
            closed = (closed - {function}) | kept
    lines = source.text.splitlines(keepends=True)

    def cuts(parent: ast.AST) -> Iterator[Cut]:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.stmt) and (own := _own_lines(source, lines, node)):
                parts = [] if node in closed else list(cuts(node))
                yield Cut(own, parts, needed.isdisjoint(ast.walk(node)))
            elif isinstance(node, ast.ExceptHandler | ast.match_case):
                yield from cuts(node)

    return list(cuts(source.tree))


def without(source: Source, gone: Collection[int]) -> bytes:
    """Of the blank lines around a deletion, only one stretch stays."""
    kept: list[bytes] = []
    blanks: list[list[bytes]] = [[]]
    for number, line in enumerate(source.text.splitlines(keepends=True), 1):
        if number in gone:
            blanks.append([])
        elif not line.strip():
            blanks[-1].append(line)
        else:
            opens_block = not kept or kept[-1].rstrip().endswith(b":")
            kept += [*(blanks[0] if opens_block else max(blanks, key=len)), line]
            blanks = [[]]
    return source.encoded(b"".join(kept + (blanks[0] if len(blanks) == 1 else [])))


def orphans(original: ast.Module, shrunk: ast.Module) -> set[str]:
    """Names that are still used, but no longer bound. No run is needed to see that such a deletion is wrong."""
    used = {node.id for node in ast.walk(shrunk) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return used & (_bound(original) - _bound(shrunk))


def _statement_of_behaviour(function: Function, stops: Collection[int | None], checkers: set[str]) -> set[ast.stmt]:
    """The statements of a test that say what is right. No run can defend them: without them it still flips."""
    body = function.body
    starts = [statement.lineno for statement in body]
    failing = [body[starts.index(line)] for line in stops if line in starts]
    known = len(failing) == len(stops)
    if known and all(_is_assertion(each, checkers) for each in failing):
        return set(failing)
    # The buggy side never gets to the assertions, so they stay, with whatever feeds them or looks at the result.
    unreached = body[min(map(body.index, failing)) :] if known else body
    kept = {each for each in unreached if each in failing or _checks(each, checkers)}
    variables = _bound(function)
    while True:
        watched = {name for each in kept for name in _mentioned(each)} & variables
        if not (more := {each for each in unreached if each not in kept and _mentioned(each) & watched}):
            return kept or set(body)
        kept |= more


def _is_assertion(statement: ast.stmt, checkers: set[str]) -> bool:
    if isinstance(statement, ast.With | ast.AsyncWith):
        return False  # `raises` is often followed by a look at what was raised
    value = statement.value if isinstance(statement, ast.Expr) else statement
    return _is_check(value.value if isinstance(value, ast.Await) else value, checkers)


def _is_check(node: ast.AST, checkers: set[str]) -> bool:
    if isinstance(node, ast.Call):
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        return name in checkers or bool(_CHECKING.fullmatch(name))
    return isinstance(node, ast.Assert | ast.Raise)


def _checks(node: ast.AST, checkers: set[str]) -> bool:
    return any(_is_check(each, checkers) for each in ast.walk(node))


def _checkers(functions: Sequence[Function]) -> set[str]:
    """The module's own functions that assert something, or call one that does."""
    found: set[str] = set()
    while more := {each.name for each in functions if each.name not in found and _checks(each, found)}:
        found |= more
    return found


def _functions(body: Sequence[ast.stmt], *above: str) -> Iterator[tuple[Name, Function]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, *above, node.name)
        elif isinstance(node, Function):
            yield (*above, node.name), node
        else:
            yield from _functions([each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt)], *above)


def _own_lines(source: Source, lines: Sequence[bytes], node: ast.stmt) -> range | None:
    """None if it shares a line with another statement."""
    first, last = node.lineno, node.end_lineno or node.lineno
    after = source.text[source.end(node) : source.line_starts[last]].strip()
    if lines[first - 1][: node.col_offset].strip() or after[:1] not in (b"", b"#"):
        return None
    first = top = min([first, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    while top > 1 and lines[top - 2].lstrip().startswith(b"#"):
        top -= 1
    return range(top if top > 1 else first, last + 1)  # a file's first comment may be its licence or its encoding


def _bound(tree: ast.AST) -> set[str]:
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


def _mentioned(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
