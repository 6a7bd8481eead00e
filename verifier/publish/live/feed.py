"""The HTML of a live page, between the work that writes it and the browsers that read it.

What is settled goes to the end of a file, and what is under way is one piece in memory that the next replaces. Each
reader keeps its own place, so the work never waits for a reader and nothing is queued for one.
"""

import errno
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

HEARTBEAT_SECONDS = 10  # live.css shows the `heartbeat` if three of these pass with nothing after it
_PAUSE_SECONDS = 0.3  # between two updates for one reader, so that a burst of changes is sent as one
_CHUNK_BYTES = 1 << 16


class Feed:
    """A page that grows. `heartbeat` is the HTML that follows each update, and is repeated while nothing happens."""

    def __init__(self, path: Path, heartbeat: str) -> None:
        self.path = path
        self._heartbeat = heartbeat.encode()
        self._file = path.open("wb", buffering=0)
        self._size = 0
        self._status = b""
        self._is_closed = False
        self._changed = threading.Condition()

    @property
    def size(self) -> int:
        """How many bytes are settled."""
        return self._size

    def append(self, html: str) -> None:
        """Add HTML that stays on the page."""
        data = html.encode()
        with self._changed:
            if self._file.write(data) != len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path))
            self._size += len(data)
            self._changed.notify_all()

    def set_status(self, html: str) -> None:
        """Replace the HTML that says what is under way."""
        with self._changed:
            self._status = html.encode()
            self._changed.notify_all()

    def close(self) -> None:
        """End the page. Each reader still gets what it lacks."""
        with self._changed:
            self._is_closed = True
            self._file.close()
            self._changed.notify_all()

    def read(self) -> Iterator[bytes]:
        """Yield the page so far, and then each change until the feed is closed."""
        sent_status = b""
        with self.path.open("rb", buffering=0) as file:
            while True:
                with self._changed:
                    if (self._size, self._status, self._is_closed) == (file.tell(), sent_status, False):
                        self._changed.wait(HEARTBEAT_SECONDS)
                    size, status, is_closed = self._size, self._status, self._is_closed
                while chunk := file.read(min(size - file.tell(), _CHUNK_BYTES)):
                    yield chunk
                if is_closed:
                    return
                if status != sent_status:
                    yield status
                    sent_status = status
                yield self._heartbeat
                time.sleep(_PAUSE_SECONDS)
