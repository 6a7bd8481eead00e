"""Commands are ended at point after point, each run taking over whatever the last one left.

The three signals take turns, and slow commands pass over some points. With EXF_TEST_SIGNALS="SIGKILL SIGINT", say,
only those are sent, and at every point.
"""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.boxes import eventually, new_token, processes_with
from tests.helpers.cli import BUGGY, COMMAND, FIXED, User
from tests.helpers.docker import needs_docker
from tests.helpers.exhibits import key, members_of, small_exhibit
from tests.helpers.repos import make_repo
from verifier.collection import own_members
from verifier.keys.signing import generate_key
from verifier.sandbox.engine import LABEL, connect

INTERRUPTER = Path(__file__).with_name("interrupter.py")
CODES = {"SIGKILL": 137, "SIGINT": 130, "SIGTERM": 130}
CHOSEN = os.environ.get("EXF_TEST_SIGNALS", "").split()


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def interruptions(tmp_path, out):
    """Yields each point after a run has been ended there, until a run gets through."""
    points, temporary = tmp_path / "points", tmp_path / "tmp"
    points.touch()
    temporary.mkdir()

    def run(user, *args, stride=1):
        for ending in itertools.cycle(CHOSEN or CODES):
            argv = [sys.executable, INTERRUPTER, ending, str(1 if CHOSEN else stride), points, *args]
            before, env = points.read_text(), user.environment(TMPDIR=str(temporary))
            done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=300)
            if points.read_text() == before:
                break
            point = points.read_text().splitlines()[-1]
            assert (done.returncode, "Traceback" in done.stderr) == (CODES[ending], False), (point, done.stderr)
            if ending == "SIGKILL" and point.startswith("os.rename"):
                for draft in out.rglob(".exf-*.part"):  # whole, and named only for the instant before this point
                    draft.unlink()
            assert not list(out.rglob(".exf-*")), point
            yield point
        assert done.returncode == 0, done.stderr
        assert not list(temporary.iterdir())

    return run


@pytest.mark.slow
def test_pack_from_an_empty_cache(interruptions, private_home, shop, out):
    author, file = User(private_home), out / "fix.exf"
    file.write_bytes(b"the old file")
    generate_key(author.home / "key")
    points = []
    for point in interruptions(author, "pack", "--repo", shop, "--reruns", "1", "-o", file, "--force", stride=5):
        assert file.read_bytes() == b"the old file"
        points.append(point)
    assert len(points) >= 4
    assert author("verify", file, "--no-replay", "--json").result == (0, "ok", None)
    assert not [*author.home.rglob("*.staging"), *author.home.rglob("*.part")]


def test_witness(interruptions, exf, packed, out):
    file = packed.file.rename(out / "fix.exf")
    old = members_of(file)
    generate_key(exf.home / "key")
    points = []
    for point in interruptions(exf, "witness", file, "--signer", packed.signer, "--reruns", "1", stride=2):
        assert members_of(file)[:2] == old[:2]
        points.append(point)
    assert len(points) >= 2
    assert len(exf("verify", file, "--signer", packed.signer, "--no-replay", "--json").data["witnesses"]) == 1


def test_collect(interruptions, exf, tmp_path, out):
    curator, files = generate_key(exf.home / "key"), [tmp_path / f"{name}.exf" for name in "abc"]
    for file in files:
        small_exhibit(file, key("author"), name=file.stem)
    trusting = ["--signer", key("author").public_key.fingerprint, "--signer", curator.public_key.fingerprint]
    assert exf("collect", out, files[0], *trusting).code == 0
    counts = [
        len(own_members(out, curator)) for _ in interruptions(exf, "collect", out, *files[1:], *trusting, stride=2)
    ]
    assert counts[0] == 1
    assert set(counts) <= {1, 3}
    assert len(own_members(out, curator)) == 3
    assert exf("verify", out, "--no-replay", *trusting).code == 0


def test_batch(interruptions, exf, shop, out):
    curator, manifest = generate_key(exf.home / "key"), shop.with_name("fixes.csv")
    manifest.write_text("id,repo,fixed\nfix,shop,HEAD\n")
    points = list(interruptions(exf, "batch", manifest, "-o", out, "--reruns", "1", stride=4))
    assert len(points) >= 3
    assert [member.name for member in own_members(out, curator)] == ["fix"]
    assert exf("verify", out, "--no-replay").code == 0


def containers_of(pid):
    with connect() as api:
        return api.containers(all=True, filters={"label": f"{LABEL}.pid={pid}"})


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize("command, sandbox", [("batch", "bwrap"), pytest.param("pack", "docker", marks=needs_docker)])
def test_while_a_test_hangs(exf, tmp_path, out, command, sandbox, ending):
    token = new_token()
    waiting = f"[sys.executable, '-c', 'import time; time.sleep(900)', '{token}']"
    test = f"import subprocess, sys\n\n\ndef test_it():\n    subprocess.run({waiting}, start_new_session=True)\n"
    make_repo(tmp_path / "shop", BUGGY, FIXED | {"tests/test_shop.py": test})
    (tmp_path / "fixes.csv").write_text("id,repo,fixed\nfix,shop,HEAD\n")
    what = {"pack": ["--repo", "shop", "-o", out / "fix.exf"], "batch": ["fixes.csv", "-o", out]}[command]
    with subprocess.Popen(
        [*COMMAND, command, *what, "--sandbox", sandbox, "--timeout", "900"],
        cwd=tmp_path,
        env=exf.environment(),
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not processes_with(token):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
        (os.killpg if ending == "SIGINT" else os.kill)(process.pid, signal.Signals[ending])
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == (130 if ending == "SIGINT" else -signal.SIGKILL)
    assert eventually(lambda: not processes_with(token) and not (sandbox == "docker" and containers_of(process.pid)))
    assert not list(out.rglob("*.exf"))
