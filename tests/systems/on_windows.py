"""Checks that run in one Windows Python, which is slow to start: `on_windows.py FOLDER FIRST SECOND SIGNER`.

They leave the exhibits' author trusted, and a collection of the two exhibits in FOLDER/set.
"""

import io
import json
import os
import sys
import zipfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from exhibit_format.errors import CannotRun
from exhibit_format.model.wheels import open_wheel, wheel_blob
from verifier.cli.main import COMMANDS, run
from verifier.ecosystems.python.install.layers import importable_names
from verifier.sandbox.base import Program, System
from verifier.support import guest_files, locks
from verifier.support.cache import Cache
from verifier.support.files import FolderWriter
from verifier.support.systems import is_running


def exf(*args, code=0):
    """Run a command, check its exit code, and return all that it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed):
        actual = run([str(each) for each in args])
    text = printed.buffer.getvalue().decode()
    assert actual == code, (args, actual, text)
    return text


def raises(kind, call, *args, **options):
    try:
        call(*args, **options)
    except kind:
        return True
    return False


def check_help_and_refusals(exhibit):
    listed = exf("--help")
    assert all(name in listed for names in COMMANDS.values() for name in names)
    assert exf("--version").startswith("exf ")
    assert "--reruns" in exf("pack", "--help")
    for command in ("pack", "demo", "shell", "mcp"):
        assert "hint: run exf in WSL 2" in exf(command, code=5)
    for sandbox in ("none", "bwrap"):
        assert "leave out --sandbox" in exf("verify", exhibit, "--any-signer", "--sandbox", sandbox, code=5)


def check_keys_and_trust(folder, exhibit, signer):
    exf("keygen")
    assert Path(os.environ["LOCALAPPDATA"], "exf", "key.pub").is_file()
    assert "exists already" in exf("keygen", code=2)
    os.environ["EXF_KEY_PASSPHRASE"] = "pässword"
    exf("keygen", "--passphrase", "-o", folder / "locked")

    exf("verify", exhibit, "--no-replay", code=4)
    exf("trust", "add", "author", signer)
    exf("trust", "add", "me", Path(os.environ["LOCALAPPDATA"], "exf", "key.pub"))
    assert "VERIFIED on record" in exf("verify", exhibit, "--no-replay")

    size = exhibit.stat().st_size
    with exhibit.open("rb"):
        assert "close any program that has it open" in exf("witness", exhibit, "--no-replay", code=2)
    assert "chmod" not in exf("witness", exhibit, "--no-replay", "--key", folder / "locked")
    assert exhibit.stat().st_size > size


def check_reports_and_collections(folder, first, second):
    for option, name in (("--html", "case.html"), ("--markdown", "case.md")):
        exf("show", second, option, "-o", folder / name)
        assert "在庫".encode() in (folder / name).read_bytes()
    exf("collect", folder / "set", first)
    exf("collect", folder / "set", second)
    summary = json.loads(exf("verify", folder / "set", "--no-replay", "--json").splitlines()[-1])
    assert summary["statuses"] == {"ok": 2}
    exf("export", "bag", folder / "set", "-o", folder / "bag")
    manifest = (folder / "bag" / "manifest-sha256.txt").read_bytes()
    assert b"data/" in manifest and b"\\" not in manifest and b"\r" not in manifest


def check_names_on_disk(folder):
    writer = FolderWriter(folder)
    for path in ("..\\outside", "C:\\x", "a:stream", "nul", "sub/COM1.txt", ".git.", "a /b"):
        assert raises(CannotRun, writer.file, path, [b""]), path
    assert raises(CannotRun, writer.link, "link", b"target")

    long_path = "/".join(["folder" * 10] * 6)
    paths = [
        "Makefile",
        "makefile",
        "aux.py",
        "a\\b:c",
        "dot.",
        long_path,
        "site-packages/PIL/x",
        "site-packages/aux.py",
    ]

    def make(entry):
        for path in paths:
            guest_files.writer_for(entry).file(path, [path.encode()])

    entry = Cache().entry("names", "awkward", make)
    assert [guest_files.place_of(entry, path).read_text() for path in paths] == paths
    system = System("", entry, "bin/python", Program("bin/python", "3.11"), dependencies=entry)
    assert importable_names(system) == {"PIL", "aux"}
    exf("cache", "prune", "--days", "0")
    assert not entry.exists()


def check_backslash_in_wheel(folder):
    """zipfile takes it for a slash on Windows, so that this wheel would hold one name twice."""
    path = folder / "a-1-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/b", "")
        archive.writestr("a#b", "")
    path.write_bytes(path.read_bytes().replace(b"a#b", b"a\\b"))
    with open_wheel(wheel_blob(path), path.name) as archive:
        assert archive.namelist() == ["a/b", "a\\b"]


def check_locks_and_processes(folder):
    with (folder / "lock").open("ab") as one, (folder / "lock").open("ab") as other:
        locks.lock(one, shared=True)
        assert raises(BlockingIOError, locks.lock, other, wait=False)
        locks.lock(other, shared=True, wait=False)
    assert is_running(os.getpid()) and not is_running(2**30)


if __name__ == "__main__":
    folder, first, second, signer = map(Path, sys.argv[1:])
    check_names_on_disk(folder)
    check_backslash_in_wheel(folder)
    check_locks_and_processes(folder)
    check_help_and_refusals(first)
    check_keys_and_trust(folder, first, signer)
    check_reports_and_collections(folder, first, second)
    print("done")
