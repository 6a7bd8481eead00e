"""Pack every fix of a manifest that has no result yet. Only this process, the coordinator, holds the key."""

import dataclasses
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import asdict

from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.model.collection import MEMBERS
from verifier.batch.attempt import Attempt, BatchOptions, Sources, attempt_fix, attempt_sources, gather_sources
from verifier.batch.checkpoints import Checkpoints, Result, open_checkpoints, refuse_changes
from verifier.batch.cluster import Cluster, Worker, connected
from verifier.batch.filing import Filer
from verifier.batch.manifest import Fix, Manifest
from verifier.batch.pool import local_jobs, run_each
from verifier.batch.relay import relay_events
from verifier.batch.report import BatchReport, write_report
from verifier.ecosystems.registry import describe_environment
from verifier.sandbox.parallel import available_cores
from verifier.sandbox.processes import Ended, call_limited
from verifier.source.secret_files import secret_warnings
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.wording import counted

# Errors with these reasons would fail every fix alike, so they stop the batch and count against none.
_MACHINE_FAULTS = frozenset({"no-sandbox", "no-space", "no-git"})


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How a batch is run, as opposed to what it asks for. Any of this may differ when it is resumed."""

    jobs: int | None = None
    scheduler: str | None = None
    seconds_each: float | None = None
    seconds_in_all: float | None = None
    update: bool = False
    retry: bool = False


def run_batch(
    manifest: Manifest,
    folder: Path,
    signer: Signer | None,
    options: BatchOptions,
    schedule: Schedule,
    progress: Progress,
) -> BatchReport:
    """Pack the fixes that have no result yet into the collection in `folder`. A probe takes no signer."""
    with open_checkpoints(folder, probe=options.probe) as checkpoints:
        if not schedule.update and not options.probe:
            refuse_changes(checkpoints.plan(), manifest.fixes, folder)
        filer = Filer(folder, checkpoints, signer)
        results = filer.recover(manifest.fixes)
        checkpoints.save_plan(manifest.fixes)
        if schedule.retry:
            results = {name: each for name, each in results.items() if each.verdict}
        names = [fix.name for fix in manifest.fixes]
        report = BatchReport(names, results, checkpoints, options.probe, manifest.notes, selection=manifest.selection)
        waiting = [fix for fix in manifest.fixes if fix.name not in results]
        author = signer and signer.public_key.fingerprint
        progress.event("batch", {"fixes": len(manifest.fixes), "probe": options.probe, "signer": author})
        for result in report.done:
            progress.event("filed", _filed_fields(result, folder))
        try:
            if waiting:
                with connected(schedule.scheduler) as cluster:
                    workers = _Workers(manifest.folder, checkpoints, options, schedule, cluster, progress)
                    _pack_all(waiting, workers, filer, report, folder, progress)
        except ExhibitError as error:
            if not results:
                raise
            report.stopped_by = error
        finally:
            write_report(report, checkpoints.report, public=False)
        return report


class _Workers:
    """Attempts fixes in child processes, or on a cluster if there is one."""

    def __init__(
        self,
        manifest_folder: Path,
        checkpoints: Checkpoints,
        options: BatchOptions,
        schedule: Schedule,
        cluster: Cluster | None,
        progress: Progress,
    ) -> None:
        self.schedule = schedule
        self._manifest_folder = manifest_folder
        self._scratch = checkpoints.scratch
        self._options = options
        self._cluster = cluster
        self._progress = progress
        self._reading = threading.Semaphore(available_cores())
        self._cache = Cache()
        self._cache.blob_path("")  # marks it as in use, so that no prune comes between a worker and the signing

    def width(self) -> int:
        """Return how many fixes may be attempted at once."""
        if self._cluster:
            return self._cluster.width(self.schedule.jobs)
        return local_jobs(self.schedule.jobs, self._options.sandbox)

    def source_path(self, fix: Fix) -> Path:
        return self._scratch / fix.name

    def attempt(self, fix: Fix, stop: Callable[[], bool]) -> tuple[Ended[Attempt], float]:
        """Return how the attempt at a fix ended, and how many seconds it took."""
        began = time.monotonic()
        self._progress.event("fix", {"fix": fix.name})
        ended = self._on_cluster(fix, self._cluster, stop) if self._cluster else self._in_child(fix, stop)
        if ended.error and ended.error.reason in _MACHINE_FAULTS and not fix.request.environment.image:
            raise ended.error
        return ended, time.monotonic() - began

    def _in_child(self, fix: Fix, stop: Callable[[], bool]) -> Ended[Attempt]:
        """Attempt a fix in a child process, and pass its events on while waiting for it."""
        path = self._scratch / f"{fix.name}@events"  # no fix's name has that sign
        call = partial(attempt_fix, fix, self._options, self.source_path(fix), path)
        with path.open("w+b") as events:

            def relay_and_ask_to_stop() -> bool:
                relay_events(events, fix.name, self._progress)
                return stop()

            seconds = self.schedule.seconds_each
            ended = call_limited(call, seconds, cwd=self._manifest_folder, stop=relay_and_ask_to_stop)
            relay_events(events, fix.name, self._progress)
        path.unlink()
        return ended

    def _on_cluster(self, fix: Fix, cluster: Cluster, stop: Callable[[], bool]) -> Ended[Attempt]:
        """Read a fix here, and prove it on a worker in the time that is left."""
        seconds = self.schedule.seconds_each
        with self._reading:
            began = time.monotonic()
            call = partial(gather_sources, fix, self._options, self.source_path(fix))
            read = call_limited(call, seconds, cwd=self._manifest_folder, stop=stop)
        if not read.value:
            return Ended(None, read.error, read.output)
        left = seconds and max(1, round(seconds - (time.monotonic() - began)))
        ended = cluster.on_a_worker(partial(self._prove_on_worker, read.value, left), stop)
        return dataclasses.replace(ended, output=read.output + ended.output)

    def _prove_on_worker(self, sources: Sources, seconds: float | None, worker: Worker) -> Ended[Attempt]:
        """Send the sources to a worker, and bring back its attempt with the blobs that signing needs."""
        worker.send([sources.pack])
        ended = worker.call(partial(attempt_sources, sources, self._options), seconds)
        attempt = ended.value
        if not attempt or self._options.probe:
            return ended
        # The ledger keeps no toolchain and no dependencies, so those of an UNCERTAIN pack stay on the worker.
        summary = describe_environment(attempt.parts["environment"])
        not_needed = summary.blob_names if summary and attempt.claim.reason else {}
        blobs = tuple(
            each if each.blob.sha256 in not_needed else worker.fetch(each, self._cache) for each in attempt.blobs
        )
        # The states come from us and not from the worker, so its records have to fit the code that we asked about.
        ours = {name: sources.intake[name] for name in ("states", "submodules", "name", "repository")}
        attempt = dataclasses.replace(attempt, parts=attempt.parts | ours, source=sources.pack, blobs=blobs)
        attempt = dataclasses.replace(attempt, withheld_blobs=sources.withheld_blobs)
        return dataclasses.replace(ended, value=attempt)


def _pack_all(
    fixes: list[Fix], workers: _Workers, filer: Filer, report: BatchReport, folder: Path, progress: Progress
) -> None:
    """Attempt each fix, and file its result as soon as it ends."""
    if report.results:
        progress.note(f"resuming: {len(report.results):,} of {counted(len(report.names), 'fix', 'fixes')} done before")
    progress.step(f"{'Probing' if report.probe else 'Packing'} {counted(len(fixes), 'fix', 'fixes')}", len(fixes))
    with closing(run_each(fixes, workers.attempt, workers.width, workers.schedule.seconds_in_all)) as attempts:
        for fix, (ended, seconds) in attempts:
            if ended.value:  # a worker's own notes reach only the fix's log
                for warning in secret_warnings(ended.value.secrets):
                    progress.note(f"{fix.name}: {warning}")
            result = filer.file(fix, ended, seconds)
            report.results[fix.name] = result
            workers.source_path(fix).unlink(missing_ok=True)
            note = f"[{len(report.results)}/{len(report.names)}] {fix.name}: {_summary(result, report.probe)}"
            progress.event("filed", _filed_fields(result, folder), note)
            progress.advance()


def _filed_fields(result: Result, folder: Path) -> dict[str, object]:
    """Return the fields of the event for a result. `file` is its exhibit, if the collection has one."""
    file = folder / MEMBERS / f"{result.id}.exf" if result.is_member and result.id else None
    return asdict(result) | {"file": file}


def _summary(result: Result, probe: bool) -> str:
    """Return a result as one line of progress."""
    if not result.verdict:
        word = "failed before the judge"
    elif probe:
        word = "reached the judge"
    else:
        word = result.verdict
    return f"{word} ({result.reason}): {result.message}" if result.reason else word
