"""Check the format's reading of a file against that of tree-sitter's Rust grammar, which was written independently."""

from collections.abc import Iterator
from functools import lru_cache

from tree_sitter import Node

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import changed_paths
from exhibit_format.rules.rust.items import Scope, parse_file
from exhibit_format.rules.rust.module_files import is_source
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.rust.syntax import SYNTAXES

_NO_ITEMS = ("line_comment", "block_comment", "inner_attribute_item", "shebang", "empty_statement")

Span = tuple[int, int]


def check_splices(sides: Sides) -> None:
    """Raise CannotRun if the two parsers find different items in a product file that differs between the states."""
    states = list(sides.states.values())
    if not states:
        return
    differing = changed_paths(states[0].files, states[-1].files) if len(states) > 1 else _spliced_paths(sides)
    for state in states:
        for path in sorted(differing):
            if is_source(state, path) and not sides.is_test_file(path) and parsers_disagree(state.read(path)):
                message = f"two parsers disagree on where the items of {path} end, so its tests cannot be told from it"
                raise CannotRun("unclear-source", message, "move the test into a file under tests/")


@lru_cache(maxsize=64)
def parsers_disagree(source: bytes) -> bool:
    """Return whether the parsers find different items. Tree-sitter has no say on source that it cannot parse."""
    root = SYNTAXES[0].parse(source)
    if root.has_error:
        return False
    scope = parse_file(source)
    return scope is None or list(_spans_by_format(source, scope)) != list(_spans_by_grammar(source, root))


def _spliced_paths(sides: Sides) -> frozenset[str]:
    """Return the paths in which the only side differs from its state."""
    (side,) = sides.states
    return changed_paths(sides.states[side].files, sides.trees[side].files)


def _spans_by_format(source: bytes, scope: Scope) -> Iterator[Span]:
    for item in scope.items:
        if source[item.start : item.end] != b";":
            yield item.start, item.end
        if item.body:
            yield from _spans_by_format(source, item.body)


def _spans_by_grammar(source: bytes, parent: Node) -> Iterator[Span]:
    start = None
    for node in parent.named_children:
        if node.type in _NO_ITEMS:
            continue
        if start is None:
            start = node.start_byte
        if node.type == "attribute_item":
            continue
        yield start, _end_of(source, node)
        start = None
        body = node.child_by_field_name("body") if node.type == "mod_item" else None
        if body:
            yield from _spans_by_grammar(source, body)


def _end_of(source: bytes, node: Node) -> int:
    """Return where an item ends. The grammar does not always count a macro's semicolon as the format does."""
    if node.type == "expression_statement" and source.endswith(b"}", 0, node.children[0].end_byte):
        return node.children[0].end_byte
    following = node.next_sibling
    needs_semicolon = node.type == "macro_invocation" and not source.endswith(b"}", 0, node.end_byte)
    return following.end_byte if following and needs_semicolon else node.end_byte
