"""Odd paths, locales, homes and streams."""

import os
import shlex
import stat
import subprocess
import sys

import pytest

from tests.helpers.cli import BUGGY, COMMAND, FIXED, TEST, User
from tests.helpers.exhibits import key, small_exhibit
from tests.helpers.repos import make_repo
from verifier.keys.signing import generate_key

ASCII_ONLY = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
SIGNER = ["--signer", key("author").public_key.fingerprint]


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


@pytest.mark.slow
def test_spaces_and_accents_in_an_ascii_locale_with_a_strict_umask(tmp_path, strict_umask):
    place, claim = tmp_path / "café au lait", "Un article inconnu n’a pas de réserve"  # noqa: RUF001
    author, file, python = User(place / "chez Zoé"), place / "le reçu.exf", place / "le python é"
    test = {"tests/test_été chaud.py": TEST.replace("test_it", "test_épuisé")}
    make_repo(place / "dépôt 1", BUGGY, {"shop.py": FIXED["shop.py"]} | test)
    python.symlink_to(os.path.realpath(sys.executable))
    (place / "tmp é").mkdir()
    for name in ("clé 1", "clé 2"):
        generate_key(place / name)

    def exf(*args):
        done = author(*args, env=ASCII_ONLY | {"TMPDIR": str(place / "tmp é")})
        assert done.code == 0, done.stderr
        return done

    trusting, signing = ["--signer", place / "clé 1.pub"], ["--key", place / "clé 1"]
    exf("pack", "--repo", place / "dépôt 1", "-o", file, "--python", python, "--claim", claim, "--reruns", 1, *signing)
    assert exf("verify", file, *trusting, "--json").data["verdict"] == "VERIFIED"
    assert claim in author("show", file, *trusting, env={"LC_ALL": "C"}).stdout
    assert "VERIFIED" in exf("show", file, *trusting).stdout
    exf("unpack", file, place / "déballé", *trusting)
    assert list((place / "déballé").rglob("test_été chaud.py"))
    exf("witness", file, *trusting, "--key", place / "clé 2", "--no-replay")
    exf("collect", place / "la série", file, *trusting, *signing, "--title", "Été")
    exf("verify", place / "la série", *trusting, "--no-replay")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.fixture
def shell(exf, tmp_path):
    small_exhibit(tmp_path / "fix.exf", key("author"))

    def run(line, *args, prefix=()):
        script = line.format(exf=shlex.join([*COMMAND, *args]))
        done = subprocess.run([*prefix, "sh", "-c", script], cwd=tmp_path, env=exf.environment(), capture_output=True)
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert b"Exception ignored" not in done.stderr, done.stderr.decode()
        return done

    return run


@pytest.mark.parametrize(
    "streams, code", [(">&-", 0), ("2>&-", 0), ("<&- >&- 2>&-", 0), (">/dev/full", 5), (">/dev/full 2>&1", 5)]
)
@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_closed_and_full_streams(shell, streams, code, form):
    assert shell("{exf} " + streams, "verify", "fix.exf", "--no-replay", *SIGNER, *form).returncode == code


@pytest.mark.parametrize("home", ["HOME=$PWD", "HOME=$PWD/absent"])
def test_a_home_that_cannot_be_written(shell, shop, tmp_path, home):
    """Reading needs no home. What does need one says how to name another."""
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", tmp_path, tmp_path]
    line = f"unset EXF_HOME XDG_CONFIG_HOME XDG_CACHE_HOME XDG_DATA_HOME; {home} {{exf}}"
    assert shell(line, "verify", "fix.exf", "--no-replay", *SIGNER, prefix=read_only).returncode == 0
    refused = shell(line, "pack", "--repo", str(shop), prefix=read_only)
    assert (refused.returncode, b"EXF_HOME" in refused.stderr) == (2, True), refused.stderr


def test_a_full_standard_output_is_named(shell):
    assert b"(no-space): standard output cannot be written" in shell("{exf} >/dev/full", "ledger").stderr
