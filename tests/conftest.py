"""Real parts that are costly to make, shared by the whole run and by its xdist workers."""

import os
import sys

import pytest

from verifier.cache import Cache
from verifier.progress import SILENT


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
    from verifier.runtime.capture import capture_runtime
    from verifier.runtime.interpreters import choose_interpreter

    return capture_runtime(choose_interpreter(sys.executable), cache, SILENT)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test sees the keys, trust or ledger of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EXF_HOME", str(home))
    for name in ("EXF_KEY", "EXF_KEY_PASSPHRASE", "SSH_AUTH_SOCK"):
        monkeypatch.delenv(name, raising=False)
    return home
