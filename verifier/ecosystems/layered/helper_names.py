"""Tell from its path whether a product file looks like a helper for tests, in any language."""

import re

from exhibit_format.git import paths

_HELPER = re.compile(r"((.*[-_.])?test|.*Test)(s|ing)?[-_]?(?i:util|helper|support|common|lib|kit)\w*")
# Products ship folders of these names too, for the tests of their users.
_FOLDERS_FOR_TESTS = frozenset({"test", "tests", "testing", "e2e", "mocks", "fakes"})


def helper_name(path: str) -> str | None:
    """Return the name, such as `testutil`, by which a file or a folder above it says that it helps tests."""
    names = (name.partition(".")[0] for name in path.split("/"))
    return next(filter(_HELPER.fullmatch, names), None)


def may_be_helper(path: str) -> bool:
    """Return whether a file has a helper's name, or lies in a folder that often holds helpers."""
    return helper_name(path) is not None or paths.name(paths.parent(path)) in _FOLDERS_FOR_TESTS
