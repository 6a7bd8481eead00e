import zipfile
from contextlib import suppress

import pytest
from msgspec.structs import replace

from exhibit_format import BlobFile, Rejected, wheel_blob
from exhibit_format.model.wheels import open_wheel
from tests.helpers.format import refused


def write_wheel(folder, *names, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path := folder / "a-1-py3-none-any.whl", "w", method) as archive:
        for name in names:
            archive.writestr(name, b"" if name.endswith("/") else b"x = 1\n")
    return path


def read_all(blob):
    with open_wheel(blob, "a.whl") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_wheel_reads_back(tmp_path):
    assert read_all(wheel_blob(write_wheel(tmp_path, "a/", "a/b.py"))) == {"a/": b"", "a/b.py": b"x = 1\n"}


@pytest.mark.parametrize(
    ("names", "method", "reason"),
    [
        (["../a.py"], zipfile.ZIP_STORED, "unsafe-path"),
        (["/a.py"], zipfile.ZIP_STORED, "unsafe-path"),
        (["a", "a/b.py"], zipfile.ZIP_STORED, "bad-wheel"),
        (["a.py"], zipfile.ZIP_BZIP2, "bad-wheel"),
    ],
)
def test_unsafe_wheels_are_rejected(tmp_path, names, method, reason):
    with refused(reason):
        wheel_blob(write_wheel(tmp_path, *names, method=method))


def test_a_name_is_not_cut_at_a_nul(tmp_path):
    path = write_wheel(tmp_path, "a.py?e9")
    path.write_bytes(path.read_bytes().replace(b"a.py?", b"a.py\0"))
    with refused("unsafe-path"):
        wheel_blob(path)


def test_the_signed_size_binds(tmp_path):
    wheel = wheel_blob(write_wheel(tmp_path, "a.py"))
    with refused("bad-wheel"):
        read_all(BlobFile(replace(wheel.blob, expanded_size=1), wheel.path))


def test_a_damaged_wheel_gives_its_contents_or_is_rejected(tmp_path):
    data = (path := write_wheel(tmp_path, "a.py")).read_bytes()
    for offset in range(len(data)):
        for mask in (0x01, 0xFF):
            path.write_bytes(data[:offset] + bytes([data[offset] ^ mask]) + data[offset + 1 :])
            with suppress(Rejected):
                assert set(read_all(wheel_blob(path)).values()) <= {b"x = 1\n"}
