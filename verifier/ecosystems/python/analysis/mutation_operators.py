"""The small wrong edits that can be made to Python source."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from verifier.ecosystems.python.analysis.editable_source import Edit, Located, Source, is_bare_constant

Mutation = tuple[str, Edit]  # the operator's name, and its edit

_BOUNDARIES = {b"<": b"<=", b"<=": b"<", b">": b">=", b">=": b">"}
_PAIRS = {b"<": b">=", b">": b"<=", b"==": b"!=", b"is": b"is not", b"in": b"not in"}
_OPPOSITES = _PAIRS | {second: first for first, second in _PAIRS.items()}
_CONNECTIVES = {b"and": b"or", b"or": b"and"}
_SWAPS = {b"+": b"-", b"-": b"+", b"*": b"/", b"/": b"*", b"//": b"/", b"%": b"//", b"**": b"*"}
_SWAPS |= {b"<<": b">>", b">>": b"<<", b"&": b"|", b"|": b"&", b"^": b"&"}
_ARITHMETIC = _SWAPS | {old + b"=": new + b"=" for old, new in _SWAPS.items()}
_BUILTINS = {"min": b"max", "max": b"min", "any": b"all", "all": b"any"}
_REMOVABLE = (ast.Expr, ast.AugAssign, ast.Raise, ast.Return, ast.Break, ast.Continue, ast.Delete, ast.Assert)
_TYPING_FIELDS = ("annotation", "returns", "type_params")
_UNARY_OPERATOR = re.compile(rb"not *|[-~]")
_AROUND_OPERATORS = re.compile(rb"#[^\r\n]*|[()\\]")


def mutations(source: Source) -> Iterator[Mutation]:
    """Yield every edit of the source with its operator's name, in the order of the source."""
    bindings = Counter(_bound_names(source.tree))
    for node, in_message in _running_nodes(source.tree):
        yield from _of_conditions(source, node)
        yield from _of_operators(source, node)
        if isinstance(node, ast.Constant):
            yield from _of_constant(source, node, in_message)
        elif isinstance(node, ast.stmt):
            yield from _of_statement(source, node, bindings)


def _running_nodes(tree: ast.Module) -> Iterator[tuple[ast.AST, bool]]:
    """Yield each node that can be mutated, and whether it is part of an error's message."""
    waiting: list[tuple[ast.AST, bool]] = [(tree, False)]
    while waiting:
        node, in_message = waiting.pop()
        # Before Python 3.12, positions inside an f-string cannot be relied on.
        if is_bare_constant(node) or isinstance(node, ast.JoinedStr) or _is_for_type_checkers(node):
            continue
        yield node, in_message
        # Children go onto the stack in reverse, so that they come off it in the order of the source.
        for name, value in reversed(list(ast.iter_fields(node))):
            if name in _TYPING_FIELDS:
                continue
            child_in_message = in_message or isinstance(node, ast.Raise) or name == "msg"
            children = reversed(value) if isinstance(value, list) else [value]
            waiting += [(child, child_in_message) for child in children if isinstance(child, ast.AST)]


def _is_for_type_checkers(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return "TYPE_CHECKING" in (getattr(node.test, "id", None), getattr(node.test, "attr", None))


def _of_conditions(source: Source, node: ast.AST) -> Iterator[Mutation]:
    """Yield the edits that make a condition constant. That of a loop is never made true, since it would not end."""
    if isinstance(node, ast.While):
        yield "condition", _replacing(source, node.test, b"False")
    elif isinstance(node, ast.If | ast.IfExp | ast.comprehension):
        for test in node.ifs if isinstance(node, ast.comprehension) else [node.test]:
            yield "condition", _replacing(source, test, b"True")
            yield "condition", _replacing(source, test, b"False")


def _of_operators(source: Source, node: ast.AST) -> Iterator[Mutation]:
    """Yield the edits that swap or drop an operator."""
    if isinstance(node, ast.Compare):
        yield from _between(source, [node.left, *node.comparators], "boundary", _BOUNDARIES)
        yield from _between(source, [node.left, *node.comparators], "comparison", _OPPOSITES)
    elif isinstance(node, ast.BoolOp):
        yield from _between(source, node.values, "boolean", _CONNECTIVES)
    elif isinstance(node, ast.BinOp) and not isinstance(getattr(node.left, "value", None), str | bytes):
        yield from _between(source, [node.left, node.right], "arithmetic", _ARITHMETIC)
    elif isinstance(node, ast.AugAssign):
        yield from _between(source, [node.target, node.value], "arithmetic", _ARITHMETIC)
    elif isinstance(node, ast.UnaryOp):
        sign = _UNARY_OPERATOR.match(source.text, source.start(node))
        if sign:
            operator = "boolean" if isinstance(node.op, ast.Not) else "arithmetic"
            yield operator, Edit(sign.start(), sign.end(), b"")
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _BUILTINS:
        yield "comparison", _replacing(source, node.func, _BUILTINS[node.func.id])


def _between(source: Source, operands: list[ast.expr], name: str, table: dict[bytes, bytes]) -> Iterator[Mutation]:
    """Yield an edit for each operator between these operands that the table can replace.

    The tree gives an operator no position. It is what lies between two operands, less brackets and comments.
    """
    for left, right in itertools.pairwise(operands):
        start = source.end(left)
        gap = _AROUND_OPERATORS.sub(lambda found: b" " * len(found[0]), source.text[start : source.start(right)])
        new = table.get(b" ".join(gap.split()))
        if new:
            leading_blanks = len(gap) - len(gap.lstrip())
            yield name, Edit(start + leading_blanks, start + len(gap.rstrip()), new)


def _of_constant(source: Source, node: ast.Constant, in_message: bool) -> Iterator[Mutation]:
    """Yield the edits that give a literal another value. The wording of an error's message is left alone."""
    value = node.value
    if isinstance(value, bool):
        yield "boolean", _replacing(source, node, b"False" if value else b"True")
    elif isinstance(value, int | float) and value < 2**256:  # a longer one may be too long to print
        for near in (value + 1, value - 1):
            spelled = f"({near})" if near < 0 else f"{near}"
            yield "constant", _replacing(source, node, spelled.encode())
    elif isinstance(value, str | bytes) and not in_message:
        prefix = b"b" if isinstance(value, bytes) else b""
        yield "constant", _replacing(source, node, prefix + (b'""' if value else b'"x"'))


def _of_statement(source: Source, node: ast.stmt, bindings: Counter[str]) -> Iterator[Mutation]:
    """Yield the edit that removes a statement, or the value that it returns."""
    if isinstance(node, ast.Return) and node.value:
        yield "return", _replacing(source, node, b"return None")
    elif isinstance(node, _REMOVABLE) or _reassigns(node, bindings):
        yield "removal", _replacing(source, node, b"pass")


def _reassigns(node: ast.stmt, bindings: Counter[str]) -> bool:
    """Return whether the statement assigns only to names that are also bound elsewhere.

    Without the only assignment to a name, any test that gets there fails, which would raise its score unfairly.
    """
    if isinstance(node, ast.Assign):
        targets = node.targets
    elif isinstance(node, ast.AnnAssign) and node.value:
        targets = [node.target]
    else:
        return False
    assigned = itertools.chain.from_iterable(map(_bound_names, targets))
    return all(bindings[name] > 1 for name in assigned)


def _bound_names(tree: ast.AST) -> Iterator[str]:
    """Yield a name for each place where it is assigned, or is a parameter."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _replacing(source: Source, node: Located, new: bytes) -> Edit:
    return Edit(source.start(node), source.end(node), new)
