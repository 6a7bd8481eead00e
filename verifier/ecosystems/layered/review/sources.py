"""One version of a source file, as the reviewer reads it."""

import re
from collections.abc import Mapping
from functools import cached_property

from tree_sitter import Node

from verifier.ecosystems.layered.changes import Outline
from verifier.ecosystems.layered.review.signs import Signs
from verifier.ecosystems.layered.syntax import Syntax, descendants

_NOT_A_LINE_END = re.compile(rb"[^\n]")


class Source:
    """A parsed file. That of a side which lacks the file is empty."""

    def __init__(self, path: str, content: bytes, syntax: Syntax, signs: Signs) -> None:
        self.path = path
        self.content = content
        self.syntax = syntax
        self.signs = signs

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.content, self.syntax)

    @cached_property
    def tests(self) -> Mapping[str, Node]:
        """The tests that are written in the file, by selector."""
        return self.signs.written_tests(self.path, self.content) if self.content else {}

    @cached_property
    def code(self) -> bytes:
        """The content with spaces in place of comments."""
        comments = [node for node in descendants(self.outline.root) if node.type in self.syntax.comments]
        return blanked(self.content, comments)

    @cached_property
    def product_code(self) -> bytes:
        """The content with spaces in place of comments, and of the bodies of inline tests."""
        bodies = [node.child_by_field_name("body") for node in self.outline.test_code]
        return blanked(self.code, [body for body in bodies if body])

    def code_of(self, test: Node) -> bytes:
        """Return the code of a test, with the attributes before it."""
        first = test
        while first.prev_sibling and first.prev_sibling.type in (*self.syntax.attributes, *self.syntax.comments):
            first = first.prev_sibling
        return self.code[first.start_byte : test.end_byte]

    def line_at(self, offset: int) -> int:
        return self.content.count(b"\n", 0, offset) + 1


def blanked(content: bytes, nodes: list[Node]) -> bytes:
    """Return the content with spaces in place of these nodes, so that all else keeps its offset and its line."""
    result = bytearray(content)
    for node in nodes:
        result[node.start_byte : node.end_byte] = _NOT_A_LINE_END.sub(b" ", content[node.start_byte : node.end_byte])
    return bytes(result)
