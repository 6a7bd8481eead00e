"""Overlap two stages of work on large data. Hashing and zstd release the interpreter's lock, so a thread is enough."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Queue

from exhibit_format.limits import MIB

_MIN_BYTES_FOR_A_THREAD = 64 * MIB
_MAX_WAITING_BYTES = 8 * MIB  # each stage is the slower one on some kinds of data, and this evens that out


@contextmanager
def made_ahead(chunks: Iterator[bytes], total_bytes: int, chunk_bytes: int = MIB) -> Iterator[Iterator[bytes]]:
    """Provide the same chunks, of up to `chunk_bytes` each, while a thread already makes the next ones.

    An error is raised at the place where it would have been without the thread. No thread outlives the block.
    """
    if total_bytes < _MIN_BYTES_FOR_A_THREAD:
        yield chunks
        return
    waiting: Queue[bytes | BaseException | None] = Queue(_MAX_WAITING_BYTES // chunk_bytes)
    unwanted = threading.Event()

    def make() -> None:
        try:
            for chunk in chunks:
                waiting.put(chunk)
                if unwanted.is_set():
                    return
            waiting.put(None)
        except BaseException as error:
            waiting.put(error)

    def take() -> Iterator[bytes]:
        while True:
            item = waiting.get()
            if item is None:
                return
            if isinstance(item, BaseException):
                raise item
            yield item

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        yield take()
    finally:
        unwanted.set()
        while not waiting.empty():  # so that the thread is not blocked in its last put
            waiting.get()
        thread.join()
