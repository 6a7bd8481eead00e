"""exf on a real Windows Python, under Wine. One test does it all, since each worker would have to start a Wine."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.helpers.docker import needs_docker
from tests.systems.wine import PYTHON_FOLDER, WINE, on_drive, on_windows

pytestmark = pytest.mark.slow


@needs_docker
def test_a_reviewer_on_windows(two_exhibits, tmp_path_factory):
    if not (WINE and PYTHON_FOLDER):
        pytest.skip("needs Wine, and EXF_TEST_WINDOWS_PYTHON from scripts/install-windows-python")
    engine = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
    if not engine.startswith("unix://"):
        pytest.skip("needs a Docker engine on this machine")
    on_windows(partial(review, two_exhibits, engine), partial(tmp_path_factory.mktemp, "wine"))


def review(two_exhibits, engine, windows):
    folder = windows.folder / "Reviews é"
    folder.mkdir()
    first, second = (Path(shutil.copy(file, folder)) for file in two_exhibits.files)

    checks = windows.python(Path(__file__).with_name("on_windows.py"), folder, first, second, two_exhibits.signer)
    assert (checks.code, checks.stdout.split()[-1:]) == (0, ["done"]), checks.stderr

    shown = windows("show", second)
    assert "Stock of 在庫 is 0" in shown.stdout and "\r" not in shown.stdout

    with windows.engine_at_pipe(engine.removeprefix("unix://")):
        replayed = windows("verify", folder / "set", "--jobs", "2", "--json")
    assert replayed.code == 0, replayed
    summary = replayed.lines[-1]
    assert (summary["replayed"], summary["statuses"]) == (2, {"ok": 2})
    assert summary["collection"] == on_drive(folder / "set")
