"""Real parts that are costly to make, shared by the whole run and by its xdist workers."""

import os
import shutil
import sys
from types import SimpleNamespace

import pytest

from tests.helpers.cli import BUGGY, FIXED, User
from tests.helpers.repos import make_repo
from verifier.support.cache import Cache
from verifier.support.progress import SILENT


@pytest.hookimpl(tryfirst=True)  # ahead of `-m`
def pytest_collection_modifyitems(items):
    """Mark as slow each test that needs a real runtime or exhibit. All of those rest on the shared folder."""
    for item in items:
        if "shared_folder" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture(scope="session")
def cache(shared_folder):
    return Cache(shared_folder / "cache")


@pytest.fixture(scope="session")
def sandbox():
    from verifier.sandbox.choose import choose_sandbox

    return choose_sandbox("bwrap")


@pytest.fixture(scope="session")
def runtime(cache):
    from verifier.ecosystems.python.install.capture import capture_runtime
    from verifier.ecosystems.python.install.interpreters import choose_interpreter

    return capture_runtime(choose_interpreter(sys.executable), cache, SILENT)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the keys, trust or ledger of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EXF_HOME", str(home))
    for name in ("EXF_KEY", "EXF_KEY_PASSPHRASE", "SSH_AUTH_SOCK"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def exf(private_home, cache):
    return User(private_home, cache)


@pytest.fixture
def new_user(tmp_path, cache):
    return lambda name: User(tmp_path / "homes" / name, cache)


@pytest.fixture(scope="session")
def packed_once(shared_folder, cache):
    def make(folder):
        make_repo(folder / "repo", BUGGY, FIXED)
        done = User(folder / "author", cache).pack(folder / "repo", "--claim", "An unknown SKU has no stock", reruns=2)
        assert done.code == 0, done

    return Cache(shared_folder / "fixtures").entry("packed", "shop", make)


@pytest.fixture
def packed(packed_once, tmp_path):
    """A private copy of a real exhibit of the shop's fix, with its author's keys and its repository."""
    folder = shutil.copytree(packed_once, tmp_path / "packed", symlinks=True)
    author = folder / "author"
    return SimpleNamespace(
        file=folder / "repo.exf", repo=folder / "repo", key=author / "key", signer=author / "key.pub"
    )


@pytest.fixture(scope="session")
def lab(sandbox, cache, runtime):
    from tests.helpers.trials import Lab

    return Lab(sandbox, cache, runtime)


@pytest.fixture
def shop(tmp_path):
    """A repository whose last commit fixes a bug, and brings its test."""
    make_repo(tmp_path / "shop", BUGGY, FIXED)
    return tmp_path / "shop"


@pytest.fixture(scope="session")
def complete_page(cache, shared_folder):
    """The file that `exf page` writes."""
    from verifier.publish.browser.complete_page import complete_page

    if not shutil.which("npm"):
        pytest.skip("npm is not installed")

    def make(folder):
        (folder / "verify.html").write_bytes(complete_page(cache, SILENT))

    return Cache(shared_folder / "fixtures").entry("page", "complete", make) / "verify.html"
