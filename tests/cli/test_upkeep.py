"""`doctor` and `cache`."""

import os

from tests.helpers.cli import call
from verifier.support.cache import Cache

A_YEAR = 365 * 86_400


def test_doctor_passes_a_machine_with_a_sandbox(exf):
    done = exf("doctor", "--json")
    assert done.result == (0, "ok", None)
    assert {check["name"]: check["state"] for check in done.data["checks"]}["bwrap"] == "ok"


def test_doctor_names_the_remedy_when_there_is_no_sandbox(exf, tmp_path):
    done = exf("doctor", env={"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert done.code == 5
    assert "bubblewrap" in done.stdout


def test_pruning_spares_what_is_in_use_and_what_was_used_lately(exf, tmp_path):
    cache, own = Cache(tmp_path / "cache"), {"EXF_HOME": str(tmp_path)}
    old, recent = (cache.entry("roots", name, lambda folder: (folder / "f").write_bytes(bytes(5000))) for name in "ab")
    for path in old.parent.glob("a*"):
        os.utime(path, (path.stat().st_mtime - A_YEAR,) * 2)
    assert exf("cache", "--json", env=own).data["kinds"][0] | {"size": 0} == {"kind": "roots", "entries": 2, "size": 0}
    assert exf("cache", "prune", "--all", "--json", env=own).result == (5, "cannot-run", "cache-busy")

    del cache
    assert exf("cache", "prune", "--json", env=own).data["freed"] >= 5000
    assert (old.exists(), recent.exists()) == (False, True)
    exf("cache", "prune", "--all", env=own)
    assert not list(recent.parent.iterdir())


def test_only_pruning_everything_removes_blobs(private_home):
    blob = Cache().blob_path("0" * 64)
    blob.write_bytes(b"the only copy of a thin exhibit's interpreter")
    os.utime(blob, (blob.stat().st_mtime - A_YEAR,) * 2)
    assert "which thin exhibits may need" in call("cache", "prune", "--days", 0).stdout
    assert blob.exists()
    assert call("cache", "prune", "--all").code == 0
    assert not blob.exists()


def test_pruning_leaves_alone_a_folder_that_exf_did_not_make(exf, tmp_path):
    (precious := tmp_path / "cache/thesis/draft.txt").parent.mkdir(parents=True)
    precious.write_text("mine")
    assert exf("cache", "prune", "--all", env={"EXF_HOME": str(tmp_path)}).code == 0
    assert precious.exists()
