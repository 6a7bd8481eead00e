"""What goes onto the disks of macOS and Windows: the cache's folders, and this repository."""

import io
import os
import subprocess
import tarfile

import pytest

from exhibit_format.errors import CannotRun, Rejected
from tests.helpers.cli import ROOT
from verifier.sandbox import images
from verifier.sandbox.host import resolve_within
from verifier.support import files, guest_files

AWKWARD = ["Makefile", "makefile", "A/x", "a/x", "nul", "com1.py", "a\\b:c?", "dot.", "é", "e\u0301", "\0ff", "sh%link"]


def image_members(folder):
    """Write awkward names, a program and links, and return what a Docker image of them holds."""
    folder.mkdir()
    writer = guest_files.writer_for(folder)
    for path in AWKWARD:
        writer.file(path, [path.encode()])
    writer.file("usr/bin/sh", [b"program"], executable=True)
    writer.link("bin", b"/usr/bin")
    writer.link("usr/bin/Other", b"../../\xff")
    assert resolve_within(folder, "/bin/Other").read_bytes() == b"\0ff"
    with tarfile.open(fileobj=io.BytesIO(b"".join(images.folder_archive({"/": folder})))) as archive:
        return {
            member.name: (
                member.type,
                member.mode,
                member.linkname,
                member.isfile() and archive.extractfile(member).read(),
            )
            for member in archive
        }


def test_the_image_is_the_same_as_on_linux(tmp_path, monkeypatch):
    on_linux = image_members(tmp_path / "linux")
    monkeypatch.setattr(guest_files, "IS_LINUX", False)
    assert image_members(tmp_path / "other") == on_linux
    assert on_linux["./usr/bin/sh"] == (tarfile.REGTYPE, 0o755, "", b"program")
    for place in (tmp_path / "other").rglob("*"):
        assert place.name.isascii() and place.name == place.name.lower()
        assert not files._NOT_FOR_WINDOWS.search(place.name)
        assert place.is_dir() or not (place.is_symlink() or os.access(place, os.X_OK))


def test_nothing_is_written_through_a_link(tmp_path, monkeypatch):
    monkeypatch.setattr(guest_files, "IS_LINUX", False)
    writer = guest_files.writer_for(tmp_path)
    writer.link("lib", b"/etc")
    with pytest.raises(Rejected, match="collides"):
        writer.file("lib/passwd", [b""])


@pytest.mark.parametrize("path", ["..\\outside", "C:\\x", "file:stream", "sub/NUL.txt", ".git./config", "a /b"])
def test_windows_is_given_no_name_that_it_would_misread(tmp_path, monkeypatch, path):
    monkeypatch.setattr(files, "IS_WINDOWS", True)
    with pytest.raises(CannotRun, match="Windows cannot hold"):
        files.FolderWriter(tmp_path).file(path, [b""])
    assert not any(tmp_path.iterdir())


def test_the_repository_can_be_checked_out_on_windows():
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True)
    if listing.returncode:
        pytest.skip("needs a git checkout")
    paths = listing.stdout.split("\0")[:-1]
    assert len({path.casefold() for path in paths}) == len(paths)
    for path in paths:
        assert not files._NOT_FOR_WINDOWS.search(path) and not (ROOT / path).is_symlink()
        assert len(path) <= 160  # which leaves 100 characters for the folder of the clone
