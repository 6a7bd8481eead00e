import io
import secrets
import tarfile

import pytest

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git.trees import EXECUTABLE, SYMLINK
from tests.helpers.docker import needs_docker
from verifier.ecosystems.python.install.image import ArchiveFiles, capture_image
from verifier.sandbox.engine import connect
from verifier.support.cache import Cache
from verifier.support.progress import SILENT


def archive_of(members):
    """Each is a name, a kind, and its bytes or its link's target."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, kind, data, *mode in members:
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, mode[0] if mode else 0o644
            member.size, member.linkname = (len(data), "") if kind == tarfile.REGTYPE else (0, data.decode())
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture(scope="module")
def image(runtime_tree):
    """Laid out like the official images: Python in /usr/local."""
    members = [
        (
            path.replace("opt/python", "usr/local"),
            tarfile.SYMTYPE if entry.mode == SYMLINK else tarfile.REGTYPE,
            runtime_tree.read(path),
            0o755 if entry.mode == EXECUTABLE else 0o644,
        )
        for path, entry in runtime_tree.files.items()
    ]
    name = f"exf-test-{secrets.token_hex(6)}"
    with connect() as api:
        api.import_image_from_data(archive_of([*members, ("opt/python", tarfile.SYMTYPE, b"/usr/local")]), name)
        yield name
        left = api.containers(all=True, filters={"ancestor": name})
        api.remove_image(name)
    assert not left


@needs_docker
def test_an_images_python_runs_without_the_image(image, runtime, cache, run_python):
    captured = capture_image(image, runtime.runtime.minor_version, cache, SILENT)
    assert (captured.runtime.version, captured.libc) == (runtime.runtime.version, runtime.libc)
    code = "import sqlite3, ssl, subprocess, sys; print(sys.prefix, subprocess.getoutput('echo a | cat'))"
    assert run_python(code, captured=captured) == "/opt/python a"


@needs_docker
def test_a_python_that_the_image_lacks_is_named(image, tmp_path):
    with pytest.raises(CannotRun, match=r"no-python.*3\.99 in the image"):
        capture_image(image, "3.99", Cache(tmp_path), SILENT)


@needs_docker
def test_an_absent_image_is_not_pulled(tmp_path):
    with pytest.raises(UsageError, match="no-such-image"):
        capture_image("exf-test-absent", None, Cache(tmp_path), SILENT)


def test_no_link_in_an_archive_leads_to_the_host(tmp_path):
    (secret := tmp_path / "secret").write_text("the host's")
    members = [
        ("usr/lib/real", tarfile.REGTYPE, b"inside"),
        ("lib", tarfile.SYMTYPE, b"usr/lib"),
        ("usr/lib/hard", tarfile.LNKTYPE, b"usr/lib/real"),
        ("usr/lib/upward", tarfile.SYMTYPE, b"../../../../lib/real"),
        ("usr/lib/outward", tarfile.SYMTYPE, bytes(secret)),
        ("usr/lib/hard-outward", tarfile.LNKTYPE, bytes(secret)),
        ("usr/lib/loop", tarfile.SYMTYPE, b"loop"),
        ("usr/lib/parent", tarfile.SYMTYPE, b".."),
    ]
    with tarfile.open(fileobj=io.BytesIO(archive_of(members))) as archive:
        source = ArchiveFiles(archive)
        found = {path: source.read(real) for path, real in source.walk("/lib", lambda _: False)}
    assert found == dict.fromkeys(("hard", "real", "upward"), b"inside")
