"""What a language tells about its tree-sitter grammar, and the meaning of source without comments and layout."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from tree_sitter import Language, Node, Parser

ANONYMOUS = "<anonymous>"
MAX_SOURCE_BYTES = 4 * 1024 * 1024  # a larger file is not parsed

_CLOSING_BRACKETS = (")", "]", "}", ">")
_END_OF_NODE = b"\0"
_VERSION_NAME = re.compile(rb"_*version_*|(?!.*(min|max))\w+_version", re.IGNORECASE)
_VERSION_NUMBER = re.compile(rb"""["'`]v?\d+\.\d+\.\d+[\w.+-]*["'`]""")
_TOKENS_AFTER_VERSION_NAME = 6  # as in `VERSION: &'static str =`


class Insertion(NamedTuple):
    """Text to put into a source file, before the byte at `offset`."""

    offset: int
    text: str


@dataclass(frozen=True)
class Marker:
    """What the marks of one file have in common. They are numbered from 0, and there are `count` of them.

    The first time that a mark runs in a process, it writes one line with its number to the file `channel`.
    """

    name: str  # an identifier that no other file uses
    count: int
    channel: str

    def fill(self, template: str, number: int = 0) -> str:
        """Return code with a value in place of each of the words below.

        `LINE_START` and `LINE_END` are what a mark writes around its number, spelled for a string in double quotes.
        """
        values = {
            "NAME": self.name,
            "COUNT": str(self.count),
            "NUMBER": str(number),
            "CHANNEL": self.channel,
            "LINE_START": r"{\"event\":\"mark\",\"id\":\"" + self.name + ".",
            "LINE_END": r"\"}\n",
        }
        return re.sub("|".join(values), lambda word: values[word[0]], template)


class Syntax(ABC):
    """One grammar, and what its nodes mean. The sets hold types of node."""

    endings: tuple[str, ...]
    comments: frozenset[str] = frozenset({"comment"})
    strings: frozenset[str] = frozenset()  # each is one token, whatever nodes it holds
    transparent: frozenset[str] = frozenset()  # only what they hold counts, as with parentheses around an expression
    with_semicolons: frozenset[str] = frozenset()  # elsewhere the tree says all that a semicolon does
    functions: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()  # they stand before the node that they belong to
    # By a file's name, what counts of a file that the language's tools read in every run. It may raise ValueError.
    manifests: Mapping[str, Callable[[bytes], object]] = MappingProxyType({})

    @abstractmethod
    def grammar(self) -> object:
        """Return what the grammar's package gives as its language."""

    def parse(self, source: bytes) -> Node:
        """Return the root of a file's tree. Source with syntax errors gives a tree too, whose `has_error` is true."""
        return Parser(self._language).parse(source).root_node

    @cached_property
    def _language(self) -> Language:
        return Language(self.grammar())

    def is_ignored(self, node: Node, parent: Node) -> bool:
        """Return whether a node has no effect on what the program does."""
        return node.type in self.comments

    def token(self, node: Node, parent: Node) -> bytes:
        """Return the text of a string or a leaf, in one spelling if it has several."""
        return (node.text or b"").replace(b"\r\n", b"\n")

    def hidden_text(self, node: Node) -> bytes:
        """Return the text that counts in a node and is in none of its children."""
        return b""

    def is_test_code(self, node: Node, attributes: Sequence[Node]) -> bool:
        """Return whether a node of a product file is compiled only for tests."""
        return False

    def imported(self, node: Node) -> list[str] | None:
        """Return each thing that an import names, or None if the node does more than to bring names into scope."""
        return None

    def scope_name(self, node: Node) -> str | None:
        """Return the name that a class or the like adds to the names of its functions, or None for other nodes."""
        return None

    def function_name(self, function: Node, parent: Node) -> str:
        """Return a function's own name, or `ANONYMOUS`."""
        return field_text(function, "name") or ANONYMOUS

    @abstractmethod
    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        """Return what makes a function run a mark when it starts. Return nothing if a mark could break the build."""

    def load_mark(self, root: Node, marker: Marker, number: int) -> list[Insertion]:
        """Return what makes a file run a mark when it is loaded, if the language has a way."""
        return []

    def mark_support(self, root: Node, marker: Marker) -> list[Insertion]:
        """Return the definitions that the marks of a file need. They must leave each line its number."""
        return []


def syntax_for(path: str, syntaxes: Sequence[Syntax]) -> Syntax | None:
    """Return the first syntax that has the path's ending."""
    return next((syntax for syntax in syntaxes if path.endswith(syntax.endings)), None)


def text_of(node: Node | None) -> str:
    """Return a node's source, or "" for None."""
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: Node, field: str) -> str:
    """Return the source of one of a node's fields, or "" if it has none."""
    return text_of(node.child_by_field_name(field))


