"""Pack every fix of a manifest that has no result yet. Only this process, the coordinator, holds the key."""

import dataclasses
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from exhibit_format.envelope.keys import Signer
from exhibit_format.errors import ExhibitError
from exhibit_format.model.environment import PythonEnvironment
from verifier.batch.attempt import Attempt, BatchOptions, Sources, attempt_fix, attempt_sources, gather_sources
from verifier.batch.checkpoints import Checkpoints, Result, holding, refuse_changes
from verifier.batch.cluster import Cluster, Worker, connected
from verifier.batch.filing import Filer
from verifier.batch.manifest import Fix, Manifest
from verifier.batch.pool import local_jobs, run_each
from verifier.batch.report import BatchReport, write_report
from verifier.sandbox.parallel import available_cores
from verifier.sandbox.processes import Ended, call_limited
from verifier.source.secret_files import secret_warnings
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.wording import counted

# These are about the machine. They would fail every fix alike, so they stop the batch and count against none.
_ABOUT_THE_MACHINE = frozenset({"no-sandbox", "no-space", "no-git"})


@dataclass(frozen=True, kw_only=True)
class Pace:
    """How a batch is run, as opposed to what it asks for. Any of this may differ when it is resumed."""

    jobs: int | None = None
    scheduler: str | None = None
    seconds_each: float | None = None
    seconds_in_all: float | None = None
    update: bool = False
    retry: bool = False


def run_batch(
    manifest: Manifest, folder: Path, signer: Signer | None, terms: BatchOptions, pace: Pace, progress: Progress
) -> BatchReport:
    """A probe takes no signer."""
    with holding(folder, probe=terms.probe) as checkpoints:
        if not pace.update and not terms.probe:
            refuse_changes(checkpoints.plan(), manifest.fixes, folder)
        filer = Filer(folder, checkpoints, signer)
        results = filer.recover(manifest.fixes)
        checkpoints.save_plan(manifest.fixes)
        results = {name: each for name, each in results.items() if each.verdict or not pace.retry}
        report = BatchReport([fix.name for fix in manifest.fixes], results, checkpoints, terms.probe, manifest.notes)
        try:
            if waiting := [fix for fix in manifest.fixes if fix.name not in results]:
                with connected(pace.scheduler) as cluster:
                    workers = _Workers(manifest.folder, checkpoints, terms, pace, cluster)
                    _work_through(waiting, workers, filer, report, progress)
        except ExhibitError as error:
            if not results:
                raise
            report.stopped_by = error
        finally:
            write_report(report, checkpoints.report, public=False)
        return report


class _Workers:
    def __init__(
        self, home: Path, checkpoints: Checkpoints, terms: BatchOptions, pace: Pace, cluster: Cluster | None
    ) -> None:
        self.pace = pace
        self._home, self._scratch, self._terms, self._cluster = home, checkpoints.scratch, terms, cluster
        self._reading = threading.Semaphore(available_cores())
        self._cache = Cache()
        self._cache.blob_path("")  # marks it as in use, so that no prune comes between a worker and the signing

    def width(self) -> int:
        if self._cluster:
            return self._cluster.width(self.pace.jobs)
        return local_jobs(self.pace.jobs, self._terms.sandbox)

    def source_path(self, fix: Fix) -> Path:
        return self._scratch / fix.name

    def attempt(self, fix: Fix, stop: Callable[[], bool]) -> tuple[Ended[Attempt], float]:
        began = time.monotonic()
        if self._cluster:
            ended = self._on_cluster(fix, self._cluster, stop)
        else:
            call = partial(attempt_fix, fix, self._terms, self.source_path(fix))
            ended = call_limited(call, self.pace.seconds_each, cwd=self._home, stop=stop)
        if ended.error and ended.error.reason in _ABOUT_THE_MACHINE and not fix.request.environment.image:
            raise ended.error
        return ended, time.monotonic() - began

    def _on_cluster(self, fix: Fix, cluster: Cluster, stop: Callable[[], bool]) -> Ended[Attempt]:
        seconds = self.pace.seconds_each
        with self._reading:
            began, call = time.monotonic(), partial(gather_sources, fix, self._terms, self.source_path(fix))
            read = call_limited(call, seconds, cwd=self._home, stop=stop)
        if not read.value:
            return Ended(None, read.error, read.output)
        left = seconds and max(1, round(seconds - (time.monotonic() - began)))
        ended = cluster.on_a_worker(partial(self._prove_there, read.value, left), stop)
        return dataclasses.replace(ended, output=read.output + ended.output)

    def _prove_there(self, sources: Sources, seconds: float | None, worker: Worker) -> Ended[Attempt]:
        worker.send([sources.pack])
        ended = worker.call(partial(attempt_sources, sources, self._terms), seconds)
        if not (attempt := ended.value) or self._terms.probe:
            return ended
        environment = attempt.parts["environment"]
        builds = (
            {each.pack for each in environment.builds.values()} if isinstance(environment, PythonEnvironment) else ()
        )
        # The ledger keeps no interpreter and no wheels, so an UNCERTAIN pack leaves those where they are.
        blobs = tuple(
            worker.fetch(each, self._cache) if not attempt.claim.reason or each.blob.sha256 in builds else each
            for each in attempt.blobs
        )
        # What was asked about is not the worker's to say. Its records have to fit our own states.
        ours = {name: sources.intake[name] for name in ("states", "submodules", "name", "repository")}
        attempt = dataclasses.replace(attempt, parts=attempt.parts | ours, source=sources.pack, blobs=blobs)
        return dataclasses.replace(ended, value=attempt)


def _work_through(fixes: list[Fix], workers: _Workers, filer: Filer, report: BatchReport, progress: Progress) -> None:
    if report.results:
        progress.note(f"resuming: {len(report.results):,} of {counted(len(report.names), 'fix', 'fixes')} done before")
    progress.step(f"{'Probing' if report.probe else 'Packing'} {counted(len(fixes), 'fix', 'fixes')}", len(fixes))
    with closing(run_each(fixes, workers.attempt, workers.width, workers.pace.seconds_in_all)) as attempts:
        for fix, (ended, seconds) in attempts:
            if ended.value:  # a worker's own notes reach only the fix's log
                for warning in secret_warnings(ended.value.secrets):
                    progress.note(f"{fix.name}: {warning}")
            result = report.results[fix.name] = filer.file(fix, ended, seconds)
            workers.source_path(fix).unlink(missing_ok=True)
            progress.note(f"[{len(report.results)}/{len(report.names)}] {fix.name}: {_in_brief(result, report.probe)}")
            progress.advance()


def _in_brief(result: Result, probe: bool) -> str:
    word = "failed before the judge" if not result.verdict else "reached the judge" if probe else result.verdict
    return f"{word} ({result.reason}): {result.message}" if result.reason else word
