"""Find the items of a Rust file, and tell which of them exist only in a build of its tests (spec §26.3).

This is part of a frozen rule.
"""

from collections.abc import Sequence

from msgspec import Struct

from exhibit_format import limits
from exhibit_format.rules.rust.tokens import Token, Unreadable, start_of_code, tokens_between, tokens_in

MAX_SOURCE_BYTES = 4 * limits.MIB
MAX_DEPTH = 16  # of inline modules, and of `all(...)` in a condition

_ENDED_BY_SEMICOLON = (b"use", b"static", b"type", b"const")
_FUNCTION_WORDS = (b"fn", b"unsafe", b"async", b"extern")  # after `const`, these begin a function


class Item(Struct, frozen=True):
    """One item, from its first attribute to its end. `lead` is where the spaces and comments before it begin.

    `module` is the name of a module. An inline one has a `body`, and another may have the `path` of its file.
    """

    lead: int
    start: int
    end: int
    is_test: bool
    module: bytes | None = None
    body: "Scope | None" = None
    path: bytes | None = None


class Scope(Struct, frozen=True):
    """A file, or what is between the braces of an inline module.

    Its inner attributes lie between `start` and `head_end`. `is_test` says that one of them requires `test`.
    """

    start: int
    head_end: int
    end: int
    is_test: bool
    items: tuple[Item, ...]

    @property
    def items_end(self) -> int:
        """The offset after which there are only spaces and comments."""
        return self.items[-1].end if self.items else self.head_end


def parse_file(source: bytes) -> Scope | None:
    """Return a file's items, or None if it is too large or is not a sequence of items."""
    if len(source) > MAX_SOURCE_BYTES:
        return None
    try:
        return _scope(source, start_of_code(source), len(source), depth=0)
    except Unreadable:
        return None


def spans_of_tests(scope: Scope) -> list[tuple[int, int]]:
    """Return the start and the end of each outermost test item."""
    spans = []
    for item in scope.items:
        if item.is_test:
            spans.append((item.start, item.end))
        elif item.body:
            spans += spans_of_tests(item.body)
    return spans


def _scope(source: bytes, start: int, end: int, depth: int) -> Scope:
    tokens = list(tokens_between(source, start, end))
    index = 0
    is_test = False
    while index < len(tokens):
        if tokens[index].kind == "inner-doc":
            index += 1
        elif _texts(tokens, index, 3) == [b"#", b"!", b"["]:
            is_test = is_test or _is_test_condition(source, tokens_in(source, tokens[index + 2]))
            index += 3
        else:
            break
    head_end = tokens[index - 1].end if index else start

    items: list[Item] = []
    while index < len(tokens):
        lead = items[-1].end if items else head_end
        item, index = _item(source, tokens, index, lead, depth)
        items.append(item)
    return Scope(start, head_end, end, is_test, tuple(items))


def _item(source: bytes, tokens: Sequence[Token], first: int, lead: int, depth: int) -> tuple[Item, int]:
    """Return the item that begins with the token at `first`, and the index of the token after it."""
    index = first
    attributes = []
    while _texts(tokens, index, 2) == [b"#", b"["]:
        attributes.append(tokens_in(source, tokens[index + 1]))
        index += 2
    if _texts(tokens, index, 2) == [b"pub", b"("]:
        index += 2
    elif _texts(tokens, index, 1) == [b"pub"]:
        index += 1
    last = _index_of_last_token(tokens, index)
    start, end = tokens[first].start, tokens[last].end
    is_test = any(_is_test_condition(source, each) or _marks_a_test(each) for each in attributes)

    is_module = tokens[index].text == b"mod" and last == index + 2
    if not is_module:
        return Item(lead, start, end, is_test), last + 1
    name = tokens[index + 1].text.removeprefix(b"r#")
    if tokens[last].text == b";":
        return Item(lead, start, end, is_test, name, path=_path_in(attributes)), last + 1
    if depth == MAX_DEPTH:
        raise Unreadable
    body = _scope(source, tokens[last].start + 1, end - 1, depth + 1)
    return Item(lead, start, end, is_test or body.is_test, name, body), last + 1


def _index_of_last_token(tokens: Sequence[Token], first: int) -> int:
    """Return where an item ends, given its first token after the attributes and the visibility."""
    keyword, following, *_ = [*_texts(tokens, first, 2), b"", b""]
    is_const_function = keyword == b"const" and following in _FUNCTION_WORDS
    may_end_with_braces = keyword not in _ENDED_BY_SEMICOLON or is_const_function
    for index in range(first, len(tokens)):
        if tokens[index].text == b";":
            return index
        if tokens[index].text == b"{" and may_end_with_braces:
            is_generic_argument = _texts(tokens, index + 1, 1) in ([b">"], [b","])
            if not is_generic_argument:
                return index
    raise Unreadable


def _is_test_condition(source: bytes, attribute: Sequence[Token]) -> bool:
    """Return whether an attribute is a `cfg` that can hold only in a build of the tests."""
    return _texts(attribute, 0, 3) == [b"cfg", b"("] and _requires_test(source, attribute[1], depth=0)


def _requires_test(source: bytes, conditions: Token, depth: int) -> bool:
    """Return whether one of the conditions in a group is `test`, or is an `all(...)` that requires it."""
    members: list[list[Token]] = [[]]
    for token in tokens_in(source, conditions):
        if token.text == b",":
            members.append([])
        else:
            members[-1].append(token)
    for member in members:
        texts = _texts(member, 0, 3)
        if texts == [b"test"]:
            return True
        if texts == [b"all", b"("] and depth < MAX_DEPTH and _requires_test(source, member[1], depth + 1):
            return True
    return False


def _marks_a_test(attribute: Sequence[Token]) -> bool:
    """Return whether an attribute is `test`, `bench`, or a path that ends in `::test`, with any arguments."""
    texts = [token.text for token in attribute]
    if texts[-1:] == [b"("]:
        texts.pop()
    return texts in ([b"test"], [b"bench"]) or (texts[-3:] == [b":", b":", b"test"] and b"=" not in texts)


def _path_in(attributes: Sequence[Sequence[Token]]) -> bytes | None:
    """Return what is between the quotes of the first attribute `path = "..."`."""
    for attribute in attributes:
        texts = _texts(attribute, 0, 4)
        is_path = len(texts) == 3 and texts[:2] == [b"path", b"="]
        if is_path and texts[2].startswith(b'"') and texts[2].endswith(b'"'):
            return texts[2][1:-1]
    return None


def _texts(tokens: Sequence[Token], first: int, count: int) -> list[bytes]:
    return [token.text for token in tokens[first : first + count]]
