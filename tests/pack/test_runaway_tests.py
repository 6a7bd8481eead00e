"""A test that fails on the buggy side only by running away proves nothing.

Each would stop by itself at a few times its ceiling and then pass, so a broken ceiling fails a test here and no more.
"""

import pytest

from tests.helpers.cli import BUGGY, FIXED
from tests.helpers.docker import needs_docker
from tests.helpers.repos import make_repo

CEILINGS = {"EXF_MAX_MEMORY_MB": "200", "EXF_MAX_DISK_MB": "32", "EXF_MAX_PROCESSES": "32"}
RUNAWAYS = {
    "output": "for _ in range(600): os.write(1, b'x' * 2**20)",
    "disk": "for name in range(128): pathlib.Path(str(name)).write_bytes(b'x' * 2**20)",
    "memory": "kept = [b'x' * 2**20 for _ in range(600)]; time.sleep(60)",
    "processes": "for _ in range(128): os.fork() or (time.sleep(60), os._exit(0))",
}
HINTS = {
    "output": "256 MiB",
    "disk": "EXF_MAX_DISK_MB",
    "memory": "EXF_MAX_MEMORY_MB",
    "processes": "EXF_MAX_PROCESSES",
}


@pytest.mark.parametrize("sandbox", ["bwrap", pytest.param("docker", marks=needs_docker)])
@pytest.mark.parametrize("runaway", RUNAWAYS)
def test_a_runaway_is_stopped_and_proves_nothing(exf, tmp_path, sandbox, runaway):
    buggy = f"import os, pathlib, time\n\n\ndef stock(levels, sku):\n    {RUNAWAYS[runaway]}\n    return 0\n"
    make_repo(repo := tmp_path / "shop", BUGGY | {"shop.py": buggy}, FIXED)
    # pytest would capture the output in a file, and so meet the ceiling on disk first.
    done = exf.pack(repo, "--sandbox", sandbox, "--pytest-arg=--capture=no", env=CEILINGS)
    assert (done.code, done.data.get("verdict")) == (1, "UNCERTAIN"), done
    assert "stopped at a ceiling" in done.data["message"]
    assert HINTS[runaway] in done.data["hint"]
    assert not repo.with_suffix(".exf").exists()
    assert len(done.stdout + done.stderr) < 100_000
