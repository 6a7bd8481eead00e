"""Tell which functions of a source file differ in meaning from the other side's, and whether its top level does.

A function's meaning leaves out the functions inside it, and the top level's leaves out all functions. So a change
belongs to the innermost function that holds it, and to declare a function changes nothing around it.
"""

import difflib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from verifier.ecosystems.layered.syntax import ANONYMOUS, Syntax, meaning

_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Function:
    """A function of a file. `name` includes those of the classes and functions around it."""

    name: str
    node: Node
    attributes: tuple[Node, ...]


@dataclass(frozen=True)
class FileChange:
    """How one side's version of a file differs from the other's."""

    root: Node
    functions: Sequence[Function]  # all of this version's, in the order of the source
    changed: frozenset[int]  # the positions in `functions` of those that are new or differ
    top_level: bool
    lacks_functions: bool = False  # the other side has a function that this one has not, in the same form

    @property
    def differs(self) -> bool:
        return self.top_level or bool(self.changed) or self.lacks_functions


@lru_cache(maxsize=64)
def compare(own: bytes, other: bytes | None, syntax: Syntax) -> FileChange:
    """Return what differs in `own`. If there is no `other` version, all of it does, unless it is only comments."""
    mine = Outline(own, syntax)
    if other is None:
        has_code = bool(mine.functions or mine.own_meaning(mine.root, with_structure=False))
        return FileChange(mine.root, mine.functions, frozenset(range(len(mine.functions))), top_level=has_code)
    theirs = Outline(other, syntax)
    with_structure = not (mine.root.has_error or theirs.root.has_error)
    if not with_structure and mine.tokens() == theirs.tokens():
        return FileChange(mine.root, mine.functions, frozenset(), top_level=False)
    my_functions = mine.function_meanings(with_structure=with_structure)
    their_functions = theirs.function_meanings(with_structure=with_structure)
    # To add or to drop an import changes nothing by itself. To replace one can give a name another meaning.
    replaces_an_import = bool(mine.imports - theirs.imports and theirs.imports - mine.imports)
    my_top_level = mine.own_meaning(mine.root, with_structure=with_structure)
    their_top_level = theirs.own_meaning(theirs.root, with_structure=with_structure)
    return FileChange(
        mine.root,
        mine.functions,
        _unmatched(my_functions, their_functions),
        top_level=replaces_an_import or my_top_level != their_top_level,
        lacks_functions=bool(Counter(their_functions) - Counter(my_functions)),
    )


_NamedMeaning = tuple[str, tuple[bytes, ...]]


def _unmatched(own: Sequence[_NamedMeaning], other: Sequence[_NamedMeaning]) -> frozenset[int]:
    """Return the positions in `own` of the functions that `other` lacks.

    A function with a name may move. Those without one are told apart only by their order.
    """
    known = set(other)
    unmatched = {position for position, function in enumerate(own) if function not in known}
    own_positions = defaultdict(list)
    other_anonymous = defaultdict(list)
    for position, (name, _) in enumerate(own):
        if name.endswith(ANONYMOUS):
            own_positions[name].append(position)
    for function in other:
        other_anonymous[function[0]].append(function)
    for name, positions in own_positions.items():
        own_anonymous = [own[position] for position in positions]
        if own_anonymous == other_anonymous[name] or Counter(own_anonymous) != Counter(other_anonymous[name]):
            continue
        matcher = difflib.SequenceMatcher(None, own_anonymous, other_anonymous[name])
        for operation, start, end, _, _ in matcher.get_opcodes():
            if operation != "equal":
                unmatched.update(positions[start:end])
    return frozenset(unmatched)


class Outline:
    """The functions and imports of a file's product code."""

    def __init__(self, source: bytes, syntax: Syntax) -> None:
        self.root = syntax.parse(source)
        self.functions: list[Function] = []
        self.imports: set[str] = set()
        self.test_code: list[Node] = []
        self._syntax = syntax
        self._apart: set[int] = set()  # the ids of nodes that are no part of the meaning of what holds them
        waiting = [(self.root, "")]
        while waiting:
            waiting += self._read_children(*waiting.pop())
        self.functions.sort(key=lambda function: function.node.start_byte)

    def tokens(self) -> tuple[bytes, ...]:
        """Return the tokens of the whole file."""
        return meaning(self.root, self._syntax, with_structure=False)

    def own_meaning(self, node: Node, *, with_structure: bool) -> tuple[bytes, ...]:
        """Return a node's meaning without the functions, imports and test code in it."""
        return meaning(node, self._syntax, leave_out=self._is_apart, with_structure=with_structure)

    def function_meanings(self, *, with_structure: bool) -> list[_NamedMeaning]:
        """Return each function's name, with the meaning of the function and its attributes."""
        found = []
        for function in self.functions:
            tokens: list[bytes] = []
            for node in (*function.attributes, function.node):
                tokens += self.own_meaning(node, with_structure=with_structure)
            found.append((function.name, tuple(tokens)))
        return found

    def _is_apart(self, node: Node) -> bool:
        return node.id in self._apart

    def _read_children(self, parent: Node, scope: str) -> list[tuple[Node, str]]:
        """Note what each child of a node is, and return those to look into, with the scope inside each."""
        syntax = self._syntax
        inner = []
        attributes: list[Node] = []
        for node in parent.named_children:
            if syntax.is_ignored(node, parent):
                continue
            if node.type in syntax.attributes:
                attributes.append(node)
                continue
            imported = syntax.imported(node)
            if syntax.is_test_code(node, attributes):
                self.test_code.append(node)
                self._set_apart(node, attributes)
            elif imported is not None and not attributes and not scope:
                self.imports.update(imported)
                self._set_apart(node, attributes)
            elif node.type in syntax.functions and node.child_by_field_name("body"):
                name = _qualified(scope, syntax.function_name(node, parent))
                self.functions.append(Function(name, node, tuple(attributes)))
                self._set_apart(node, attributes)
                inner.append((node, name))
            elif node.named_child_count:
                inner.append((node, _qualified(scope, syntax.scope_name(node))))
            attributes = []
        return inner

    def _set_apart(self, node: Node, attributes: Sequence[Node]) -> None:
        self._apart.add(node.id)
        self._apart.update(attribute.id for attribute in attributes)


def _qualified(scope: str, name: str | None) -> str:
    if not name:
        return scope
    name = "".join(name.split())  # a name may be a type or an expression, whose layout must not count
    return f"{scope}.{name}".removeprefix(".")[-_MAX_NAME_LENGTH:]
