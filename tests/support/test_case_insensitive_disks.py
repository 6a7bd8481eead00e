"""A disk that takes two names for one is the reader's trouble, and no fault of the exhibit."""

import os

import pytest

from exhibit_format.errors import CannotRun
from verifier.support.files import FolderWriter


@pytest.mark.parametrize("path", ["readme", "docs/index"])
def test_another_spelling_of_a_file_or_folder_is_cannot_run(tmp_path, monkeypatch, path):
    (tmp_path / "readme").write_bytes(b"first")
    (tmp_path / "docs").mkdir()
    listdir = os.listdir
    # Such a disk finds a name in any case, but lists it as it was first written.
    monkeypatch.setattr(os, "listdir", lambda folder: [name.upper() for name in listdir(folder)])
    with pytest.raises(CannotRun) as caught:
        FolderWriter(tmp_path).file(path, [b"second"])
    assert caught.value.reason == "case-insensitive-disk"
    assert ((tmp_path / "readme").read_bytes(), listdir(tmp_path / "docs")) == (b"first", [])
