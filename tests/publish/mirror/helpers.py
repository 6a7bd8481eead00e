import random
from contextlib import contextmanager
from types import SimpleNamespace

from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES
from tests.helpers.exports import collect, trusting
from tests.publish.mirror.fake import TOKEN, Fake
from verifier.publish.mirror import transport

PUBLISH = ("--publish", "--creator", "Example Lab")


@contextmanager
def serving(monkeypatch):
    """A server whose token is in the environment. Time passes only by waiting, and each wait is in its `waits`."""
    with Fake() as server:
        server.waits = []
        clock = SimpleNamespace(sleep=server.waits.append, time=lambda: 1000 + sum(server.waits))
        monkeypatch.setattr(transport, "time", clock)
        monkeypatch.setenv("EXF_MIRROR_TOKEN", TOKEN)
        yield server


def bulky_collection(folder):
    noise = {"noise": random.Random(0).randbytes(400_000)}
    return collect(folder, one={"buggy": BUGGY_FILES | noise, "fixed": FIXED_FILES | noise})


def push(folder, place, *options):
    return trusting("mirror", "push", folder, place, *options)


def pull(output, *source_and_options):
    return trusting("mirror", "pull", *source_and_options, "-o", output)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}
