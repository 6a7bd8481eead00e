"""Tell what a change does to the tests of a file, beyond adding to them."""

import re
from collections import Counter
from collections.abc import Sequence

from tree_sitter import Node

from verifier.ecosystems.layered.review.sources import Source
from verifier.ecosystems.layered.syntax import meaning
from verifier.ecosystems.review import EditedTest, TestEdits

# A word that can keep old assertions from running, even if nothing is taken away.
_WEAKENING_WORD = re.compile(
    rb"return|continue|break|catch|recover|only|todo|fail(s|ing)|should_panic|(skip|assume|disabled|ignore)\w*",
    re.IGNORECASE,
)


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
        elif not _only_adds(_tokens(old, old_test), _tokens(new, test)):
            loses_assertion = _assertions(old, old_test) - _assertions(new, test)
            edits.edited.append(EditedTest(selector, "changes an assertion of" if loses_assertion else None))
    renamed = {_body(new, test) for selector, test in new.tests.items() if selector not in old.tests}
    for selector, test in old.tests.items():
        if selector not in new.tests and _body(old, test) not in renamed and not _is_skipped(old, test):
            edits.edited.append(EditedTest(selector, "deletes"))
    return edits


def alters_shared_code(old: Source, new: Source) -> bool:
    """Return whether the change does more than add to what lies outside the tests, such as helpers and tables."""
    return not _only_adds(_tokens_around_tests(old), _tokens_around_tests(new))


def _same(old: Source, old_test: Node, new: Source, new_test: Node) -> bool:
    if old.code_of(old_test) == new.code_of(new_test):
        return True
    has_same_skip = _is_skipped(old, old_test) == _is_skipped(new, new_test)
    return has_same_skip and _tokens(old, old_test) == _tokens(new, new_test)


def _is_skipped(source: Source, test: Node) -> bool:
    return bool(re.search(source.signs.skip, source.code_of(test)))


def _tokens(source: Source, test: Node) -> Sequence[bytes]:
    return _without_punctuation(meaning(test, source.syntax, with_structure=False))


def _tokens_around_tests(source: Source) -> Sequence[bytes]:
    spans = {test.byte_range for test in source.tests.values()}

    def is_test_or_import(node: Node) -> bool:
        return node.byte_range in spans or source.syntax.imported(node) is not None

    tokens = meaning(source.outline.root, source.syntax, leave_out=is_test_or_import, with_structure=False)
    return _without_punctuation(tokens)


def _without_punctuation(tokens: Sequence[bytes]) -> list[bytes]:
    """Return tokens without those that a formatter may add or drop."""
    return [token for token in tokens if token not in (b";", b",", b"(", b")")]


def _body(source: Source, test: Node) -> bytes:
    """Return a test's code from its first brace on, which leaves out its name."""
    return b"".join(source.code_of(test).partition(b"{")[2].split())


def _assertions(source: Source, test: Node) -> Counter[bytes]:
    lines = re.finditer(rb"(?:%b).*" % source.signs.assertion, source.code_of(test))
    return Counter(b"".join(line[0].split()) for line in lines)


def _only_adds(old: Sequence[bytes], new: Sequence[bytes]) -> bool:
    """Return whether all of the old tokens are still there in order, and none of the others can weaken a test."""
    remaining = iter(new)
    if not all(token in remaining for token in old):
        return False
    return not any(_WEAKENING_WORD.fullmatch(token) for token in Counter(new) - Counter(old))
