import pytest

from tests.helpers.exports import collect
from tests.publish.mirror.helpers import serving


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as fake:
        yield fake


@pytest.fixture
def folder(tmp_path):
    return collect(collect(tmp_path / "set", one={}), two={})
