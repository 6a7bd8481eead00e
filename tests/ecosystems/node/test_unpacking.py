"""Making `node_modules` from tarballs that a stranger chose."""

import gzip
import io
import json
import os
import tarfile

from tests.ecosystems.node.registry import tarball
from tests.helpers.format import refused
from verifier.ecosystems.layered.packages import Package, pack_dependencies
from verifier.ecosystems.node import tarballs, unpacking
from verifier.ecosystems.node.layout import read_layout
from verifier.support.cache import Cache


def lay_out(folder, content, locations=("node_modules/a",)):
    layout = json.dumps({"packages": dict.fromkeys(locations, "a.tgz")}).encode()
    listed = [Package(name="a", version="1.0.0", path="a.tgz")]
    dependencies = pack_dependencies(listed, {"a.tgz": content, "layout.json": layout}, Cache()).opened()
    folder.mkdir()
    unpacking.unpack(dependencies, read_layout(dependencies, ""), folder)
    return folder / "node_modules"


def test_only_regular_files_within_the_package_are_written(tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, kind in [
            ("node/link", tarfile.SYMTYPE),
            ("node/hard", tarfile.LNKTYPE),
            ("node/pipe", tarfile.FIFOTYPE),
            ("node/link/inside.js", tarfile.REGTYPE),
            ("node/../../../escaped.js", tarfile.REGTYPE),
            ("./node/./index.js", tarfile.REGTYPE),
            ("node/index.js", tarfile.REGTYPE),
        ]:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, str(tmp_path)
            archive.addfile(member)
    lay_out(tmp_path / "out", buffer.getvalue())
    written = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if not path.is_dir())
    assert written == ["out/folders-with-modules", "out/node_modules/a/index.js", "out/node_modules/a/link/inside.js"]


def test_programs_are_linked_and_made_executable_unless_they_lie_outside(tmp_path):
    programs = {"run": "./cli.js", "../../sneaky": "cli.js", "outside": "../../etc/passwd", "gone": "gone.js"}
    modules = lay_out(tmp_path / "out", tarball("a", "1.0.0", {"cli.js": ""}, bin=programs))
    assert {link.name: os.readlink(link) for link in (modules / ".bin").iterdir()} == {
        "run": "../a/cli.js",
        "sneaky": "../a/cli.js",
    }
    assert os.access(modules / ".bin/run", os.X_OK)


def test_what_is_no_tarball_is_rejected(tmp_path):
    with refused("bad-dependencies"):
        lay_out(tmp_path / "out", gzip.compress(b"not a tar file" * 100))


def test_one_package_and_all_together_are_limited_in_size(tmp_path, monkeypatch):
    content = tarball("a", "1.0.0", {"big": "0" * 100_000})
    monkeypatch.setattr(unpacking, "_MAX_TOTAL_BYTES", 150_000)
    assert (lay_out(tmp_path / "one", content) / "a/big").exists()
    with refused("limit-exceeded"):
        lay_out(tmp_path / "two", content, ["node_modules/a", "node_modules/b"])
    monkeypatch.setattr(tarballs, "MAX_TARBALL_BYTES", 50_000)
    with refused("limit-exceeded"):
        lay_out(tmp_path / "large", content)
