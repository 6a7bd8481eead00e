"""Describe a change for review, and read the few files that a review needs within fixed limits."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Environment
from verifier.ecosystems.registry import capabilities_for
from verifier.ecosystems.review import Change, Review

_MAX_FILE_BYTES = 1_000_000
_MAX_TOTAL_BYTES = 3_000_000
_MAX_FILES = 400

# Returns the contents of blobs, given the size of each by its id.
FetchBlobs = Callable[[Mapping[str, int]], Mapping[str, bytes]]


def review_of_flip(
    sides: Sides, tests: Sequence[str], environment: Environment, fetch: FetchBlobs | None = None
) -> Review | None:
    """Return the review of a fix and of what it does to the tests."""
    before, after = sides.states[BUGGY], sides.trees[FIXED]
    differing = changed_paths(before.files, sides.states[FIXED].files)
    changed_tests = set(filter(sides.is_test_file, differing))
    return review_of(
        before,
        after,
        sides.changed,
        tests,
        environment,
        changed_tests=changed_tests,
        changed_inline_tests=differing - changed_tests - sides.changed,
        fetch=fetch,
    )


def review_of(
    before: Tree,
    after: Tree,
    changed: Collection[str],
    tests: Sequence[str],
    environment: Environment,
    *,
    changed_tests: Iterable[str] = (),
    changed_inline_tests: Iterable[str] = (),
    fetch: FetchBlobs | None = None,
) -> Review | None:
    """Return the review of a change, or None if its ecosystem has no reviewer.

    `fetch` is needed if the trees keep no contents.
    """
    reviewer = capabilities_for(environment).reviewer()
    if reviewer is None:
        return None
    product_paths = sorted(changed)
    test_paths = sorted(changed_tests)
    inline_paths = sorted(filter(reviewer.is_source, changed_inline_tests))
    wanted = [(after, path) for path in dict.fromkeys(map(file_of, tests)) if reviewer.is_source(path)]
    for path in filter(reviewer.is_source, [*product_paths, *test_paths, *inline_paths]):
        wanted += [(after, path), (before, path)]
    chosen = _within_limits(wanted)
    if fetch:
        contents = fetch({tree.files[path].oid: tree.size(path) for tree, path in chosen})
    else:
        contents = {tree.files[path].oid: tree.read(path) for tree, path in chosen}
    readable = {(path, tree.files[path].oid) for tree, path in chosen}  # so that copies of a blob count too

    def read(tree: Tree, path: str) -> bytes | None:
        if not tree.is_file(path) or (path, tree.files[path].oid) not in readable:
            return None
        return contents[tree.files[path].oid]

    change = Change(
        before=before,
        after=after,
        changed=product_paths,
        changed_tests=test_paths,
        changed_inline_tests=inline_paths,
        tests=tests,
        read=read,
    )
    return reviewer.review(change)


def _within_limits(wanted: Iterable[tuple[Tree, str]]) -> list[tuple[Tree, str]]:
    """Return those of the files that exist and fit the limits. Earlier ones come first."""
    chosen: list[tuple[Tree, str]] = []
    bytes_left = _MAX_TOTAL_BYTES
    for tree, path in wanted:
        if len(chosen) == _MAX_FILES:
            break
        if tree.is_file(path) and tree.size(path) <= min(_MAX_FILE_BYTES, bytes_left):
            chosen.append((tree, path))
            bytes_left -= tree.size(path)
    return chosen
