import os

import pytest

from verifier.source.intake import take_states
from verifier.support.cache import Cache
from verifier.support.progress import SILENT


@pytest.fixture(autouse=True)
def user_config(tmp_path, monkeypatch):
    """The user's git configuration, empty at first. Each test starts in its own folder."""
    config = tmp_path / "user-gitconfig"
    config.touch()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.fspath(tmp_path / "user-config"))
    monkeypatch.chdir(tmp_path)
    return config


@pytest.fixture
def repo(tmp_path):
    return tmp_path / "repo"


@pytest.fixture
def take(tmp_path):
    def take(repo=None, buggy=None, fixed=None, progress=SILENT, **options):
        names = (None if name is None else str(name) for name in (repo, buggy, fixed))
        return take_states(*names, **options, cache=Cache(tmp_path / "cache"), progress=progress)

    return take
