from types import SimpleNamespace

import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.repos import make_repo
from verifier.keys.signing import generate_key


@pytest.fixture
def shop(tmp_path, exf):
    """A repository with a fix, then a commit that changes nothing, and a manifest to write beside it."""
    buggy, fixed, idle = make_repo(tmp_path / "work" / "shop", BUGGY, FIXED, FIXED)
    manifest, folder = tmp_path / "work" / "fixes.csv", tmp_path / "out"
    return SimpleNamespace(
        repo=tmp_path / "work" / "shop",
        buggy=buggy,
        fixed=fixed,
        idle=idle,
        manifest=manifest,
        folder=folder,
        key=generate_key(exf.home / "key"),
        argv=["batch", str(manifest), "-o", str(folder), "--reruns", "1", "--json"],
    )
