import pytest

from tests.helpers.exhibits import key, small_exhibit


@pytest.fixture
def author():
    return key("author")


@pytest.fixture
def exhibit(tmp_path, author):
    path = tmp_path / "small.exf"
    small_exhibit(path, author)
    return path
