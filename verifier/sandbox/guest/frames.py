"""The one channel between the host and a sandbox: frames of a kind, a length and that many bytes."""

from __future__ import annotations

import struct

# To the sandbox.
PLAN, START, INPUT, WINDOW = b"P", b"S", b"I", b"W"
# In both directions: a file's type and path, then its bytes.
FILE, DATA = b"F", b"D"
# From the sandbox.
LOG, STDOUT, EVENTS, TOUCHED, EXIT = b"L", b"O", b"E", b"T", b"X"

REGULAR, EXECUTABLE, LINK, FOLDER = b"f", b"x", b"l", b"d"

HEADER = struct.Struct(">cI")
MAX_PAYLOAD = 2 << 20


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


class Decoder:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[bytes, bytes]]:
        """The frames that `data` completes."""
        self._buffer += data  # in place: a long frame arrives in many pieces
        buffer, start, found = self._buffer, 0, []
        while len(buffer) - start >= HEADER.size:
            kind, length = HEADER.unpack_from(buffer, start)
            if length > MAX_PAYLOAD:
                raise ValueError("a frame is too long")
            end = start + HEADER.size + length
            if end > len(buffer):
                break
            found.append((kind, bytes(buffer[start + HEADER.size : end])))
            start = end
        del buffer[:start]
        return found
