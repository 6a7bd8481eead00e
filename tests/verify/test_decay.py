"""Replaying a test whose expiry date has passed, with the clock set back to the date of packing."""

import pytest

from tests.helpers.cli import call
from tests.helpers.exhibits import FIXED_FILES
from tests.helpers.trust import OK, ask, line
from verifier.sandbox.clock import read_libfaketime

AUTHOR = ("--signer", line("author"))
DIVERGED = (1, "not-proven", "fails-on-fixed")
EXPIRES = """\
    import datetime, subprocess, sys, threading, time
    assert datetime.date.today() < datetime.date(2025, 2, 1)
    year = subprocess.check_output([sys.executable, "-c", "import time; print(time.gmtime(time.time() + 60)[0])"])
    assert int(year) == 2025
    time.sleep(0.01)
    assert not threading.Event().wait(0.01)
"""
needs_libfaketime = pytest.mark.skipif(read_libfaketime() is None, reason="libfaketime is not installed")


@pytest.fixture
def ending_with(runnable):
    """Makes an exhibit whose test ends with these lines."""
    path = "tests/test_calc.py"
    return lambda lines: runnable(fixed=FIXED_FILES | {path: FIXED_FILES[path] + lines.encode()})


@needs_libfaketime
def test_an_expired_test_is_reproduced_at_the_date_of_packing(ending_with, witness, monkeypatch):
    monkeypatch.setattr("verifier.verify.replay._LEAST_RANDOM_SEEDS", 1)
    path = ending_with(EXPIRES)
    done = witness(path)
    assert (done.result, done.data["verdict"], done.data["clock"]) == (OK, "VERIFIED", "packed"), done
    assert done.data["attestation"]["clock"] == "packed"
    assert any("no longer behave so today" in each and "author's word" in each for each in done.data["warnings"])
    for form in ([], ["--markdown"], ["--html"]):
        assert "only with the clock set back to the date of packing" in call("show", path, *form).stdout


@needs_libfaketime
def test_a_test_that_passes_whenever_the_library_is_loaded_stays_diverged(ending_with):
    done = ask("verify", ending_with('    import os\n    assert "FAKETIME" in os.environ\n'), *AUTHOR)
    assert (done.result, done.data["clock"]) == (DIVERGED, "now")
    assert "the date is not the cause" in done.data["hint"]


@pytest.mark.parametrize(("library", "hint"), [(None, "install libfaketime"), (b"no library", "does not work")])
def test_without_a_working_library_the_divergence_stands(ending_with, monkeypatch, library, hint):
    monkeypatch.setattr("verifier.verify.decay.read_libfaketime", lambda: library)
    done = ask("verify", ending_with(EXPIRES), *AUTHOR)
    assert (done.result, done.data["clock"]) == (DIVERGED, "now")
    assert hint in done.data["hint"]
