"""What a Python file declares, with a digest of each declaration that layout, comments and docstrings do not move."""

import ast
import hashlib
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from typing import NamedTuple

from verifier.ecosystems.drift import DeclarationKind

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Statements that declare nothing are gathered under these names.
ON_IMPORT, AS_SCRIPT = "<module>", "<main>"

_MAX_SOURCE_BYTES = 4 << 20  # a syntax tree takes some hundred times the room of its text
_SPELLING_FIELDS = ("kind", "type_comment", "simple", "ctx")


class Import(NamedTuple):
    """What one import binds a name to. `name` is None when the module itself is bound."""

    level: int
    module: str
    name: str | None


@dataclass
class Declaration:
    """A function, class or constant, from all the statements that give its name a value.

    `parts` are what its digest covers, conditions included. Those of a class leave out its members. `statements` are
    what an excerpt shows.
    """

    symbol: str
    kind: DeclarationKind
    parts: list[ast.AST] = field(default_factory=list)
    statements: list[ast.stmt] = field(default_factory=list)

    @property
    def owner(self) -> str:
        return self.symbol.rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.symbol.rpartition(".")[2]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(_tokens(self.parts)).encode()).hexdigest()

    def nodes(self) -> Iterator[ast.AST]:
        """Yield every node of every part."""
        for part in self.parts:
            yield from ast.walk(part)

    def same_but_for_annotations(self, other: "Declaration") -> bool:
        ignored = (*_SPELLING_FIELDS, "annotation", "returns")
        return list(_tokens(self.parts, ignored)) == list(_tokens(other.parts, ignored))


@dataclass
class Module:
    """What one file declares and imports. `problem` says why it could not be read, and then it declares nothing."""

    lines: list[str] = field(default_factory=list)
    declared: dict[str, Declaration] = field(default_factory=dict)
    imports: dict[str, list[Import]] = field(default_factory=dict)
    problem: str | None = None

    def members(self, owner: str) -> list[Declaration]:
        """Return the declarations directly within a class, or for an empty `owner`, those at the top level."""
        return [each for each in self.declared.values() if each.owner == owner]

    def source(self, symbol: str) -> str:
        """Return the lines that declare a symbol."""
        numbers: set[int] = set()
        for node in self.declared[symbol].statements:
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            numbers.update(range(first, (node.end_lineno or first) + 1))
        return "".join(f"{self.lines[number - 1]}\n" for number in sorted(numbers))


def read_module(data: bytes) -> Module:
    """Parse a file, and return its declarations."""
    if len(data) > _MAX_SOURCE_BYTES:
        return Module(problem="it is too large to parse")
    try:
        with warnings.catch_warnings(action="ignore"):
            text = decode_source(data)
            module = Module(text.split("\n"))
            _Reader(module).read(ast.parse(text).body, "", (), None)
    except (SyntaxError, ValueError, LookupError, RecursionError, MemoryError):
        return Module(problem="the Python that runs exf cannot parse it")
    return module


