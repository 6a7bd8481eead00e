from types import SimpleNamespace

import pytest

from tests.helpers.cli import Done
from tests.helpers.exhibits import key, small_exhibit
from verifier.cli.main import run


@pytest.fixture
def show(capsys):
    def call(*args):
        return Done(run(["show", *map(str, args)]), *capsys.readouterr())

    return call


@pytest.fixture
def author():
    return SimpleNamespace(key=key("author"), trusted=("--signer", key("author").public_key.fingerprint))


@pytest.fixture
def make(tmp_path, author):
    def make_exhibit(name="fix.exf", **changes):
        small_exhibit(tmp_path / name, author.key, **changes)
        return tmp_path / name

    return make_exhibit
