import pytest

from tests.support.cli import BUGGY, FIXED
from tests.support.repos import make_repo


@pytest.fixture
def shop(tmp_path):
    make_repo(tmp_path / "shop", BUGGY, FIXED)
    return tmp_path / "shop"
