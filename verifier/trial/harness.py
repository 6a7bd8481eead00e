"""The one way that tests are run: by pack, verify, witness and everything that puts an exhibit to work."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import SYMLINK, Tree
from exhibit_format.model.environment import PytestRun, PythonEnvironment
from exhibit_format.model.records import RunRecord, Trace
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.flip1.results import CODE_ENDINGS
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.install.layers import importable_names
from verifier.ecosystems.python.runners.events import read_session, read_trace
from verifier.sandbox.base import Sandbox, System
from verifier.sandbox.job import Job, native_path, run_job

_MOST_CHANGED_PATHS = 200


@dataclass(frozen=True)
class Run:
    record: RunRecord
    log: bytes
    collected: Sequence[str]
    ceiling: str | None  # the verifier's own, if one ended the run


@dataclass(frozen=True)
class Harness:
    sandbox: Sandbox
    system: System
    environment: PythonEnvironment
    settings: PytestRun
    sides: Sides
    builds: Mapping[str, Tree]

    def __post_init__(self) -> None:
        taken = importable_names(self.system) if self.builds else frozenset()
        for side, build in self.builds.items():
            tracked = self.sides.trees[side].files
            check_build_tree(build.files, tracked, self.environment, self.sides.is_test_file, taken_names=taken)

    def run(self, side: str, tests: Sequence[str], seed: int = 1, *, exact: bool = True) -> Run:
        """Unless `exact`, each of `tests` selects all the tests below it."""
        started = time.monotonic()
        outcome = run_job(self.sandbox, self.job(side, tests, seed, exact=exact))
        session = read_session(outcome.events)
        timed_out = outcome.supervised and outcome.stopped == "time"
        ceiling = None if timed_out or (outcome.supervised and not outcome.stopped) else outcome.stopped or "sandbox"
        ceiling = ceiling or session.ceiling
        changed = frozenset(outcome.changed)
        record = RunRecord(
            side=side,
            tree=self.sides.ids[side],
            hash_seed=seed,
            ending="stopped" if ceiling else "timeout" if timed_out else "exited",
            exit_status=outcome.status,
            reported_status=session.status,
            collection=tuple(session.collection),
            tests=tuple(session.tests.values()),
            changed=self._worst_first(outcome.changed),
            restored=self._worst_first([path for path in outcome.touched if path not in changed]),
            milliseconds=round(1000 * (time.monotonic() - started)),
        )
        return Run(record, outcome.log, session.collected, ceiling)

    def trace(self, side: str, tests: Sequence[str], *, slowdown: int) -> Trace:
        outcome = run_job(self.sandbox, self.job(side, tests, 1, trace=True, slowdown=slowdown))
        tree = self.sides.trees[side]
        files = tree.files.keys() | (self.builds[side].files.keys() if self.builds else set())
        links = {path: paths.to_text(tree.read(path)) for path, entry in tree.files.items() if entry.mode == SYMLINK}
        called, loaded = read_trace(outcome.events, files, links, self.sides.is_test_file)
        return Trace(side=side, tree=self.sides.ids[side], called=called, loaded=loaded)

    def job(
        self, side: str, tests: Sequence[str], seed: int, *, exact: bool = True, trace: bool = False, slowdown: int = 1
    ) -> Job:
        """Nothing in it but the trees depends on the side."""
        settings, environment = self.settings, self.environment
        request = {
            "config": self.sides.config and native_path(self.sides.config),
            "directory": native_path(settings.directory),
            "args": settings.args,
            "files": [native_path(module) for module in dict.fromkeys(map(file_of, tests))],
            "select": list(tests),
            "exact": exact,
            "seed": seed,
            "trace": trace,
            "most_processes": self.sandbox.ceilings.processes,
            "package_folders": {name: native_path(folder) for name, folder in environment.package_folders.items()},
        }
        return Job(
            system=self.system,
            tree=self.sides.trees[side],
            build=self.builds.get(side),
            script="run_pytest",
            request=request,
            directory=settings.directory,
            env={**settings.env, "PYTHONHASHSEED": str(seed)},
            import_paths=list(dict.fromkeys([*environment.import_paths, settings.directory])),
            package_folders=environment.package_folders,
            seconds=settings.timeout_seconds * slowdown,
            startup="tracer" if trace else None,
        )

    def _worst_first(self, changed: Sequence[str]) -> tuple[str, ...]:
        """A record has room for only so many paths, and harmless ones must not crowd out those that the judge minds."""

        def harmless(path: str) -> tuple[bool, bool]:
            return not path.endswith(CODE_ENDINGS), not (self.sides.is_test_file(path) or path in self.sides.changed)

        return tuple(sorted(changed, key=harmless)[:_MOST_CHANGED_PATHS])
