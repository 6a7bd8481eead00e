"""Find the literals that product code singles out, and tell which of them look like a test's own input.

Real fixes often share a keyword or a small number with their test. So a literal counts only if it is unusual, if
a function compares its own argument with it, or if the code answers it with another literal of the test.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from verifier.ecosystems.python.analysis.review.modules import Function, last_name, line_of, text_of

_EQUALITIES = (ast.Eq, ast.NotEq, ast.Is, ast.IsNot)
_MEMBERSHIPS = (ast.In, ast.NotIn)
_BOUNDARIES = {"None", "True", "False", "0", "1", "-1", "0.0", "1.0", "''", "b''", "[]", "{}"}
_MAX_ITEMS = 50
_MAX_NUMBER = 10**100  # Python refuses to print a huge one
_MIN_UNUSUAL_CHARACTERS = 6
_MIN_UNUSUAL_NUMBER = 1000
_WORD = re.compile(r"[\W_]*[^\W\d]*[\W_]*")


class SpecialCase(NamedTuple):
    """A literal that code compares or looks up, and the literal that it then gives, if it gives one."""

    literal: str
    answer: str | None
    is_telling: bool  # even without the answer
    line: int

    def fits(self, test_literals: Collection[str]) -> bool:
        """Return whether this looks written for a test that has these literals."""
        if self.literal in _BOUNDARIES:
            return False
        if self.literal not in test_literals:
            return self.answer in test_literals and self._is_part_of_any(test_literals)
        return self.is_telling or self.answer in test_literals or self.answer in ("True", "False")

    def _is_part_of_any(self, test_literals: Collection[str]) -> bool:
        """Return whether the literal is a long enough string, with which one of the test's begins or ends."""
        if not self.literal.startswith("'") or len(self.literal) - len("''") < _MIN_UNUSUAL_CHARACTERS:
            return False
        start, end = self.literal[:-1], self.literal[1:]
        return any(other.startswith(start) or other.endswith(end) for other in test_literals)


def literal_of(node: ast.AST) -> str | None:
    """Return one spelling of a literal, in which lists, tuples and sets look alike, or None if it is not a literal."""
    match node:
        case ast.Constant(value=int(number)) if number > _MAX_NUMBER:
            return None
        case ast.Constant(value=value):
            return repr(value)
        case ast.BinOp() if text_of(node) is not None:
            return repr(text_of(node))
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as number) if literal_of(number):
            return f"-{literal_of(number)}"
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return _joined("[{}]", items)
        case ast.Dict(keys=keys, values=values):
            return _joined("{{{}}}", [part for pair in zip(keys, values, strict=True) for part in pair])
    return None


def special_cases_in(node: ast.AST) -> Iterator[SpecialCase]:
    """Yield the literals that one node singles out."""
    match node:
        case ast.If(test=condition, body=[*_, ast.Return(value=answer) | ast.Assign(value=answer)]):
            yield from _cases(_compared_in(ast.walk(condition)), answer)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            for operand in _compared_with_parameters(node):
                yield from (case._replace(is_telling=True) for case in _cases([operand], None))
        case ast.IfExp(test=condition, body=answer, orelse=other_answer):
            yield from _cases(_compared_in(ast.walk(condition)), answer if literal_of(answer) else other_answer)
        case ast.match_case(pattern=ast.MatchValue(value=value), body=[first, *_]):
            yield from _cases([value], first.value if isinstance(first, ast.Return) else None)
        case ast.Dict(keys=keys, values=values):
            for key, value in zip(keys, values, strict=True):
                if key and literal_of(value):
                    yield from _cases([key], value)
        case ast.Compare() | ast.Call():
            yield from _cases(_compared_in([node]), None)


def _joined(template: str, items: Collection[ast.expr | None]) -> str | None:
    if len(items) > _MAX_ITEMS:
        return None
    spellings = []
    for item in items:
        spelling = literal_of(item) if item else None
        if spelling is None:
            return None
        spellings.append(spelling)
    return template.format(", ".join(spellings))


def _compared_in(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """Yield the operands that the nodes test for equality, membership, a prefix or a suffix."""
    for node in nodes:
        if isinstance(node, ast.Call) and last_name(node) in ("startswith", "endswith"):
            yield from node.args[:1]
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], _EQUALITIES + _MEMBERSHIPS):
            for operand in (node.left, node.comparators[0]):
                yield operand
                if isinstance(operand, ast.List | ast.Tuple | ast.Set):
                    yield from operand.elts


def _compared_with_parameters(function: Function) -> Iterator[ast.expr]:
    """Yield what a function's own parameters are directly compared with, except for those that are options."""
    positional = [*function.args.posonlyargs, *function.args.args]
    required = {parameter.arg for parameter in positional[: len(positional) - len(function.args.defaults)]}
    for node in ast.walk(function):
        match node:
            case ast.Compare(left=ast.Name(id=name), ops=[ast.Eq() | ast.NotEq()], comparators=[operand]):
                if name in required:
                    yield operand


def _cases(operands: Iterable[ast.expr], answer: ast.expr | None) -> Iterator[SpecialCase]:
    answer_literal = literal_of(answer) if answer else None
    for operand in operands:
        literal = literal_of(operand)
        if literal:
            yield SpecialCase(literal, answer_literal, _is_unusual(operand), line_of(operand))


def _is_unusual(node: ast.expr) -> bool:
    """Return whether a literal is more than a single word, a small or round number, or a short list."""
    text = text_of(node)
    if text is not None:
        return len(text) >= _MIN_UNUSUAL_CHARACTERS and not _WORD.fullmatch(text[:100])
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return number >= _MIN_UNUSUAL_NUMBER and number % 1000 != 0 and number % 256 not in (0, 255)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return len(items) > 2
        case ast.Dict(keys=keys):
            return bool(keys)
    return False
