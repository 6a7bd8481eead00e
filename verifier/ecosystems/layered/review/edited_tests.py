"""Tell what a change does to the tests of a file, beyond adding to them."""

import re
from collections import Counter
from collections.abc import Sequence

from tree_sitter import Node

from verifier.ecosystems.layered.review.sources import Source, blanked
from verifier.ecosystems.layered.syntax import descendants, meaning
from verifier.ecosystems.review import EditedTest, TestEdits

# A word that can keep old assertions from running, even if nothing is taken away.
_WEAKENING_WORD = re.compile(
    rb"return|continue|break|catch|recover|only|todo|fail(s|ing)|should_panic|cfg(_attr)?|x(it|test|describe)"
    rb"|(skip|assume|disabled|enabled|ignore)\w*|//(go:| \+)build.*",
    re.IGNORECASE,
)
_END_OF_PIECE = re.compile(rb"[;{}\n]")


def edits_between(old: Source, new: Source) -> TestEdits:
    """Return the tests of one file that are deleted, edited or new."""
    edits = TestEdits()
    for selector, test in new.tests.items():
        old_test = old.tests.get(selector)
        if old_test and _same(old, old_test, new, test):
            continue
        edits.written.add(selector)
        is_newly_skipped = _is_skipped(new, test) and not (old_test and _is_skipped(old, old_test))
        if is_newly_skipped:
            edits.marked.add(selector)
        if old_test is None or _is_skipped(old, old_test):
            continue
        if is_newly_skipped:
            edits.edited.append(EditedTest(selector, "skips"))
        elif _assertions(old, old_test) - _assertions(new, test):
            edits.edited.append(EditedTest(selector, "changes an assertion of"))
        elif not _only_adds_to_test(old, old_test, new, test):
            edits.edited.append(EditedTest(selector))
    renamed = {_body(new, test) for selector, test in new.tests.items() if selector not in old.tests}
    for selector, test in old.tests.items():
        if selector not in new.tests and _body(old, test) not in renamed and not _is_skipped(old, test):
            edits.edited.append(EditedTest(selector, "deletes"))
    return edits


def alters_shared_code(old: Source, new: Source) -> bool:
    """Return whether the change does more than add to what lies outside the tests, such as helpers and tables."""
    return _alters_around_tests(old, [old.outline.root], new, [new.outline.root])


def alters_inline_shared_code(old: Source, new: Source) -> bool:
    """Return the same for the test code inside a product file."""
    if not old.outline.test_code:
        return False
    return _alters_around_tests(old, _inline_test_code(old), new, _inline_test_code(new))


def _inline_test_code(source: Source) -> list[Node]:
    return sorted(source.outline.test_code, key=lambda node: node.start_byte)


def _alters_around_tests(old: Source, old_parts: Sequence[Node], new: Source, new_parts: Sequence[Node]) -> bool:
    keeps_tokens = _only_adds(_tokens_around_tests(old, old_parts), _tokens_around_tests(new, new_parts))
    return not (keeps_tokens and _keeps_pieces(_code_around_tests(old, old_parts), _code_around_tests(new, new_parts)))


def _only_adds_to_test(old: Source, old_test: Node, new: Source, new_test: Node) -> bool:
    keeps_tokens = _only_adds(_tokens(old, old_test), _tokens(new, new_test))
    return keeps_tokens and _keeps_pieces(old.code_of(old_test), new.code_of(new_test))


def _same(old: Source, old_test: Node, new: Source, new_test: Node) -> bool:
    if old.code_of(old_test) == new.code_of(new_test):
        return True
    has_same_skip = _is_skipped(old, old_test) == _is_skipped(new, new_test)
    return has_same_skip and _tokens(old, old_test) == _tokens(new, new_test)


def _is_skipped(source: Source, test: Node) -> bool:
    return bool(re.search(source.signs.skip, source.code_of(test)))


def _tokens(source: Source, test: Node) -> Sequence[bytes]:
    return _without_punctuation(meaning(test, source.syntax, with_structure=False))


def _tokens_around_tests(source: Source, parts: Sequence[Node]) -> Sequence[bytes]:
    left_out = {node.byte_range for node in _tests_and_imports(source)}
    tokens: list[bytes] = []
    for part in parts:
        if part.parent is None or part.byte_range not in left_out:
            tokens += meaning(
                part, source.syntax, leave_out=lambda node: node.byte_range in left_out, with_structure=False
            )
    return _without_punctuation(tokens)


def _code_around_tests(source: Source, parts: Sequence[Node]) -> bytes:
    code = blanked(source.code, _tests_and_imports(source))
    return b"\n".join(code[part.start_byte : part.end_byte] for part in parts)


def _tests_and_imports(source: Source) -> list[Node]:
    imports = [node for node in descendants(source.outline.root) if source.syntax.imported(node) is not None]
    return [*source.tests.values(), *imports]


def _without_punctuation(tokens: Sequence[bytes]) -> list[bytes]:
    """Return tokens without those that a formatter may add or drop."""
    return [token for token in tokens if token not in (b";", b",", b"(", b")")]


def _body(source: Source, test: Node) -> bytes:
    """Return a test's code from its first brace on, which leaves out its name."""
    return b"".join(source.code_of(test).partition(b"{")[2].split())


def _assertions(source: Source, test: Node) -> Counter[bytes]:
    """Return the tokens of each assertion in a test. An assertion is the largest node that starts with its sign."""
    signs = re.compile(source.signs.assertion).finditer(source.code, test.start_byte, test.end_byte)
    starts = {sign.start() for sign in signs}
    found: Counter[bytes] = Counter()
    for node in descendants(test):
        if node.start_byte in starts and node.type != "statement_list":
            starts.remove(node.start_byte)
            found[b" ".join(_tokens(source, node))] += 1
    return found


def _keeps_pieces(old: bytes, new: bytes) -> bool:
    """Return whether each old line or statement is still there as it was. To add a `-` or a `!` to one changes it."""
    remaining = iter(_pieces(new))
    return all(piece in remaining for piece in _pieces(old))


def _pieces(code: bytes) -> list[bytes]:
    pieces = (b"".join(piece.split()).strip(b",") for piece in _END_OF_PIECE.split(code))
    return list(filter(None, pieces))


def _only_adds(old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    """Return whether all of the old tokens are still there in order, and none of the others can weaken a test."""
    remaining = iter(new)
    if not all(token in remaining for token in old):
        return False
    return not any(_WEAKENING_WORD.fullmatch(token) for token in Counter(new) - Counter(old))
