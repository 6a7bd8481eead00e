"""A small runtime with Debian's Python for 64-bit ARM, fetched when a test needs it. apt's own state is left alone."""

import os
import shutil
import subprocess

import pytest

from exhibit_format.errors import CannotRun
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.packs import write_pack
from exhibit_format.git.trees import EXECUTABLE, FILE, SYMLINK, Entry, write_tree
from exhibit_format.model.environment import Runtime

ARM64 = "linux-aarch64"

_LIBRARIES = ("libc6", "libgcc-s1", "zlib1g", "libexpat1", "libffi8")
_PYTHON = ("python{}-minimal", "libpython{}-minimal", "libpython{}-stdlib")
# Where Debian has a folder, and where the runtime has it. The first that fits a path counts.
_PLACES = {
    "usr/bin/": "opt/python/bin/",
    "usr/lib/python3": "opt/python/lib/python3",
    "usr/lib/aarch64-linux-gnu/gconv/": None,
    "usr/lib/": "lib/",
    "lib/": "lib/",
}


def skip_unless_emulated(sandbox):
    if sandbox.platform == ARM64:
        pytest.skip("this machine needs no emulator for it")
    try:
        sandbox.require_platform(ARM64)
    except CannotRun as error:
        pytest.skip(error.message)


def arm64_runtime(folder):
    """Return the runtime and its blob, which lies in `folder`."""
    if not shutil.which("apt-get"):
        pytest.skip("apt is not installed")
    version = _download(folder)
    minor = version.rpartition(".")[0]
    root = folder / "root"
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    objects = ObjectStore()
    entries = {}
    for path in root.rglob("*"):
        place = _place_of(str(path.relative_to(root)))
        if place and path.is_symlink():
            entries[place] = Entry(SYMLINK, objects.add("blob", os.fsencode(os.readlink(path))))
        elif place and path.is_file():
            mode = EXECUTABLE if path.stat().st_mode & 0o100 else FILE
            entries[place] = Entry(mode, objects.add("blob", path.read_bytes()))
    tree = write_tree(objects, entries)
    blob = write_pack(objects, folder / "pack")
    python = f"opt/python/bin/python{minor}"
    return Runtime(pack=blob.blob.sha256, tree=tree, python=python, version=version, platform=ARM64), blob


def _download(folder):
    """Download the packages into `folder`, and return the version of Python."""
    (folder / "lists/partial").mkdir(parents=True)
    (folder / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Acquire::Languages": "none",
        "Dir::State::lists": folder / "lists",
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "Dir::Cache::pkgcache": "pkgcache.bin",  # container images switch it off, and each call would read all lists
    }
    apt = ["apt-get", "-qq", *(f"-o={name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", "python3-minimal"], cwd=folder, check=True)
    [default] = folder.glob("*.deb")
    version = default.name.split("_")[1].partition("-")[0]
    default.unlink()
    minor = version.rpartition(".")[0]
    subprocess.run([*apt, "download", *_LIBRARIES, *(name.format(minor) for name in _PYTHON)], cwd=folder, check=True)
    return version


def _place_of(path):
    for debians, ours in _PLACES.items():
        if path.startswith(debians):
            return ours and ours + path.removeprefix(debians)
    return None
