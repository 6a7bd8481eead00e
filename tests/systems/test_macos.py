"""exf on a Linux Python that lacks what one on macOS lacks. No Mac runs these tests."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.helpers.docker import needs_docker

pytestmark = pytest.mark.slow


@needs_docker
def test_a_collection_replays_in_workers(mac, two_exhibits):
    """Each worker once died at a call that only Linux has, and was said to have run out of memory."""
    folder = mac.home / "set"
    trust = ("--signer", two_exhibits.signer, "--signer", mac.public_key)
    assert mac("collect", folder, *two_exhibits.files, *trust).code == 0
    done = mac("verify", folder, *trust, "--jobs", "2", "--json")
    assert done.code == 0, done
    assert (done.lines[-1]["replayed"], done.lines[-1]["statuses"]) == (2, {"ok": 2})


def test_trust_witnessing_and_reports_need_no_sandbox(mac, two_exhibits):
    exhibit = shutil.copy(two_exhibits.files[0], mac.home / "fix.exf")
    assert mac("trust", "add", "author", two_exhibits.signer).code == 0
    assert mac("witness", exhibit, "--no-replay").code == 0
    assert exhibit.stat().st_size > two_exhibits.files[0].stat().st_size
    assert mac("show", exhibit, "--html", "-o", "case.html").code == 0
    assert "An unknown SKU has no stock" in (mac.home / "case.html").read_text()


def test_without_docker_the_hint_names_only_what_can_work(mac, two_exhibits):
    no_engine = {"DOCKER_HOST": f"unix://{mac.home}/absent.sock"}
    done = mac("verify", two_exhibits.files[0], "--any-signer", "--json", env=no_engine)
    assert done.result == (5, "cannot-run", "no-sandbox")
    assert "--no-replay" in done.data["hint"]
    assert "--sandbox none" not in done.stderr and "bubblewrap" not in done.stderr


@needs_docker
def test_a_python_of_the_mac_is_not_offered_to_a_linux_sandbox(mac, two_exhibits):
    done = mac("verify", two_exhibits.files[0], "--any-signer", "--python", "3.11", "--json")
    assert done.result == (5, "cannot-run", "needs-linux")
    assert done.data["hint"].startswith("leave out --python")


def test_a_worker_that_is_stopped_ends_with_its_children(mac):
    program = """if True:
        import functools, subprocess
        from verifier.sandbox.processes import call_limited, Stopped
        from pathlib import Path
        call = functools.partial(subprocess.run, ["sh", "-c", "echo $$ > new && mv new pid && exec sleep 600"])
        try:
            call_limited(call, None, stop=Path("pid").exists)
        except Stopped:
            print(Path("pid").read_text())
    """
    argv = [sys.executable, "-c", program]
    pid = int(subprocess.run(argv, cwd=mac.home, env=mac.environment(), capture_output=True, timeout=120).stdout)
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(pid)
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
