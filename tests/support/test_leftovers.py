"""The two means by which a kill leaves nothing: files without a name, and folders that are locked while in use."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from exhibit_format.atomic import replacing
from verifier.support.scratch import scratch_folder

USE_A_FOLDER = """
import os, pathlib, sys
from verifier.support.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "file").touch()
    if sys.argv[2:]:
        os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["unnamed files", "hidden drafts"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "hidden drafts":
        monkeypatch.delattr(os, "O_TMPFILE")
    return tmp_path


def test_a_file_is_replaced_whole_or_not_at_all(folder):
    path = folder / "file"
    for content in (b"first", b"second"):
        with replacing(path, mode=0o600) as file:
            file.write(content)
            file.flush()
            assert Path(file.name).read_bytes() == content
    with pytest.raises(FileExistsError), replacing(path, overwrite=False) as file:
        file.write(b"third")
    with pytest.raises(KeyboardInterrupt), replacing(path):
        raise KeyboardInterrupt
    assert (os.listdir(folder), path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (["file"], b"second", 0o600)


def test_only_abandoned_folders_are_swept(tmp_path):
    (tmp_path / "mine").mkdir()
    with scratch_folder(tmp_path) as in_use:
        link = in_use.with_name(f"{in_use.name}-link")
        link.symlink_to("mine")
        kept = set(tmp_path.iterdir())
        subprocess.run([sys.executable, "-c", USE_A_FOLDER, tmp_path, "and die"])
        assert len(set(tmp_path.iterdir()) - kept) == 1
        subprocess.run([sys.executable, "-c", USE_A_FOLDER, tmp_path], check=True)
        assert set(tmp_path.iterdir()) == kept
    assert not in_use.exists()
