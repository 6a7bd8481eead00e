"""One cache, filled by many commands at once and then damaged in every kind of entry."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.helpers.cli import BUGGY, FIXED, User
from tests.helpers.index import source_files
from tests.helpers.repos import make_repo, write_files
from verifier.support.cache import Cache


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def change_a_byte(path):
    with path.open("r+b") as file:
        first = file.read(1)
        file.seek(0)
        file.write(bytes([first[0] ^ 0x55]))


def rot(path):
    """As a failing disk does it: the size and the time stay."""
    before = path.stat()
    change_a_byte(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


# For each kind of entry, a file without which nothing can be packed or run, and what befalls it.
VITAL = {
    "blobs": ("*", rot),
    "runtimes": ("*/runtime.pack.zst", rot),
    "roots": ("*/opt/python/bin/python3*", truncate),
    "installed-wheels": ("*/site-packages/pytest/__init__.py", change_a_byte),
    "wheel-sets": ("*/site-packages/pluggy/__init__.py", os.unlink),
    "builds": ("*/*.whl", rot),
    "resolutions": ("*/resolution.json", rot),
}


@pytest.fixture(scope="module")
def crowd(tmp_path_factory, packed_once):
    """Four authors and four readers, who all started on one empty cache."""
    folder = tmp_path_factory.mktemp("crowd")
    project = source_files("shop", "99")
    project["pyproject.toml"] += '[project]\nname = "shop"\nversion = "99"\n'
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


def test_a_pack_makes_every_kind_of_entry_again(crowd):
    files = {
        kind: [each for each in (crowd.cache / kind).glob(glob) if not each.is_symlink()]
        for kind, (glob, _) in VITAL.items()
    }
    for kind, (_, damage) in VITAL.items():
        for path in files[kind]:
            damage(path)
    damaged = {path: path.read_bytes() for paths in files.values() for path in paths if path.exists()}
    assert crowd.author.pack(crowd.repo).result == (0, "ok", None)
    for kind, paths in files.items():
        assert any(path.exists() and path.read_bytes() != damaged.get(path) for path in paths), kind


@pytest.mark.parametrize("damage", [truncate, os.unlink, change_a_byte])
@pytest.mark.parametrize("name", ["top", "deep/below", "../key.seal"])
def test_any_damage_to_an_entry_is_noticed(tmp_path, damage, name):
    made = []

    def make(folder):
        for path in write_files(folder, {"top": "sound", "deep/below": "sound"}).rglob("*"):
            os.utime(path, (0, 0))  # or damage within one tick of the clock would keep the time
        made.append(folder)

    cache = Cache(tmp_path)
    assert cache.entry("kind", "key", make) == cache.entry("kind", "key", make)
    damage(tmp_path / "kind/key" / name)
    assert (cache.entry("kind", "key", make) / "deep/below").read_text() == "sound"
    assert len(made) == 2
