import pytest

from tests.export.helpers import collect
from tests.mirror.helpers import serving


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as fake:
        yield fake


@pytest.fixture
def folder(tmp_path):
    return collect(collect(tmp_path / "set", one={}), two={})
