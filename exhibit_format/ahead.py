"""Overlap two stages of work on large data. Hashing and zstd release the interpreter's lock, so a thread is enough."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import Queue

from exhibit_format.limits import MIB

_WORTH_A_THREAD_BYTES = 64 * MIB
_MOST_WAITING = 8


@contextmanager
def made_ahead(chunks: Iterator[bytes], total_bytes: int) -> Iterator[Iterator[bytes]]:
    """The same chunks, and the same error in the same place. No thread outlives the block."""
    if total_bytes < _WORTH_A_THREAD_BYTES:
        yield chunks
        return
    waiting: Queue[bytes | BaseException | None] = Queue(_MOST_WAITING)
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
        while (item := waiting.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        yield take()
    finally:
        unwanted.set()
        while not waiting.empty():  # makes room for the little that it may still put
            waiting.get()
        thread.join()
