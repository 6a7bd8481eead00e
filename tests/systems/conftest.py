"""Users of other systems, and exhibits for them. All tests of one system share its cache, and so its Docker images."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.cli import BUGGY, FIXED, ROOT, User
from tests.helpers.repos import make_repo
from verifier.support.cache import Cache


class MacUser(User):
    """A user whose Python lacks what one on macOS lacks."""

    def environment(self, **variables):
        search_path = os.pathsep.join([str(Path(__file__).with_name("like_macos")), str(ROOT)])
        return super().environment(PYTHONPATH=search_path, **variables)


@pytest.fixture
def mac(tmp_path):
    return MacUser(tmp_path / "mac")


@pytest.fixture(scope="session")
def two_exhibits(packed_once, shared_folder, cache):
    """The shop's exhibit and a second one by the same author, both packed on Linux."""

    def make(folder):
        make_repo(folder / "second", BUGGY, FIXED)
        key = packed_once / "author" / "key"
        done = User(folder / "author", cache).pack(folder / "second", "--key", key, "--claim", "Stock of 在庫 is 0")
        assert done.code == 0, done
        shutil.rmtree(folder / "author")

    second = Cache(shared_folder / "fixtures").entry("packed", "second-shop", make)
    files = [packed_once / "repo.exf", second / "second.exf"]
    return SimpleNamespace(files=files, signer=packed_once / "author" / "key.pub")
