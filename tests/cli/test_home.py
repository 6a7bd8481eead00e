"""A home that is missing or cannot be written."""

import errno
import os
import pwd

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.cli import call
from verifier.keys import signing
from verifier.support.progress import SILENT

COMMANDS = [("trust", "list"), ("ledger",), ("cache",), ("keygen",)]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_user_without_a_home_is_told_to_set_one(monkeypatch, command):
    def no_entry(uid):
        raise KeyError(uid)

    for name in ("HOME", "EXF_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", no_entry)
    done = call(*command, "--json")
    assert done.result == (2, "usage", "no-home")
    assert "EXF_HOME" in done.data["hint"]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_home_of_an_unknown_user_is_refused(monkeypatch, command):
    monkeypatch.setenv("EXF_HOME", "~no-such-user/exf")
    assert call(*command, "--json").result == (2, "usage", "no-home")


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_first_key_that_cannot_be_written_is_named(private_home, monkeypatch, code):
    def refuse(path, **options):
        raise OSError(code, os.strerror(code), str(path.with_name(".draft")))

    monkeypatch.setattr(signing, "replacing", refuse)
    with pytest.raises(UsageError) as raised:
        signing.load_signer(None, SILENT)
    assert str(private_home / "key") in raised.value.message
    assert "--key" in raised.value.hint
