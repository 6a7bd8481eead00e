"""A Dask cluster whose workers share no disk with us.

Each task is tied to a worker that we choose, since its blobs have to be in that worker's cache first. That is also why
a blob travels to a worker once, and why one that dies costs only the jobs that it was running.
"""

import logging
import pickle
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from exhibit_format.atomic import replacing
from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.model.blobs import BlobFile
from exhibit_format.version import PRODUCER
from verifier.batch import remote
from verifier.sandbox.processes import Ended, Stopped
from verifier.support.cache import Cache
from verifier.support.credentials import redact

T = TypeVar("T")

_ADDRESS = re.compile(r"(?:(?:tcp|tls|ws|wss)://)?[^\s/]+:\d{1,5}")
_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 0.5
_TRANSFER_SECONDS = 30
_MAX_WORKERS_TRIED = 3  # a job that ends this many workers is probably the cause
_INSTALL = f"install {PRODUCER} beside the scheduler and every worker"


class _WorkerLost(Exception):
    """The worker died while it had a job."""


@contextmanager
def connected(address: str | None) -> Iterator["Cluster | None"]:
    """Yield the cluster whose scheduler is at an address, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise CannotRun("no-dask", "--scheduler needs Dask", "pip install 'exhibit-format[dask]'") from None
    if not _ADDRESS.fullmatch(address):
        raise UsageError("bad-option", f"--scheduler takes an address such as tcp://HOST:8786, not {redact(address)!r}")
    for name in ("distributed", "distributed.client"):  # what matters reaches the user as our own error
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        message = f"no Dask scheduler answers at {redact(address)}: {error}"
        raise CannotRun("no-scheduler", message, "give the address that `dask scheduler` printed") from None
    try:
        yield Cluster(client)
    finally:
        with suppress(Exception):
            client.close()  # type: ignore[no-untyped-call]


class Cluster:
    """A connection to a Dask scheduler, which keeps count of each worker's busy threads."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._guard = threading.Lock()
        self._busy: Counter[str] = Counter()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._threads: dict[str, int] = {}
        self._listed_at = -_POLL_SECONDS
        self._last_seen = time.monotonic()

    def width(self, limit: int | None) -> int:
        """Return how many jobs may run at once: one for each thread of each worker, up to `limit`."""
        threads = max(1, sum(self.threads().values()))
        return min(threads, limit or threads)

    def threads(self) -> dict[str, int]:
        """Return the number of threads of each live worker, by its address."""
        with self._guard:
            if time.monotonic() - self._listed_at >= _POLL_SECONDS:
                try:
                    self._threads = dict(self.client.nthreads())
                except Exception:  # Dask has no one class for it
                    raise _scheduler_lost() from None
                self._listed_at = time.monotonic()
                if self._threads:
                    self._last_seen = self._listed_at
            return self._threads

    def lock(self, name: str) -> threading.Lock:
        """Return the lock for transfers to one worker, or of one blob."""
        with self._guard:
            return self._locks[name]

    def on_a_worker(self, job: Callable[["Worker"], Ended[T]], stop: Callable[[], bool]) -> Ended[T]:
        """Run a job on a free worker. If that worker dies, the job starts again on another."""
        for _ in range(_MAX_WORKERS_TRIED):
            address = self._take_thread(stop)
            try:
                return job(Worker(self, address, stop))
            except _WorkerLost:
                time.sleep(_POLL_SECONDS)  # until the list of workers is fresh
            finally:
                with self._guard:
                    self._busy[address] -= 1
        hint = "look at the workers' logs; they may be short of memory"
        return Ended(None, CannotRun("worker-lost", f"{_MAX_WORKERS_TRIED} workers died while they had this job", hint))

    def _take_thread(self, stop: Callable[[], bool]) -> str:
        """Wait for a free thread, count it as busy, and return its worker's address."""
        while not stop():
            if threads := self.threads():
                with self._guard:
                    address = min(threads, key=lambda each: self._busy[each] / threads[each])
                    if self._busy[address] < threads[address]:
                        self._busy[address] += 1
                        return address
            elif time.monotonic() - self._last_seen > _SECONDS_WITHOUT_WORKERS:
                message = f"the cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds"
                raise CannotRun("no-workers", message, "start one with `dask worker ADDRESS`, and run this again")
            time.sleep(_POLL_SECONDS)
        raise Stopped


class Worker:
    """One thread of one worker, for the length of a job."""

    def __init__(self, cluster: Cluster, address: str, stop: Callable[[], bool]) -> None:
        self._cluster = cluster
        self._address = address
        self._stop = stop

    def send(self, blobs: Iterable[BlobFile]) -> None:
        """Put the blobs in the worker's cache, unless they are there."""
        sources = {each.blob.sha256: each for each in blobs}
        with self._cluster.lock(self._address):
            for blob in self._submit(partial(remote.missing_blobs, [each.blob for each in sources.values()])):
                with sources[blob.sha256].path.open("rb") as file:
                    file.seek(sources[blob.sha256].offset)
                    for start in range(0, blob.size or 1, remote.PIECE_BYTES):
                        piece = file.read(min(remote.PIECE_BYTES, blob.size - start))
                        self._submit(partial(remote.receive, blob, start, piece))

    def call(self, call: Callable[[], T], seconds: float | None) -> Ended[T]:
        """Run a call in a child process on the worker, for at most `seconds`."""
        return self._submit(partial(remote.call_in_child, call, seconds))

    def fetch(self, remote_file: BlobFile, cache: Cache) -> BlobFile:
        """Bring a blob from the worker's disk into our cache, unless it is there. It is hashed whenever it is read."""
        blob = remote_file.blob
        with self._cluster.lock(blob.sha256):
            if not cache.find_blob(blob):
                with replacing(cache.blob_path(blob.sha256)) as file:
                    for start in range(0, blob.size, remote.PIECE_BYTES):
                        file.write(self._submit(partial(remote.piece_of, remote_file, start)))
        return BlobFile(blob, cache.blob_path(blob.sha256))

    def _submit(self, call: Callable[[], T]) -> T:
        """Run a call in the worker's own process, and return its value or raise its error."""
        # As bytes, so that Dask does not take the arguments apart in search of its own objects.
        try:
            future = self._cluster.client.submit(
                remote.serve, PRODUCER, pickle.dumps(call), workers=[self._address], pure=False
            )
        except Exception:
            raise _scheduler_lost() from None
        try:
            value: T
            value, error = pickle.loads(self._wait_for(future))
        finally:
            future.release()  # the worker ends a job that nobody waits for
        if error:
            raise type(error)(error.reason, f"the worker {self._address}: {error.message}", error.hint)
        return value

    def _wait_for(self, future: Any) -> bytes:
        """Return a task's result. Raise `_WorkerLost` if the worker dies, and `Stopped` if we give up."""
        from distributed import KilledWorker

        while True:
            try:
                return bytes(future.result(_TRANSFER_SECONDS if future.done() else _POLL_SECONDS))
            except TimeoutError:
                pass
            except (KilledWorker, CancelledError, OSError):
                self._cluster.threads()
                raise _WorkerLost from None
            except Exception as error:
                raise CannotRun("worker-unfit", f"the cluster cannot run exf: {error}", _INSTALL) from None
            if self._stop():
                raise Stopped
            if self._address not in self._cluster.threads():
                raise _WorkerLost


def _scheduler_lost() -> CannotRun:
    return CannotRun("no-scheduler", "the Dask scheduler no longer answers", "run this again when it is back")
