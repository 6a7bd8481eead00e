"""Inputs of the kinds that fuzzing has found, given to every reader that could meet them."""

import gzip
import json
import tarfile

import pytest

from exhibit_format.errors import CannotRun, Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from fuzz.seeds.archives import GO_MODULE, GO_VERSION, TarMember, tarball_of
from fuzz.targets.archives import go_module
from fuzz.targets.guests import Exited, RecordingDriver, guest_module
from verifier.ecosystems.node.tarballs import read_files
from verifier.source.intake.sdists import read_sdist
from verifier.toolchains.crates import unpack_into

FIRST = TarMember("a-1/first", "text")


def cut_sparse_map():
    header = bytearray(tarfile.TarInfo("a-1/x").tobuf(tarfile.GNU_FORMAT))
    header[156], header[482] = ord("S"), 1  # a sparse file, whose map goes on in a further block
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    return gzip.compress(header)


MALFORMED_TARBALLS = {
    "size-past-64-bits": tarball_of([FIRST, TarMember("a-1/x", kind="S", size=2**64)]),
    "name-past-64-bits": tarball_of([FIRST, TarMember("a-1/x", kind="L", size=2**64)]),
    "name-past-all-memory": tarball_of([FIRST, TarMember("a-1/x", kind="L", size=2**62)]),
    "negative-size": tarball_of([FIRST, TarMember("a-1/x", size=-1)]),
    "size-that-leads-back": tarball_of([FIRST, TarMember("a-1/x", kind="S", size=-512)]),
    "cut-sparse-map": cut_sparse_map(),
    "chain-of-names": tarball_of([TarMember("a-1/x", "a-1/y", kind="L")] * 2000),
}


@pytest.mark.parametrize("name", MALFORMED_TARBALLS)
def test_every_reader_of_tar_files_refuses_a_malformed_header(name, tmp_path):
    tarball = MALFORMED_TARBALLS[name]
    with pytest.raises(Rejected, match="bad-dependencies"):
        read_files(tarball, "a.tgz")
    with pytest.raises(CannotRun, match=r"a-1\.crate cannot be unpacked|the crates hold more"):
        unpack_into({"a-1.crate": tarball}, tmp_path)
    (tmp_path / "a-1.tar.gz").write_bytes(tarball)
    with pytest.raises(UsageError, match="not a readable tar"):
        read_sdist(tmp_path / "a-1.tar.gz", ObjectStore("sha1"))


def test_a_go_module_whose_file_lies_past_63_bits_is_refused():
    member = {"name": f"{GO_MODULE}@{GO_VERSION}/a.go", "stated": {"header_offset": 2**63}}
    with pytest.raises(Rejected, match="bad-dependencies"):
        go_module(json.dumps([member]).encode())


@pytest.mark.parametrize(("file", "function"), [(b"/work/\xff.go", b"calc.Add"), (b"/work/a.go", b"calc.\xff")])
def test_a_failure_whose_place_is_not_utf8_still_reaches_the_host(file, function):
    driver = RecordingDriver("/work", ["a_test.go"])
    frame = [part.decode(errors="surrogateescape") for part in (file, b"12", function)]
    raised = guest_module("go", "failures").reported_failure(driver, "failure", "no", frame)
    driver.finished("a_test.go::TestAdd", "failed", raised)
    with pytest.raises(Exited):
        driver.end()
    report = driver.report()
    assert report.status == 1
    assert report.tests[0].call.raised.line == 12
