"""From a claim's trees and test modules to an environment: a small one first, and wider ones on request.

No code of the project runs here. Its build runs in the sandbox, and everything else is read from its files.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from packaging.requirements import Requirement

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment, TreeRef
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.ecosystems.python.install.layers import importable_names, prepare_system
from verifier.ecosystems.python.plan import missing_dependencies, pins, requests
from verifier.ecosystems.python.plan.builds import Builder, guess_import_paths, on_paths, write_builds
from verifier.ecosystems.python.plan.catalog import Catalog, Purpose
from verifier.ecosystems.python.plan.declared.limits import read_limits
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Target, distribution_of, in_tree, name_of, parse
from verifier.ecosystems.python.plan.declared.origins import read_origins
from verifier.ecosystems.python.plan.declared.venv import read_venv
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.needs import package_root, read_needs
from verifier.ecosystems.python.plan.notices import notice_warnings
from verifier.ecosystems.python.plan.origins import Origins, names_by_address, origins_in_sets
from verifier.ecosystems.python.plan.own_modules import OwnModules
from verifier.ecosystems.python.plan.repository import Repository
from verifier.ecosystems.python.plan.resolve import CANNOT_BE_HAD, Resolved, Resolver
from verifier.ecosystems.python.plan.selection import Selection
from verifier.ecosystems.python.plan.sides import Code, Sides
from verifier.ecosystems.python.plan.solver import Requirements, Solver
from verifier.ecosystems.python.wheels import drop_offenders
from verifier.sandbox.base import Sandbox
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.wording import abridged

MAX_WIDENINGS = 10  # a chain of imports reveals one missing module at a time

# The probe needs pytest 6, and earlier releases than these install on the given Python 3.x but break there.
_OLDEST_PYTEST = ((12, "pytest>=7.3.2"), (10, "pytest>=6.2.5"), (0, "pytest>=6"))


@dataclass(frozen=True)
class Plan:
    """`blobs` has the runtime, the wheels, the build wheels and the build pack, by SHA-256."""

    environment: PythonEnvironment
    blobs: dict[str, BlobFile]
    warnings: tuple[str, ...]


class Planner:
    """`trees` has each side with the fixed side's test files laid over. Call `first` before the other methods."""

    def __init__(
        self,
        trees: Mapping[str, Tree],
        test_modules: Sequence[str],
        changed: Collection[str],
        is_test_file: Callable[[str], bool],
        date: datetime,
        version: str | None,
        options: EnvironmentOptions,
        sandbox: Sandbox,
        cache: Cache,
        progress: Progress,
        *,
        native_toml: bool = True,
    ) -> None:
        """`native_toml` says whether pytest's configuration is read as pytest 9 does."""
        self._native_toml = native_toml
        self._trees = dict(sorted(trees.items(), key=lambda item: item[0] == "fixed"))
        self._test_modules, self._is_test_file, self._options = test_modules, is_test_file, options
        self._date, self._version = date, version
        self._sandbox, self._cache, self._progress = sandbox, cache, progress
        self._repositories = {side: Repository(tree, is_test_file) for side, tree in self._trees.items()}
        *_, self._main = self._repositories.values()
        self._changed = [path for path in sorted(changed) if path.endswith(".py") and not is_test_file(path)]
        requested = requests.requested_projects(self._main, options.projects)
        self._owners = requested or self._main.owners(test_modules, changed)
        self._venv = read_venv(options.from_venv) if options.from_venv else None
        self._loose_paths = self._first_loose_paths()
        self._plans: list[Plan] = []
        self._indirect: list[Requirement] = []  # what only other packages require, and the project has an address for

    def first(self) -> Plan:
        above = (folder for path in (*self._test_modules, *self._owners) for folder in paths.ancestors(path))
        homes = list(dict.fromkeys([*self._owners, *above, ""]))
        self._runtime = requests.capture_python(
            self._options, self._venv, self._main, homes, self._owners, self._date, self._cache, self._progress
        )
        self._target = Target(self._runtime.runtime.version, self._runtime.runtime.platform.partition("-")[2])
        self._start_resolving()
        code = self._sides.prepare(self._projects(), self._loose_paths)
        self._homes = homes
        self._read_declarations(homes)
        self._choose_first(code)
        self._plans = [self._plan()]
        return self._plans[0]

    def widen(self, trouble: MissingDependencies) -> Plan | None:
        """An environment that has not been tried yet and may do better, if the declarations offer one."""
        outside = self._outside(trouble)
        blamed = missing_dependencies.logged_modules(trouble.log) if trouble.log else trouble.modules
        only_own = blamed and not _names_something(outside)
        if only_own or len(self._plans) > MAX_WIDENINGS:
            return None
        for _ in self._widenings(outside):
            try:
                plan = self._plan()
            except CannotRun as error:
                if not error.reason.startswith(CANNOT_BE_HAD):
                    raise
                self._progress.note(f"a wider environment cannot be made: {error.message}")
                return None
            if all(plan.environment != earlier.environment for earlier in self._plans):
                self._plans.append(plan)
                return plan
        return None

    def newest(self) -> Plan | None:
        """For tests that pass on the buggy side: the fix may be for a dependency's next release.

        None if the author chose the versions, or there is no dependency to renew.
        """
        wheels = self._plans[-1].environment.wheels
        held = pins.runner_pins(wheels)
        if self._options.exclude_newer or self._venv or len(held) == len(wheels):
            return None
        try:
            code, resolved, warnings = self._solve(Solver(self._resolver(None)), held)
        except CannotRun:
            return None
        renewed = ["-".join(wheel.filename.split("-")[:2]) for wheel in resolved.wheels if wheel not in wheels]
        warnings.append(f"the tests needed newer releases than the fix's date and pins give: {abridged(renewed)}")
        return self._assemble(code, resolved, warnings) if renewed else None

    def advice(self, trouble: MissingDependencies) -> str | None:
        """What the author might add, once widening is over."""
        installed = {distribution_of(wheel) for wheel in self._plans[-1].environment.wheels}
        return missing_dependencies.advise(
            self._outside(trouble), installed, self._solver.skipped, self._own, self._origins()
        )

    @property
    def required_python(self) -> str | None:
        return requests.required_python(self._main, self._owners)

    def _first_loose_paths(self) -> list[str]:
        """Where `python -m pytest` would be run, and the usual places for code that belongs to no project."""
        found = []
        for module in self._test_modules:
            above = [*paths.ancestors(module), ""]
            if owner := [folder for folder in above if folder in self._owners][:1]:
                found += owner
            elif self._owners:
                found.append("")
            else:
                top = package_root(self._main.tree, module)
                home = next(folder for folder in (top, *above) if not self._is_test_folder(folder))
                found += [path for folder in ("", home) for path in guess_import_paths(self._main.tree, folder)]
        return found or [""]

    def _is_test_folder(self, folder: str) -> bool:
        return bool(folder) and self._is_test_file(paths.join(folder, "__init__.py"))

    def _resolver(self, date: datetime | None) -> Resolver:
        soft = self._options.exclude_newer is None
        return Resolver(
            self._runtime, self._sandbox, self._cache, self._progress, exclude_newer=date, date_is_soft=soft
        )

    def _start_resolving(self) -> None:
        dates = [self._options.exclude_newer] if self._options.exclude_newer else [self._date, None]
        for_builds = [self._resolver(date) for date in dates]
        for_tests = for_builds[-1 if self._venv else 0]  # a venv's pins are what worked, whatever their dates
        builder = Builder(self._trees, self._is_test_file, for_builds, self._sandbox, self._cache, self._progress)
        self._sides = Sides(
            self._repositories, self._target, self._version, None if self._options.no_build else builder
        )
        self._solver = Solver(for_tests)

    def _read_declarations(self, homes: Sequence[str]) -> None:
        self._catalog = Catalog(self._main, homes, self._owners, self._target)
        self._requested = list(requests.requested_sets(self._options, self._catalog, self._main.tree))
        for folder in self._owners or homes:  # code that is in no project may still have a Pipfile or a lock
            self._main.adopt(folder, self._target)
        found = (self._main.lock(folder, self._target) for folder in self._owners or homes[:1])
        self._locks = list({lock.source: lock for lock in found if lock}.values())
        self._limits = read_limits(self._main.tree, homes, self._target)
        self._origins_above = [each for home in homes for each in read_origins(self._main.tree, home, self._target)]
        self._index_settings = read_index_settings()
        sides = self._repositories.values()
        projects = {name: folder for side in sides for folder in side.projects() if (name := side.name(folder))}
        self._own = OwnModules(self._trees.values(), projects)
        self._venv_lock = None
        if self._venv:
            self._venv_lock = Lock("the virtual environment", self._venv.versions, frozenset(self._venv.versions))
            installed = DeclaredSet("environment", "venv", tuple(map(Requirement, self._venv.versions)))
            self._catalog.put_first(self._catalog.settle(installed))
        providers = self._venv.providers if self._venv else {}
        self._selection = Selection(self._catalog, self._locks, providers, self._own)

    def _choose_first(self, code: Code) -> None:
        runtime = self._sides.closure(self._projects()).requirements
        if not runtime and not code.built.projects:  # an application keeps what it needs to run in a plain list
            plain = (each for each in self._catalog.sets() if paths.name(each.name) in ("requirements.txt", "main"))
            self._selection.take_whole(each for each in plain if each in self._catalog.sets(Purpose.DEVELOPMENT))
        needs = read_needs(
            self._main.tree, self._test_modules, code.import_paths, self._is_test_file, native_toml=self._native_toml
        )
        self._selection.take_needs(needs, {*map(name_of, runtime), *code.names})

    def _widenings(self, trouble: MissingDependencies) -> Iterator[None]:
        """Each step takes more, and one that was taken before changes nothing."""
        self._selection.take_missing(trouble)
        yield
        if self._take_from_tree(trouble.modules):
            yield
        self._selection.take_whole(self._catalog.sets(Purpose.TESTS) or self._catalog.sets(Purpose.DEVELOPMENT))
        yield
        # No distribution supplies a module that is the repository's own.
        foreign = tuple(module for module in trouble.modules if not self._own.top_level_place(module))
        if _names_something(dataclasses.replace(trouble, modules=foreign)):
            for purpose in (Purpose.DEVELOPMENT, Purpose.FEATURES):
                self._selection.take_whole(self._catalog.sets(purpose))
                yield

    def _take_from_tree(self, modules: Sequence[str]) -> bool:
        """A missing module may be in the repository: in a neighbouring project, or in a folder of changed code."""
        tree, before = self._main.tree, (len(self._owners), len(self._loose_paths))

        def holds_one(root: str) -> bool:
            return any(missing_dependencies.provides(tree, root, module) for module in modules)

        if modules and not self._options.projects:
            others = (folder for folder in self._main.projects() if folder not in self._owners)
            self._owners += [folder for folder in others if any(map(holds_one, guess_import_paths(tree, folder)))][:1]
        roots = dict.fromkeys(folder for path in self._changed for folder in paths.ancestors(path))
        packages = {root for root in roots if paths.join(root, "__init__.py") in tree.files} - {"src", "lib"}
        self._loose_paths += [root for root in roots if root not in packages and holds_one(root)]
        return before != (len(self._owners), len(self._loose_paths))

    def _outside(self, trouble: MissingDependencies) -> MissingDependencies:
        missing = dict.fromkeys([*trouble.modules, *missing_dependencies.logged_modules(trouble.log)])
        modules = missing_dependencies.outside_modules(missing, self._main.tree, self._plans[-1].environment)
        return dataclasses.replace(trouble, modules=modules)

    def _projects(self) -> list[Requirement]:
        return [in_tree(folder) for folder in self._owners]

    def _likely_sets(self) -> list[DeclaredSet]:
        """Return the sets that the author named, that were drawn on, or that are meant for tests or development."""
        return [*self._requested, *self._selection.drawn_on, *self._catalog.sets(Purpose.TESTS, Purpose.DEVELOPMENT)]

    def _origins(self) -> Origins:
        """Return where the project takes packages from. Only the last side's own projects give certain origins."""
        *earlier, _ = self._repositories.values()
        found = [*self._main.own_origins(), *self._limits.origins, *self._main.origins]
        found += [dataclasses.replace(origin, is_certain=False) for side in earlier for origin in side.origins]
        found += [dataclasses.replace(origin, is_certain=False) for origin in self._origins_above]
        # The other environments of tox and its like often try a dependency's unreleased branch.
        lists = [declared for declared in self._catalog.sets() if declared.kind != "environment"]
        found += origins_in_sets([*self._likely_sets(), *lists])
        found += [index for declared in self._likely_sets() for index in declared.indexes]
        return Origins(found, self._options.with_, self._index_settings)

    def _wishes(self) -> tuple[Code, Requirements]:
        asked = [each for declared in self._requested for each in pins.unpinned(declared.requirements)]
        asked += self._indirect
        chosen = pins.unpinned(each for listed in self._selection.chosen.values() for each in listed)
        code = self._sides.prepare([*self._projects(), *asked, *chosen], self._loose_paths)
        pytest = Requirement(next(text for minor, text in _OLDEST_PYTEST if self._target.minor >= minor))
        runtime = self._sides.closure(self._projects()).requirements
        required = [pytest, *runtime, *self._sides.closure(asked).requirements]
        optional = self._sides.earlier_requirements(code.folders) + self._sides.closure(chosen).requirements
        constraints = self._selection.constraints() + self._limits.constraints
        typed = {name_of(each) for each in map(parse, self._options.with_) if each}
        origins = self._origins()
        return code, Requirements(
            self._options.with_,
            origins.with_addresses(each for each in required if name_of(each) not in code.names),
            origins.with_addresses(each for each in optional if each not in required),
            pins.gather_pins(self._venv_lock, self._requested, self._locks, constraints),
            code.names | (self._limits.excluded - typed),
            self._limits.overrides,
        )

    def _solve(
        self, solver: Solver, only_pins: list[tuple[str, Requirement]] | None = None
    ) -> tuple[Code, Resolved, list[str]]:
        """Resolve until no index's package stands in for one with an address. `only_pins` replace the project's."""
        while True:
            code, wishes = self._wishes()
            if only_pins is not None:
                wishes.pins = pins.gather_pins(None, self._requested, [], only_pins)
            resolved, warnings = solver.solve(wishes)
            wanted = [*wishes.required, *(each for each in wishes.optional if name_of(each) not in solver.skipped)]
            from_index = set(map(distribution_of, resolved.wheels)) - names_by_address(wanted, wishes.chosen)
            origins = self._origins()
            indirect = origins.indirect_requirements(from_index, self._indirect)
            if not indirect:
                break
            self._indirect += indirect
        # A build tool may need a release of the very project that it builds.
        tools = set(map(distribution_of, code.built.tools.wheels)) - {each.name for each in self._main.own_origins()}
        warnings += origins.warnings(from_index | tools)
        if only_pins is None:
            declared = [*pins.pins_in([*self._requested, *self._selection.drawn_on]), *self._limits.constraints]
            warnings += pins.unmet(declared, wishes.pins, resolved.wheels)
        notices = [*self._limits.notices, *(notice for each in self._likely_sets() for notice in each.notices)]
        warnings += notice_warnings(self._main, self._homes, code.folders, self._locks, notices)
        return code, resolved, warnings

    def _plan(self) -> Plan:
        code, resolved, warnings = self._solve(self._solver)
        runtime = self._sides.closure(self._projects()).requirements
        warnings += pins.stale_locks([] if self._venv else self._locks, runtime)
        if self._venv and (unpublished := sorted(set(self._venv.unpublished) - code.names)):
            warnings.append(f"the virtual environment has these from a folder or an address: {abridged(unpublished)}")
        return self._assemble(code, resolved, warnings)

    def _assemble(self, code: Code, resolved: Resolved, warnings: list[str]) -> Plan:
        runtime, built = self._runtime.runtime, code.built
        blobs = {runtime.pack: self._runtime.blob, **built.tools.blobs, **resolved.blobs}
        builds: dict[str, TreeRef] = {}
        if built.states:
            system = prepare_system(runtime, resolved.wheels, blobs, self._sandbox, self._cache, self._progress)
            states = {
                side: drop_offenders(
                    on_paths(state, code.import_paths, code.package_folders),
                    self._trees[side],
                    self._is_test_file,
                    taken_names=importable_names(system),
                    wheel_names=[wheel.filename for wheel in resolved.wheels],
                )
                for side, state in built.states.items()
            }
            builds, pack = write_builds(states, self._cache)
            blobs[pack.blob.sha256] = pack
            warnings = [*(warning for state in states.values() for warning in state.warnings), *warnings]
        environment = PythonEnvironment(
            runtime=runtime,
            wheels=resolved.wheels,
            build_wheels=built.tools.wheels,
            projects=built.projects,
            import_paths=code.import_paths,
            package_folders=code.package_folders,
            builds=builds,
        )
        return Plan(environment, blobs, tuple(dict.fromkeys([*built.warnings, *warnings, *resolved.warnings])))


def _names_something(trouble: MissingDependencies) -> bool:
    return any((trouble.modules, trouble.fixtures, trouble.options, trouble.marks))
