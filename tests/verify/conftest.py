import pytest

from tests.helpers.exhibits import key, small_exhibit


@pytest.fixture
def exhibit(tmp_path):
    """Signed by `key("author")`. It cannot be replayed."""
    path = tmp_path / "small.exf"
    small_exhibit(path, key("author"))
    return path
