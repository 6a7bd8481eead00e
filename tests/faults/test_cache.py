"""One cache, filled by many commands at once and then damaged in every kind of entry."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.support.cli import BUGGY, FIXED, User
from tests.support.index import source_files
from tests.support.repos import make_repo
from verifier.cache import Cache

# For each kind of entry, a file without which nothing can be packed or run.
VITAL = {
    "blobs": "*",
    "runtimes": "*/runtime.pack.zst",
    "roots": "*/**/bin/python3*",
    "installed-wheels": "*/site-packages/pytest/__init__.py",
    "wheel-sets": "*/site-packages/pluggy/__init__.py",
    "builds": "*/**/*.whl",
    "resolutions": "*/resolution.json",
}


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def change_a_byte(path):
    with path.open("r+b") as file:
        first = file.read(1)
        file.seek(0)
        file.write(bytes([first[0] ^ 0x55]))


def rot(path):
    before = path.stat()
    change_a_byte(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def crowd(tmp_path_factory, packed_once):
    """Four authors and four readers, who all started on one empty cache."""
    folder = tmp_path_factory.mktemp("crowd")
    project = source_files("shop", "99")
    make_repo(repo := folder / "shop", BUGGY | project, FIXED | project)
    cache = Cache(folder / "cache")
    users = [User(folder / f"user{number}", cache) for number in range(8)]
    packing = ["pack", "--repo", repo, "-o", "fix.exf", "--force"]
    reading = ["verify", packed_once / "repo.exf", "--signer", packed_once / "author/key.pub"]
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda user, argv: user(*argv, "--reruns", 1, "--json"), users, [packing, reading] * 4))
    return SimpleNamespace(cache=cache.folder, repo=repo, author=users[0], runs=runs)


def test_eight_commands_share_an_empty_cache(crowd):
    assert [(done.code, done.data["verdict"]) for done in crowd.runs] == [(0, "VERIFIED")] * 8
    assert sum(done.stderr.count("Capturing Python") for done in crowd.runs) == 1
    assert sum(done.stderr.count("Unpacking Python") for done in crowd.runs) == 1


@pytest.mark.parametrize(
    "damage, kinds",
    [(truncate, VITAL), (os.unlink, VITAL), (change_a_byte, VITAL), (rot, ["blobs", "runtimes", "resolutions"])],
    ids=["truncated", "deleted", "changed", "changed with its time kept"],
)
def test_damaged_entries_are_made_again(crowd, damage, kinds):
    files = {kind: [each for each in (crowd.cache / kind).glob(VITAL[kind]) if not each.is_symlink()] for kind in kinds}
    assert all(files.values()), files
    sound = {path: path.read_bytes() for paths in files.values() for path in paths}
    for path in sound:
        damage(path)
    assert crowd.author.pack(crowd.repo).result == (0, "verified", None)
    for kind, paths in files.items():
        assert any(path.exists() and path.read_bytes() == sound[path] for path in paths), kind
