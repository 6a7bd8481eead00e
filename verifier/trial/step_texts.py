"""The phrases by which a report of progress says which tests are running, and where."""

from collections.abc import Collection

from exhibit_format.model.test_ids import file_of, is_whole_file
from verifier.support.wording import counted, some_of


def tests_text(selectors: Collection[str]) -> str:
    """Return a phrase such as "2 tests of tests/test_a.py and all of tests/test_b.py"."""
    modules = [selector for selector in selectors if is_whole_file(selector)]
    tests = [selector for selector in selectors if not is_whole_file(selector)]
    parts = []
    if tests:
        parts.append(f"{counted(len(tests), 'test')} of {some_of(map(file_of, tests))}")
    if modules:
        parts.append(f"all of {some_of(modules)}")
    return " and ".join(parts)


def sides_text(sides: Collection[str]) -> str:
    """Return "on both sides", or the like for the only side."""
    if len(sides) > 1:
        return "on both sides"
    return f"on the {next(iter(sides))} side"