def bound_by(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    """Yield each name that an import statement binds, with what it binds it to."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, Import(node.level, node.module or "", alias.name)
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, Import(0, alias.name if alias.asname else top, None)


class _Reader:
    """Fills a `Module` from the statements of its file."""

    def __init__(self, module: Module) -> None:
        self._module = module

    def read(self, body: Sequence[ast.stmt], owner: str, guards: tuple[ast.AST, ...], outer: ast.stmt | None) -> None:
        """Add the declarations of a block that belongs to the class `owner`, or to the module.

        `guards` are the conditions that lead here, and `outer` is the statement that holds them all.
        """
        for node in body:
            if _does_nothing(node):
                continue
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node, owner, guards, outer or node)
            elif isinstance(node, Function):
                self._add(owner, node.name, "method" if owner else "function", [*guards, node], outer or node)
            elif isinstance(node, ast.ClassDef):
                self._class(node, owner, guards, outer or node)
            elif isinstance(node, ast.If) and not owner and ast.unparse(node.test) == "__name__ == '__main__'":
                self._add("", AS_SCRIPT, "module", [*guards, *node.body], node)
                self.read(node.orelse, owner, guards, outer or node)
            elif isinstance(node, ast.If) and owner and re.fullmatch(r"(\w+\.)?TYPE_CHECKING", ast.unparse(node.test)):
                self.read(node.orelse, owner, guards, outer)  # members that only a type checker sees
            elif isinstance(node, ast.If | ast.Try | ast.TryStar):
                for conditions, block in _branches(node):
                    self.read(block, owner, (*guards, *conditions), outer or node)
            else:
                self._statement(node, owner, [*guards, node], outer or node)

    def _import(
        self, node: ast.Import | ast.ImportFrom, owner: str, guards: Sequence[ast.AST], shown: ast.stmt
    ) -> None:
        """Note an import. One in a class, or under a condition, is a declaration too."""
        for name, source in bound_by(node):
            if owner:
                self._add(owner, name, "constant", [*guards, node, ast.Name(name, ast.Load())], shown)
                continue
            self._module.imports.setdefault(name, []).append(source)
            conditions = [each for each in guards if isinstance(each, ast.expr) and not isinstance(each, ast.Constant)]
            if name != "*" and conditions and not any("TYPE_CHECKING" in ast.unparse(each) for each in conditions):
                self._add("", name, "constant", [*guards, ast.Constant(repr(tuple(source)))], shown)

    def _class(self, node: ast.ClassDef, owner: str, guards: Sequence[ast.AST], shown: ast.stmt) -> None:
        header = [ast.Tuple(node.bases), ast.List(node.decorator_list), *node.keywords]
        added = self._add(owner, node.name, "class", [*guards, *header, *getattr(node, "type_params", ())], shown)
        self.read(node.body, added.symbol, (), None)
        # The order of a dataclass's fields is the order of its arguments.
        fields = [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
        if fields and (node.decorator_list or node.bases):
            added.parts.append(ast.Constant(" ".join(fields)))

    def _statement(self, node: ast.stmt, owner: str, parts: list[ast.AST], shown: ast.stmt) -> None:
        """Add a statement to each name that it assigns or alters. What remains belongs to its class or module."""
        names = set(_assigned_names(node))
        altered = set(_altered_names(node))
        own = {name for name in altered if _symbol_of(owner, name) in self._module.declared}
        for name in sorted(names | own):
            self._add(owner, name, "constant", parts, shown)
        alters_something_else = bool(altered - own)
        declares_nothing = not names and not own
        if alters_something_else or declares_nothing:
            self._add("", owner or ON_IMPORT, "module", parts, shown)

    def _add(
        self, owner: str, name: str, kind: DeclarationKind, parts: Sequence[ast.AST], shown: ast.stmt
    ) -> Declaration:
        """Add parts to a declaration, which is made if it is new, and return it."""
        symbol = _symbol_of(owner, name)
        declaration = self._module.declared.setdefault(symbol, Declaration(symbol, kind))
        if kind not in ("constant", "module"):
            declaration.kind = kind
        declaration.parts += parts
        declaration.statements.append(shown)
        return declaration


def _symbol_of(owner: str, name: str) -> str:
    return f"{owner}.{name}" if owner else name


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _branches(node: ast.stmt) -> Iterator[tuple[list[ast.AST], list[ast.stmt]]]:
    """Yield each block of an `if` or a `try`, with the conditions under which it runs."""
    if isinstance(node, ast.If):
        yield [node.test], node.body
        yield [ast.UnaryOp(ast.Not(), node.test)], node.orelse
    elif isinstance(node, ast.Try | ast.TryStar):
        yield [ast.Constant("try")], [*node.body, *node.orelse, *node.finalbody]
        for handler in node.handlers:
            yield [ast.ExceptHandler(handler.type, handler.name, [])], handler.body


def _assigned_names(node: ast.AST) -> Iterator[str]:
    """Yield the names that a statement binds or deletes in its own scope."""
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, Function | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Import | ast.ImportFrom):
        yield from (name for name, _ in bound_by(node))
    elif not isinstance(node, ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _assigned_names(child)


def _altered_names(node: ast.AST) -> Iterator[str]:
    """Yield the names whose objects a statement may change, as `TABLE[key] = 1` and `TABLE.update()` do."""
    place: ast.expr | None = None
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        place = node
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        place = node.value.func if isinstance(node.value.func, ast.Attribute) else None
    while isinstance(place, ast.Attribute | ast.Subscript):
        place = place.value
    if isinstance(place, ast.Name):
        yield place.id
    elif not isinstance(node, Function | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _altered_names(child)


def _tokens(parts: Sequence[ast.AST], ignored: Sequence[str] = _SPELLING_FIELDS) -> Iterator[str]:
    """Yield the tokens that a digest is made of.

    Unlike `ast.dump`, this leaves out empty fields, which each Python has more of, and needs no recursion.
    """
    waiting: list[object] = [list(parts)]
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.Constant):
            yield hex(item.value) if type(item.value) is int else ascii(item.value)
        elif isinstance(item, ast.AST):
            values = {name: _without_no_ops(value) for name, value in ast.iter_fields(item) if name not in ignored}
            kept = {name: value for name, value in values.items() if value is not None and value != []}
            yield f"{type(item).__name__}({','.join(kept)})"
            waiting += kept.values()
        elif isinstance(item, list):
            yield f"[{len(item)}]"
            waiting += item
        else:
            yield ascii(item)


def _without_no_ops(value: object) -> object:
    return [each for each in value if not _does_nothing(each)] if isinstance(value, list) else value
