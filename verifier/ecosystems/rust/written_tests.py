"""Read the test code of a Rust file: its tests, and the helpers and macro calls beside them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from exhibit_format.model.test_ids import TestId
from exhibit_format.rules.rust.items import parse_file, spans_of_tests
from exhibit_format.rules.rust.runs import is_named_as_test
from verifier.ecosystems.layered.syntax import field_text, text_of
from verifier.ecosystems.rust.syntax import SYNTAXES

_TEST_ATTRIBUTE = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case|test_matrix|quickcheck|proptest)\b")
_WITHOUT_CODE = ("line_comment", "block_comment", "inner_attribute_item", "empty_statement", "use_declaration")


class WrittenItem(NamedTuple):
    """An item of test code. A test's `selector` is its own, and any other item's is that of the module around it.

    `attributes` are its own and those of the modules around it.
    """

    selector: str
    is_test: bool
    node: Node
    attributes: tuple[Node, ...]

    @property
    def is_macro_call(self) -> bool:
        return self.node.type in ("macro_invocation", "expression_statement")


def written_tests(path: str, source: bytes) -> Mapping[str, Node]:
    """Return the function of each test that is written out in a file, by its selector."""
    return {item.selector: item.node for item in written_items(path, source) if item.is_test}


def written_items(path: str, source: bytes) -> list[WrittenItem]:
    """Return the items of a file that are tests or lie in test code, other than imports and modules."""
    scope = parse_file(source)
    if scope is None:
        return []
    is_all_test_code = scope.is_test or is_named_as_test(path)
    spans = [(0, len(source))] if is_all_test_code else spans_of_tests(scope)
    items = []
    for item in _items(SYNTAXES[0].parse(source), path, (), ()):
        makes_tests = item.is_macro_call and _TEST_ATTRIBUTE.search(text_of(item.node))
        if item.is_test or makes_tests or any(start <= item.node.start_byte < end for start, end in spans):
            items.append(item)
    return items


def _items(parent: Node, path: str, names: tuple[str, ...], inherited: tuple[Node, ...]) -> Iterator[WrittenItem]:
    inherited += tuple(node for node in parent.named_children if node.type == "inner_attribute_item")
    own: list[Node] = []
    for node in parent.named_children:
        if node.type == "attribute_item":
            own.append(node)
            continue
        if node.type in ("line_comment", "block_comment"):
            continue
        attributes = (*inherited, *own)
        is_test = node.type == "function_item" and any(_TEST_ATTRIBUTE.match(text_of(each)) for each in own)
        own = []
        name = field_text(node, "name").removeprefix("r#")
        body = node.child_by_field_name("body")
        if node.type == "mod_item":
            yield from _items(body, path, (*names, name), attributes) if body else ()
        elif is_test:
            yield WrittenItem(str(TestId.of(path, *names, name)), True, node, attributes)
        elif node.type not in _WITHOUT_CODE:
            yield WrittenItem(str(TestId.of(path, *names)), False, node, attributes)
