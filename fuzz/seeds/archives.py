"""Seeds for dependency archives: lists of members, and one whole archive of each format."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence

from msgspec import Struct, json

CRATE = "left-1.0.0"
GO_MODULE = "example.org/left"
GO_VERSION = "v1.0.0"

_GZIP = 16 + zlib.MAX_WBITS


class TarMember(Struct):
    """One member. `size` and `pax` are written as they are, whether they fit the content or not."""

    name: str
    content: str = ""
    kind: str = "0"
    mode: int = 0o644
    link: str = ""
    size: int | None = None
    pax: dict[str, str] = {}


class ZipMember(Struct):
    """One member. `stated` has fields of `ZipInfo` that the archive's directory gives another value."""

    name: str
    content: str = ""
    is_deflated: bool = True
    stated: dict[str, int] = {}


def tarball_of(members: Sequence[TarMember]) -> bytes:
    """Return a gzipped tar file with right checksums."""
    blocks = []
    for member in members:
        content = member.content.encode()
        header = tarfile.TarInfo(member.name)
        header.type = (member.kind.encode() or tarfile.AREGTYPE)[:1]
        header.mode, header.linkname, header.pax_headers = member.mode, member.link, member.pax
        header.size = len(content) if member.size is None else member.size
        form = tarfile.PAX_FORMAT if member.pax else tarfile.GNU_FORMAT
        blocks += [header.tobuf(form, "utf-8"), content, bytes(-len(content) % tarfile.BLOCKSIZE)]
    return zlib.compress(b"".join(blocks) + bytes(2 * tarfile.BLOCKSIZE), 1, wbits=_GZIP)


def zip_of(members: Sequence[ZipMember]) -> bytes:
    """Return a ZIP file with right checksums, unless a member states another."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in members:
            header = zipfile.ZipInfo(member.name)
            header.compress_type = zipfile.ZIP_DEFLATED if member.is_deflated else zipfile.ZIP_STORED
            with archive.open(header, "w") as file:
                file.write(member.content.encode())
            for field in member.stated.keys() & {"file_size", "compress_size", "header_offset", "flag_bits", "CRC"}:
                setattr(header, field, member.stated[field])
    return buffer.getvalue()


def tarballs() -> Iterator[bytes]:
    """Yield archives that serve as npm's tarballs and as crates."""
    manifest = '{"name": "left", "bin": {"left": "cli.js"}, "scripts": {"install": "make"}}'
    plain = [TarMember(f"{CRATE}/package.json", manifest), TarMember(f"{CRATE}/cli.js", "run()", mode=0o755)]
    folder = TarMember(f"{CRATE}/src", kind="5", size=0)
    link = TarMember(f"{CRATE}/link", kind="2", link="../..", size=0)
    extended = TarMember(f"{CRATE}/a", "a", size=1, pax={"path": f"{CRATE}/src/é.rs", "size": "1", "mtime": "1.5"})
    sparse = TarMember(f"{CRATE}/holes", "a", size=1, pax={"GNU.sparse.map": "2,1", "GNU.sparse.size": "3"})
    long_name = TarMember("././@LongLink", f"{CRATE}/long", kind="L", size=15)
    yield tarball_of(plain)
    yield json.encode(plain)
    yield json.encode([folder, link, TarMember(f"{CRATE}/link/a", "a", size=1)])
    yield json.encode([extended, sparse])
    yield json.encode([long_name, TarMember("short", "a", size=1), TarMember(f"{CRATE}/old", kind="S", size=0)])


def module_zips() -> Iterator[bytes]:
    """Yield archives of one Go module."""
    top = f"{GO_MODULE}@{GO_VERSION}"
    plain = [ZipMember(f"{top}/go.mod", f"module {GO_MODULE}\n"), ZipMember(f"{top}/a/é.go", "package a\n", False)]
    stated = {"file_size": 1, "compress_size": 1, "header_offset": 0, "flag_bits": 0}
    yield zip_of(plain)
    yield json.encode(plain)
    yield json.encode([ZipMember(f"{top}/a/b", "b", False, stated), ZipMember(f"{top}/a/")])
