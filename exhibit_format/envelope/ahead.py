"""Overlap two stages of work on large data. Hashing and zstd release the interpreter's lock, so a thread is enough."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Queue

from exhibit_format.limits import MIB

_MIN_BYTES_FOR_A_THREAD = 64 * MIB
_MAX_WAITING_CHUNKS = 8


@contextmanager
def made_ahead(chunks: Iterator[bytes], total_bytes: int) -> Iterator[Iterator[bytes]]:
    """Provide the same chunks, while a thread already makes the next ones.

    An error is raised at the place where it would have been without the thread. No thread outlives the block.
    """
    if total_bytes < _MIN_BYTES_FOR_A_THREAD:
        yield chunks
        return
    waiting: Queue[bytes | BaseException | None] = Queue(_MAX_WAITING_CHUNKS)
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
