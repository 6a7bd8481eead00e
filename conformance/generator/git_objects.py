"""Git objects and packs (spec §5.1 to §5.3), with no check on what they are asked to hold."""

import hashlib
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

COMMIT, TREE, BLOB = 1, 2, 3
STORED_BYTES = 0xFFFF
_WORDS = {COMMIT: b"commit", TREE: b"tree", BLOB: b"blob"}


class Object(NamedTuple):
    kind: int
    content: bytes


@dataclass(frozen=True, eq=False)
class Node:
    """An entry that is no plain file. `content` is a blob's bytes, Files, a Listing, a Commit, or a bare id."""

    mode: str
    content: Any


@dataclass(frozen=True, eq=False)
class Listing:
    """A tree's entries, written as they stand, and bytes to follow them."""

    entries: Sequence[tuple[bytes, bytes | Node]]
    rest: bytes = b""


Files = Mapping[str, bytes | Node]


@dataclass(frozen=True)
class Commit:
    files: Files


def folder(*entries: tuple[bytes, bytes | Node], rest: bytes = b"") -> Node:
    return Node("40000", Listing(entries, rest))


def link(target: str) -> Node:
    return Node("120000", target.encode())


class Store:
    def __init__(self, hash_format: str = "sha1") -> None:
        self.hash_format = hash_format
        self._objects: dict[str, Object] = {}
        self._listings: dict[Listing, str] = {}  # a folder that occurs a million times is written once

    def objects(self) -> list[Object]:
        return sorted(self._objects.values(), key=lambda each: each.kind)

    def add(self, kind: int, content: bytes) -> str:
        oid = hashlib.new(self.hash_format, b"%s %d\0%s" % (_WORDS[kind], len(content), content)).hexdigest()
        self._objects[oid] = Object(kind, content)
        return oid

    def tree(self, files: Files) -> str:
        """Stray bytes in a path are surrogate escapes."""
        here: dict[str, Any] = {path: node for path, node in files.items() if "/" not in path}
        for path, node in files.items():
            name, slash, rest = path.partition("/")
            if slash:
                here.setdefault(name, Node("40000", {})).content[rest] = node
        entries = [(name.encode(errors="surrogateescape"), node) for name, node in here.items()]
        entries.sort(key=lambda entry: entry[0] + b"/" * (int(_mode(entry[1]), 8) == 0o40000))
        return self._listing(Listing(entries))

    def _listing(self, listing: Listing) -> str:
        if listing not in self._listings:
            entries = (
                b"%s %s\0%s" % (_mode(node).encode(), name, bytes.fromhex(self._id(node)))
                for name, node in listing.entries
            )
            self._listings[listing] = self.add(TREE, b"".join(entries) + listing.rest)
        return self._listings[listing]

    def _id(self, node: bytes | Node) -> str:
        match node.content if isinstance(node, Node) else node:
            case str(oid):
                return oid
            case bytes(content):
                return self.add(BLOB, content)
            case Listing() as listing:
                return self._listing(listing)
            case Commit(files):
                return self.add(COMMIT, commit_text(self.tree(files)))
            case files:
                return self.tree(files)


def commit_text(tree: str, parent: str | None = None) -> bytes:
    parents, who = f"parent {parent}\n" if parent else "", "A <a@example.org> 1735689600 +0000"
    return f"tree {tree}\n{parents}author {who}\ncommitter {who}\n\nChange\n".encode()


def object_header(kind: int, size: int) -> bytes:
    groups = [kind << 4 | size & 15, *(size >> shift & 127 for shift in range(4, size.bit_length(), 7))]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def stored(content: bytes, block_bytes: int = STORED_BYTES) -> bytes:
    pieces = [content[start : start + block_bytes] for start in range(0, len(content), block_bytes)] or [b""]
    blocks = (
        struct.pack("<BHH", number == len(pieces), len(piece), len(piece) ^ 0xFFFF) + piece
        for number, piece in enumerate(pieces, 1)
    )
    return b"\x78\x01" + b"".join(blocks) + struct.pack(">I", zlib.adler32(content))


def pack_body(objects: Sequence[Object | bytes]) -> bytes:
    """All but the final hash. Bytes stand for an object that is already spelled out."""
    spelled = (
        each if isinstance(each, bytes) else object_header(each.kind, len(each.content)) + stored(each.content)
        for each in objects
    )
    return b"PACK" + struct.pack(">II", 2, len(objects)) + b"".join(spelled)


def _mode(node: bytes | Node) -> str:
    return node.mode if isinstance(node, Node) else "100644"
