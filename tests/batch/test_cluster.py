"""A real Dask cluster on the loopback interface. Its workers have no key, and a cache that the coordinator lacks."""

import signal
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest

from tests.helpers.cli import User
from verifier.collection import own_members

distributed = pytest.importorskip("distributed")

# It notes each transfer. The doomed one is killed while its first job runs.
WORKER = """
import asyncio, os, sys
from distributed import Worker
from verifier.batch import remote

address, fate = sys.argv[1:]

def noting(function, describe):
    def call(blob, start, *rest):
        with open("transfers", "a") as file:
            print(function.__name__, describe(blob).sha256, start, file=file)
        return function(blob, start, *rest)
    return call

remote.receive = noting(remote.receive, lambda blob: blob)
remote.piece_of = noting(remote.piece_of, lambda source: source.blob)
if fate == "doomed":
    limited = remote.call_limited
    remote.call_limited = lambda call, seconds, stop: limited(call, seconds, stop=lambda: os.kill(os.getpid(), 9))

async def serve():
    places = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0", "local_directory": "."}
    async with Worker(address, nthreads=1, **places) as worker:
        await worker.finished()

asyncio.run(serve())
"""


@pytest.fixture
def cluster(new_user):
    places = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        cluster = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=places)
        )
        workers = {}
        for fate in ("doomed", "lasting"):
            user, argv = new_user(fate), [sys.executable, "-c", WORKER, cluster.scheduler_address, fate]
            workers[fate] = stack.enter_context(subprocess.Popen(argv, cwd=user.home, env=user.environment()))
            stack.callback(workers[fate].kill)
        with distributed.Client(cluster.scheduler_address) as client:
            client.wait_for_workers(2, timeout=120)
        yield cluster.scheduler_address, workers["doomed"], user.home / "transfers"


def test_a_batch_is_packed_and_verified_although_a_worker_dies(cluster, exf, shop, tmp_path):
    address, doomed, transfers = cluster
    coordinator = User(tmp_path / "coordinator")
    (shop.manifest.parent / "pins.txt").write_text("pytest\n")
    shop.manifest.write_text(
        "id,repo,fixed,requirements\n"
        f"first,shop,{shop.fixed},pins.txt\nsecond,shop,{shop.fixed}\nidle,shop,{shop.idle}\ntypo,shop,nope\n"
    )
    done = coordinator(*shop.argv, "--key", exf.home / "key", "--scheduler", address)
    assert [each["verdict"] for each in done.data["results"]] == ["VERIFIED", "VERIFIED", "UNCERTAIN", None], done
    assert doomed.poll() == -signal.SIGKILL
    assert sorted(member.name for member in own_members(shop.folder, shop.key)) == ["first", "second"]
    fetched = {line.split()[1] for line in transfers.read_text().splitlines() if line.startswith("piece_of")}
    assert fetched >= {path.name for path in (shop.folder / "blobs").iterdir()} != set()

    checked = coordinator("verify", shop.folder, "--signer", exf.public_key, "--scheduler", address, "--json")
    assert (checked.code, [line["replay"] for line in checked.lines[:2]]) == (0, ["reproduced"] * 2)
    assert set(Counter(transfers.read_text().splitlines()).values()) == {1}


def test_an_address_needs_a_port(exf, shop):
    shop.manifest.write_text("repo\nshop\n")
    assert exf(*shop.argv, "--scheduler", "tcp://").data["reason"] == "bad-option"
