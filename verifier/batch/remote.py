"""What a Dask worker is asked to do. It keeps blobs in its own cache, and runs each job in a child process."""

import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from exhibit_format.errors import CannotRun
from exhibit_format.model.blobs import Blob, BlobFile
from exhibit_format.version import PRODUCER
from verifier.sandbox.processes import Ended, as_exhibit_error, call_limited
from verifier.support.cache import Cache

T = TypeVar("T")

PIECE_BYTES = 4 << 20  # so that no process holds a whole blob in memory


def serve(producer: str, call: bytes) -> bytes:
    """Run a pickled call, and return the pickled pair of its value and its error."""
    try:
        if producer != PRODUCER:
            raise CannotRun("worker-unfit", f"it has {PRODUCER}", f"install {producer} on every worker")
        return pickle.dumps((pickle.loads(call)(), None))
    except Exception as error:
        return pickle.dumps((None, as_exhibit_error(error)))


def missing_blobs(blobs: Sequence[Blob]) -> list[Blob]:
    """Return those of the blobs that this worker's cache does not have."""
    cache = Cache()
    return [blob for blob in blobs if not cache.find_blob(blob)]


def receive(blob: Blob, start: int, piece: bytes) -> None:
    """Store one piece of a blob. Pieces come in order, and the last one puts the blob in the cache."""
    from distributed import get_worker

    part = Path(get_worker().local_directory, f"exf-{blob.sha256}")
    with part.open("r+b" if start else "wb") as file:
        os.pwrite(file.fileno(), piece, start)
    if start + PIECE_BYTES >= blob.size:
        try:
            Cache().keep_blob(BlobFile(blob, part))
        finally:
            part.unlink()


def piece_of(source: BlobFile, start: int) -> bytes:
    """Return the piece of a blob that begins at `start`."""
    with source.path.open("rb") as file:
        file.seek(source.offset + start)
        return file.read(min(PIECE_BYTES, source.blob.size - start))


def call_in_child(call: Callable[[], T], seconds: float | None) -> Ended[T]:
    """Run a call in a child process, which is ended if the task is cancelled."""
    from distributed import get_worker

    worker = get_worker()
    key = worker.get_current_task()

    def is_cancelled() -> bool:
        """Return whether the coordinator gave up or is gone. Dask cannot interrupt a task, and only marks it."""
        task = worker.state.tasks.get(key)
        return task is None or task.state == "cancelled"

    return call_limited(call, seconds, stop=is_cancelled)
