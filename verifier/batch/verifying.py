"""Verify many exhibits at once. Integrity and trust are settled here, and only the replay is handed to a worker."""

import dataclasses
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from exhibit_format.contents import essential_blobs
from exhibit_format.envelope.archive import read_archive, write_archive
from exhibit_format.model.blobs import BlobFile
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import TrustPolicy
from verifier.ecosystems.registry import blobs_for_replay
from verifier.sandbox.choose import SandboxName
from verifier.sandbox.context import Context
from verifier.support.cache import Cache
from verifier.support.scratch import scratch_folder
from verifier.verify.options import ReplayOptions
from verifier.verify.verifying import Checks, Report

# Most calls verify one exhibit, so what runs many is imported where it is used.
if TYPE_CHECKING:
    from verifier.batch.cluster import Cluster, Worker
    from verifier.sandbox.processes import Ended
    from verifier.verify.replay_result import Replay

Item = TypeVar("Item")

_MAX_HELD_REPORTS = 64  # reports that wait for an earlier one; each holds its exhibit's trees


@dataclass(frozen=True)
class _ReplayTask:
    """One replay for another process. `carried` has the digests of the blobs that belong in the exhibit's file."""

    envelope: bytes
    blobs: Mapping[str, BlobFile]  # by the digest that the statement pins
    carried: frozenset[str]
    options: ReplayOptions
    sandbox: SandboxName


@dataclass(frozen=True)
class Replayers:
    """Runs replays side by side, in child processes or on a cluster."""

    context: Context
    jobs: int | None
    cluster: "Cluster | None"

    def width(self) -> int:
        """Return how many replays may run at once."""
        from verifier.batch.pool import local_jobs

        return self.cluster.width(self.jobs) if self.cluster else local_jobs(self.jobs, self.context.sandbox_name)

    def reports(
        self, items: Sequence[Item], verify: Callable[[Item, Checks], Report], checks: Checks
    ) -> Generator[Report, None, None]:
        """Verify each item, and yield the reports in the order of `items`."""
        if not self.cluster and (len(items) < 2 or self.width() < 2 or not checks.replay):
            yield from (verify(item, checks) for item in items)
            return
        from verifier.batch.pool import run_each

        def work(number: int, stop: Callable[[], bool]) -> Report:
            return verify(items[number], dataclasses.replace(checks, replayer=partial(self._replay, stop=stop)))

        held: dict[int, Report] = {}
        due = 0

        def width() -> int:
            return self.width() if len(held) < _MAX_HELD_REPORTS else 0

        with closing(run_each(range(len(items)), work, width)) as done:
            for number, report in done:
                held[number] = report
                while due in held:
                    yield held.pop(due)
                    due += 1

    def _replay(self, opened: Opened, options: ReplayOptions, *, stop: Callable[[], bool]) -> "Replay":
        """Replay an exhibit in another process, and keep the log of a divergence in our own cache."""
        from verifier.sandbox.processes import call_limited
        from verifier.verify.blobs import gather_blobs

        carried = frozenset(essential_blobs(opened.predicate))
        blobs = gather_blobs(
            opened, carried | _environment_blobs(opened, options), options.blob_folders, self.context.cache
        )
        options = dataclasses.replace(options, blob_folders=())
        task = _ReplayTask(opened.archive.envelope, blobs, carried, options, self.context.sandbox_name)
        if self.cluster:
            ended = self.cluster.on_a_worker(partial(_send, task), stop)
        else:
            ended = call_limited(partial(_run, task), None, stop=stop)
        if not ended.value:
            assert ended.error
            raise ended.error
        found, log = ended.value
        if not found.divergence:
            return found
        divergence = dataclasses.replace(found.divergence, log=self.context.cache.save_log("replay", log))
        return dataclasses.replace(found, divergence=divergence)


@contextmanager
def replayers(context: Context, jobs: int | None, scheduler: str | None) -> Iterator[Replayers]:
    """Yield the replayers of this machine, or those of the cluster at `scheduler`."""
    if scheduler is None:
        yield Replayers(context, jobs, None)
        return
    from verifier.batch.cluster import connected

    with connected(scheduler) as cluster:
        yield Replayers(context, jobs, cluster)


def _environment_blobs(opened: Opened, options: ReplayOptions) -> set[str]:
    """Return the digests of the environment's blobs that this kind of replay uses."""
    environment = opened.predicate.environment
    return blobs_for_replay(environment, independent=bool(options.toolchain))


def _send(task: _ReplayTask, worker: "Worker") -> "Ended[tuple[Replay, bytes]]":
    worker.send(task.blobs.values())
    return worker.call(partial(_run_from_cache, task), None)


def _run_from_cache(task: _ReplayTask) -> tuple["Replay", bytes]:
    cache = Cache()
    blobs = {pin: BlobFile(each.blob, cache.blob_path(each.blob.sha256)) for pin, each in task.blobs.items()}
    return _run(dataclasses.replace(task, blobs=blobs))


def _run(task: _ReplayTask) -> tuple["Replay", bytes]:
    """Replay the exhibit, and return the result with the log of any divergence.

    It is rebuilt from the statement that was trusted, which pins all else, since its file may have changed since.
    """
    from verifier.verify.replay import replay

    blobs = task.blobs
    with scratch_folder() as scratch:
        path = scratch / "thin.exf"
        with path.open("w+b") as file:
            write_archive(file, task.envelope, {digest: blobs[digest].chunks() for digest in task.carried}, {})
        opened = open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=True)
        found = replay(dataclasses.replace(opened, blobs=blobs), task.options, Context(task.sandbox))
    if found.divergence and found.divergence.log:
        return found, found.divergence.log.read_bytes()
    return found, b""