def descendants(node: Node) -> Iterator[Node]:
    """Yield a node and all the named nodes below it, in the order of the source."""
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        waiting.extend(reversed(current.named_children))


def sound_block(function: Node) -> Node | None:
    """Return a function's body if it is in braces, and the parser understood all that comes before it."""
    body = function.child_by_field_name("body")
    if body is None or not body.children:
        return None
    opening = body.children[0]
    if opening.type != "{" or opening.is_missing:
        return None
    if any(child.has_error for child in function.children if child.start_byte < body.start_byte):
        return None
    return body


def meaning(
    node: Node, syntax: Syntax, *, leave_out: Callable[[Node], bool] | None = None, with_structure: bool = True
) -> tuple[bytes, ...]:
    """Return tokens that are equal for two nodes that differ only in comments, layout, spelling and a version number.

    Nodes below `node` for which `leave_out` holds are passed over. Without `with_structure` the tokens are only those
    of the source, which suits a file with syntax errors: there a comment can change the shape of the tree.
    """
    tokens: list[bytes] = []
    recent: deque[bytes] = deque(maxlen=_TOKENS_AFTER_VERSION_NAME + 1)
    waiting: list[tuple[Node, Node] | None] = [(node, node)]  # each with its parent; None ends a node
    while waiting:
        item = waiting.pop()
        if item is None:
            tokens.append(_END_OF_NODE)
            continue
        current, parent = item
        if current.type in syntax.strings or not current.child_count:
            token = syntax.token(current, parent)
            if token and not _is_version_number(token, recent):
                tokens.append(token)
                recent.append(token)
            continue
        if with_structure and current is not node and current.type not in syntax.transparent:
            tokens.append(_END_OF_NODE + current.type.encode())
            waiting.append(None)
        tokens += syntax.hidden_text(current).split()
        for child in reversed(_children_that_count(current, syntax, with_structure=with_structure)):
            if not (leave_out and leave_out(child)):
                waiting.append((child, current))
    return tuple(tokens)


def _children_that_count(node: Node, syntax: Syntax, *, with_structure: bool) -> list[Node]:
    """Return a node's children without comments, and without punctuation that only repeats what the tree says."""
    children = [child for child in node.children if not syntax.is_ignored(child, node)]
    if with_structure and node.type in syntax.transparent:
        children = [child for child in children if child.type not in ("(", ")")]
    if with_structure and node.type not in syntax.with_semicolons:
        children = [child for child in children if child.type != ";"]
    children = [child for child in children if child.type.strip()]  # some grammars have a token for a line's end
    types = [child.type for child in children]
    if len(types) > 2 and types[-1] in _CLOSING_BRACKETS and types[-2] == "," and types[-3] not in (",", "["):
        del children[-2]
    elif types[-1:] == [","]:
        del children[-1]
    return children


def _is_version_number(token: bytes, before: Sequence[bytes]) -> bool:
    """Return whether a token is a version number that is given to a name such as `VERSION`."""
    if not before or not _VERSION_NUMBER.fullmatch(token):
        return False
    if _VERSION_NAME.fullmatch(before[-1]):  # as in C's #define
        return True
    return before[-1] in (b"=", b":") and any(_VERSION_NAME.fullmatch(name) for name in before)
