"""The names that a declaration uses, less its own variables."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from verifier.ecosystems.python.analysis.drift.declarations import Declaration, Function, Import, bound_by

_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_BY_NAME = ("getattr", "hasattr", "setattr", "object")  # the last as in mock's `patch.object`
_RUN_TEXT = ("eval", "exec", "__import__", "import_module")

Scope = Mapping[str, tuple[Import, ...]]  # the local names, each with the imports that bind it


class Reference(NamedTuple):
    """A dotted name. `imports` bind its first word inside the declaration; `on_self` makes that word the class."""

    words: tuple[str, ...]
    imports: tuple[Import, ...] = ()
    on_self: bool = False


@dataclass
class Uses:
    """What a declaration uses.

    `attributes` are read from objects whose class the text does not tell. `dynamic` names calls like `eval`.
    """

    references: set[Reference] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    dynamic: set[str] = field(default_factory=set)


def uses_of(declaration: Declaration) -> Uses:
    """Return the names that a declaration uses."""
    uses = Uses()
    receiver = _receiver(declaration)
    imported = {} if declaration.kind in ("function", "method") else _scope_of(declaration.parts)
    outermost = {name: sources for name, sources in imported.items() if sources}
    waiting: list[tuple[ast.AST, Scope]] = [(part, outermost) for part in declaration.parts]
    while waiting:
        node, scope = waiting.pop()
        if isinstance(node, ast.Call):
            node = _note_call(node, uses)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            continue
        if isinstance(node, ast.Global):
            uses.references.update(Reference((name,)) for name in node.names)
        words = dotted(node)
        if words:
            _note_name(words, scope, receiver, uses)
            continue
        if isinstance(node, ast.Attribute):
            uses.attributes.add(node.attr)
        waiting += _children(node, scope)
    return uses


def dotted(node: ast.AST) -> tuple[str, ...] | None:
    """Return the words of a name such as `a.b.c`, or None if the node is something else."""
    words: list[str] = []
    while isinstance(node, ast.Attribute):
        words.append(node.attr)
        node = node.value
    return (node.id, *reversed(words)) if isinstance(node, ast.Name) else None


def parameters(node: Function | ast.Lambda) -> list[ast.arg]:
    """Return all the parameters of a function, in order."""
    given = node.args
    return [each for each in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if each]


def _receiver(declaration: Declaration) -> str | None:
    """Return the name that a method has for `self` or `cls`."""
    if declaration.kind != "method":
        return None
    for node in declaration.parts:
        if isinstance(node, Function) and ("staticmethod",) not in map(dotted, node.decorator_list):
            return next((each.arg for each in parameters(node)), None)
    return None


def _note_name(words: tuple[str, ...], scope: Scope, receiver: str | None, uses: Uses) -> None:
    """Add a dotted name to the uses, unless it is a local variable, of which only the attributes count."""
    first = words[0]
    is_local_variable = first in scope and not scope[first]
    if not is_local_variable:
        uses.references.add(Reference(words, scope.get(first, ())))
    elif first == receiver and len(words) > 1:
        uses.references.add(Reference(words[:2], on_self=True))
        uses.attributes.update(words[2:])
    else:
        uses.attributes.update(words[1:])


def _note_call(node: ast.Call, uses: Uses) -> ast.AST:
    """Note a call that cannot be followed, and return what to read in its place: `getattr(a, "b")` is `a.b`."""
    words = dotted(node.func) or ("",)
    if words[-1] in _BY_NAME and len(node.args) > 1:
        holder, name, *rest = node.args
        if isinstance(name, ast.Constant) and isinstance(name.value, str):
            return ast.Call(node.func, [ast.Attribute(holder, name.value, ast.Load()), *rest], node.keywords)
    looks_up_any_name = words in (("getattr",), ("globals",))
    runs_text = words[-1] in _RUN_TEXT and words[:-1] in ((), ("importlib",))
    if looks_up_any_name or runs_text:
        uses.dynamic.add(words[-1])
    return node


def _children(node: ast.AST, scope: Scope) -> Iterator[tuple[ast.AST, Scope]]:
    """Yield the children of a node that run, each with the scope that it runs in."""
    if isinstance(node, Function | ast.Lambda):
        outside = [*node.args.defaults, *node.args.kw_defaults]
        # An annotation does nothing, unless a decorator reads it.
        if isinstance(node, Function) and node.decorator_list:
            outside += node.decorator_list
            if any(isinstance(each, ast.Call) or len(dotted(each) or ()) != 1 for each in node.decorator_list):
                outside += [each.annotation for each in parameters(node)]
        body: list[ast.AST] = [*node.body] if isinstance(node, Function) else [node.body]
        inner = {**scope, **{each.arg: () for each in parameters(node)}, **_scope_of(body)}
        yield from ((each, scope) for each in outside if each)
        yield from ((each, inner) for each in body)
    elif isinstance(node, _COMPREHENSIONS):
        inner = {**scope, **_scope_of(each.target for each in node.generators)}
        yield node.generators[0].iter, scope
        yield from ((each, inner) for each in ast.iter_child_nodes(node))
    else:
        yield from ((each, scope) for each in ast.iter_child_nodes(node))


def _scope_of(body: Iterable[ast.AST]) -> dict[str, tuple[Import, ...]]:
    """Return the names that a block binds, each with the imports that bind it."""
    scope: dict[str, tuple[Import, ...]] = {}
    shared: set[str] = set()
    waiting = list(body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, source in bound_by(node):
                scope[name] = (*scope.get(name, ()), source)
        elif isinstance(node, ast.Global):
            shared.update(node.names)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            scope.setdefault(node.id, ())
        elif isinstance(node, Function | ast.ClassDef | ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            scope.setdefault(node.name, ())
        if isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, Function | ast.ClassDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return {name: sources for name, sources in scope.items() if sources or name not in shared}
