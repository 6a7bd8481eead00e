"""Verify many exhibits at once. Integrity and trust are settled here, and only the replay is handed to a worker."""

import dataclasses
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from exhibit_format.contents import essential_blobs
from exhibit_format.envelope.archive import read_archive, write_archive
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.reader import Opened, open_archive
from exhibit_format.trust.policy import TrustPolicy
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
    from verifier.verify.replay import Replay

Item = TypeVar("Item")

_MOST_HELD = 64  # reports that wait for an earlier one; each holds its exhibit's trees


@dataclass(frozen=True)
class _Errand:
    """One replay. `carried` names those of the blobs that belong in the exhibit's own file."""

    envelope: bytes
    blobs: tuple[BlobFile, ...]
    carried: frozenset[str]
    options: ReplayOptions
    sandbox: SandboxName


@dataclass(frozen=True)
class Replayers:
    context: Context
    jobs: int | None
    cluster: "Cluster | None"

    def width(self) -> int:
        from verifier.batch.pool import local_jobs

        return self.cluster.width(self.jobs) if self.cluster else local_jobs(self.jobs, self.context.sandbox_name)

    def reports(
        self, items: Sequence[Item], verify: Callable[[Item, Checks], Report], checks: Checks
    ) -> Generator[Report, None, None]:
        """In the order of `items`."""
        if not self.cluster and (len(items) < 2 or self.width() < 2 or not checks.replay):
            yield from (verify(item, checks) for item in items)
            return
        from verifier.batch.pool import run_each

        def work(number: int, stop: Callable[[], bool]) -> Report:
            return verify(items[number], dataclasses.replace(checks, replayer=partial(self._replay, stop=stop)))

        held: dict[int, Report] = {}
        due = 0
        with closing(run_each(range(len(items)), work, lambda: self.width() if len(held) < _MOST_HELD else 0)) as done:
            for number, report in done:
                held[number] = report
                while due in held:
                    yield held.pop(due)
                    due += 1

    def _replay(self, opened: Opened, options: ReplayOptions, *, stop: Callable[[], bool]) -> "Replay":
        from verifier.sandbox.processes import call_limited
        from verifier.verify.blobs import gather_blobs

        carried = frozenset(essential_blobs(opened.predicate))
        blobs = gather_blobs(
            opened, carried | _environment_blobs(opened, options), options.blob_folders, self.context.cache
        )
        options = dataclasses.replace(options, blob_folders=())
        errand = _Errand(opened.archive.envelope, tuple(blobs.values()), carried, options, self.context.sandbox_name)
        if self.cluster:
            ended = self.cluster.on_a_worker(partial(_send, errand), stop)
        else:
            ended = call_limited(partial(_run, errand), None, stop=stop)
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
    if scheduler is None:
        yield Replayers(context, jobs, None)
        return
    from verifier.batch.cluster import connected

    with connected(scheduler) as cluster:
        yield Replayers(context, jobs, cluster)


def _environment_blobs(opened: Opened, options: ReplayOptions) -> set[str]:
    """Those that this kind of replay uses."""
    if not isinstance(environment := opened.predicate.environment, PythonEnvironment):
        return set()
    wheels = {wheel.sha256 for wheel in environment.wheels}
    if not options.python:
        return wheels | {environment.runtime.pack}
    return wheels | {wheel.sha256 for wheel in environment.build_wheels if environment.projects}


def _send(errand: _Errand, worker: "Worker") -> "Ended[tuple[Replay, bytes]]":
    worker.send(errand.blobs)
    return worker.call(partial(_run_from_cache, errand), None)


def _run_from_cache(errand: _Errand) -> tuple["Replay", bytes]:
    cache = Cache()
    blobs = tuple(BlobFile(each.blob, cache.blob_path(each.blob.sha256)) for each in errand.blobs)
    return _run(dataclasses.replace(errand, blobs=blobs))


def _run(errand: _Errand) -> tuple["Replay", bytes]:
    """From the very statement that was trusted, which pins all else, and not from a path that may have changed."""
    from verifier.verify.replay import replay

    blobs = {each.blob.sha256: each for each in errand.blobs}
    with scratch_folder() as scratch:
        with (path := scratch / "thin.exf").open("w+b") as file:
            write_archive(file, errand.envelope, {digest: blobs[digest].chunks() for digest in errand.carried}, {})
        opened = open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=True)
        found = replay(dataclasses.replace(opened, blobs=blobs), errand.options, Context(errand.sandbox))
    return found, found.divergence.log.read_bytes() if found.divergence and found.divergence.log else b""
