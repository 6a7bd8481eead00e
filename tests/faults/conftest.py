import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import make_repo


@pytest.fixture
def shop(tmp_path):
    make_repo(tmp_path / "shop", BUGGY, FIXED)
    return tmp_path / "shop"
