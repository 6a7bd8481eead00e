"""Give a Rust product file the test items of another version of it (spec §26.4).

Only test items move, and the compiler drops those from every build but that of the tests. So the product that is
compiled from the result is the product of the original file. This is a frozen rule.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from exhibit_format.rules.rust.items import Item, Scope, parse_file

# How both versions know a product item: by a module's name or any other item's text, and its number among equals.
_Key = tuple[bool, bytes, int]

_NO_ITEMS = Scope(start=0, head_end=0, end=0, is_test=False, items=())


def splice(own: bytes, given: bytes) -> bytes:
    """Return the file `own` with its test items replaced by those of `given`, or as it is if either is unreadable."""
    own_scope = parse_file(own)
    given_scope = parse_file(given)
    if own_scope is None or given_scope is None:
        return own
    return own[: own_scope.start] + _spliced(own, own_scope, given, given_scope, is_file=True)


def _spliced(own: bytes, own_scope: Scope, given: bytes, given_scope: Scope, *, is_file: bool = False) -> bytes:
    """Return the text of one scope. A test item goes before the next product item that both versions have.

    The place matters because a macro can be used only after its definition.
    """
    own_items = dict(_product_items(own, own_scope))
    given_items = dict(_product_items(given, given_scope))
    shared_keys = {item.start: key for key, item in given_items.items() if key in own_items}
    tests_before: dict[_Key, list[bytes]] = defaultdict(list)
    unplaced_tests = []
    for item in given_scope.items:
        if item.is_test:
            unplaced_tests.append(given[item.lead : item.end])
        elif item.start in shared_keys:
            tests_before[shared_keys[item.start]] = unplaced_tests
            unplaced_tests = []

    parts = [own[own_scope.start : own_scope.head_end]]
    if is_file and unplaced_tests and _may_end_in_a_comment(own, own_scope):
        parts.append(b"\n")
    for key, item in own_items.items():
        parts += tests_before[key]
        if item.body is None:
            parts.append(own[item.lead : item.end])
            continue
        given_body = given_items[key].body if key in given_items else None
        inside = _spliced(own, item.body, given, given_body or _NO_ITEMS)
        parts += [own[item.lead : item.body.start], inside, b"}"]
    parts += unplaced_tests
    parts.append(own[own_scope.items_end : own_scope.end])
    return b"".join(parts)


def _may_end_in_a_comment(source: bytes, scope: Scope) -> bool:
    """Return whether the file is all head and its last line is unfinished, so that added text could be lost in it."""
    return scope.head_end == len(source) and source[-1:] not in (b"", b"\n")


def _product_items(source: bytes, scope: Scope) -> Iterator[tuple[_Key, Item]]:
    """Yield each item that is no test item, with its key."""
    seen: Counter[tuple[bool, bytes]] = Counter()
    for item in scope.items:
        if item.is_test:
            continue
        label = (item.module is not None, item.module or source[item.start : item.end])
        seen[label] += 1
        yield (*label, seen[label]), item
