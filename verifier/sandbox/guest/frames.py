"""The one channel between the host and a sandbox: frames of a kind, a length and that many bytes."""

import struct

# To the sandbox.
PLAN = b"P"  # the supervisor's instructions, as JSON
START = b"S"  # all files have been sent
INPUT = b"I"  # keystrokes for the terminal
WINDOW = b"W"  # the terminal's size

# In both directions.
FILE = b"F"  # a file's type and path
DATA = b"D"  # the next bytes of that file

# From the sandbox.
LOG = b"L"
STDOUT = b"O"  # only for a job that keeps its streams apart
EVENTS = b"E"
TOUCHED = b"T"  # the git id and the path of a given file that was written to
EXIT = b"X"  # how the job ended, as JSON

# The types of file.
REGULAR = b"f"
EXECUTABLE = b"x"
LINK = b"l"
FOLDER = b"d"

HEADER = struct.Struct(">cI")
MAX_PAYLOAD = 2 << 20


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


class Decoder:
    """Splits a stream of bytes into frames."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> "list[tuple[bytes, bytes]]":
        """Return the kind and the payload of each frame that `data` completes."""
        self._buffer += data  # in place: a long frame arrives in many pieces
        buffer = self._buffer
        start = 0
        found = []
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
