"""Plan environments for a claim's tests: a small one first, and wider ones on request.

No code of the project runs here. Its build runs in the sandbox, and everything else is read from its files.
"""

import dataclasses
from collections.abc import Callable
from datetime import datetime
from functools import partial

from exhibit_format.errors import CannotRun, UsageError
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.install.capture import CapturedRuntime
from verifier.ecosystems.python.plan import author_options, missing_dependencies
from verifier.ecosystems.python.plan.assembly import Plan, assemble_plan
from verifier.ecosystems.python.plan.declarations import Declarations, find_own_modules, read_declarations
from verifier.ecosystems.python.plan.declared.model import distribution_of, name_of
from verifier.ecosystems.python.plan.declared.venv import read_venv
from verifier.ecosystems.python.plan.dependencies import Dependencies
from verifier.ecosystems.python.plan.hints.own_names import advice_on_own_name
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.neighbour_packages import small_packages
from verifier.ecosystems.python.plan.projects.building import Builder
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.projects.preparation import ProjectCode, ProjectPreparer
from verifier.ecosystems.python.plan.projects.project_tree import ProjectTree
from verifier.ecosystems.python.plan.projects.under_test import CodeUnderTest
from verifier.ecosystems.python.plan.python_needs import NeedsAnotherPython, find_python_need
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.resolve import ResolveError, Resolver
from verifier.ecosystems.python.plan.selection.catalog import Purpose
from verifier.ecosystems.python.plan.selection.needs_of_tests import read_needs
from verifier.ecosystems.python.plan.selection.selection import Selection
from verifier.ecosystems.python.plan.standard_test_modules import StandardTestModules
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.ecosystems.python.plan.versions import pins
from verifier.ecosystems.python.plan.versions.solver import Solver
from verifier.sandbox.context import Context
from verifier.support.wording import abridged

__all__ = ["Plan", "Planner", "PlannerRequest"]

MAX_WIDENINGS = 10  # a chain of imports reveals one missing module at a time
# exf 0.1.0 replays `flip/1` and `mission/1`. On an older Python its probe fails, and it would dispute a sound exhibit.
_OLDEST_MINOR_OF_FIRST_RULES = 8


class Planner:
    """Makes the environments to try for one request, on one Python."""

    def __init__(self, request: PlannerRequest, context: Context) -> None:
        """Choose a Python, build the projects and make the first plan.

        Raises ResolveError or BuildError if no environment can be made on that Python.
        """
        self._request = request
        self._context = context
        options = request.options
        repositories = {side: ProjectTree(tree, request.is_test_file) for side, tree in request.ordered_trees.items()}
        self._under_test = CodeUnderTest(list(repositories.values())[-1], request)
        venv = read_venv(options.from_venv) if options.from_venv else None
        self._runtime = author_options.capture_python(
            request, venv, self._under_test.repository, self._under_test.config_folders(), self.required_python, context
        )
        target = TargetPython.of_runtime(self._runtime)
        if request.has_first_rules and target.minor < _OLDEST_MINOR_OF_FIRST_RULES:
            message = f"the rules flip/1 and mission/1 need Python 3.{_OLDEST_MINOR_OF_FIRST_RULES} or later"
            raise UsageError("bad-option", message, "leave out --rules, or name a later Python")

        resolvers = _resolvers_by_date(request, self._runtime, context)
        builder = None if options.no_build else Builder(request, resolvers, context)
        preparer = ProjectPreparer(repositories, self._under_test, target, request.version, builder)
        code = preparer.prepare()

        declarations = read_declarations(self._under_test, options, venv, target)
        self._own_modules = find_own_modules(repositories)
        self._selection = _first_selection(request, declarations, self._own_modules, preparer, code)
        self._dependencies = Dependencies(
            preparer, declarations, self._selection, options.with_, with_pytest=request.unittest_run is None
        )
        self._standard_modules = StandardTestModules(self._runtime, preparer.main.tree, context.cache)
        self._standard_modules.add_mentioned(request.test_modules)
        # A virtual environment's pins are what worked, whatever their dates.
        resolver = resolvers[-1] if venv else resolvers[0]
        self._solver = Solver(resolver)
        try:
            self._select_for_neighbours(resolver)
            self._plans = [self._make_plan()]
        except (ResolveError, BuildError) as error:
            need = find_python_need(self._solver.unmet, target, self.required_python)
            if need:
                raise NeedsAnotherPython(error, need) from None
            raise
        self.unmet = self._solver.unmet  # the pins and version ranges that the first plan ignores
        self.python_need = find_python_need(self.unmet, target, self.required_python)

    @property
    def required_python(self) -> str | None:
        """The Python versions that the projects under test and the rules allow, as a version specifier."""
        required = self._under_test.repository.required_python(self._under_test.projects)
        if not self._request.has_first_rules:
            return required
        of_rules = f">=3.{_OLDEST_MINOR_OF_FIRST_RULES}"
        return f"{required},{of_rules}" if required else of_rules

    def first(self) -> Plan:
        """Return the smallest environment that the tests seem to need."""
        return self._plans[0]

    def widen(self, missing: MissingDependencies) -> Plan | None:
        """Return an environment that has not been tried and may supply what a run was missing, or None."""
        external = self._without_importable_modules(missing)
        failed_imports = missing_dependencies.logged_modules(missing.log) if missing.log else missing.modules
        only_own_modules_failed = bool(failed_imports) and not external.names_something
        if only_own_modules_failed or len(self._plans) > MAX_WIDENINGS:
            return None
        for take_step in self._widening_steps(external):
            take_step()
            try:
                plan = self._make_plan()
            except (ResolveError, BuildError) as error:
                self._context.progress.note(f"a wider environment cannot be made: {error.message}")
                return None
            if all(plan.environment != earlier.environment for earlier in self._plans):
                self._plans.append(plan)
                return plan
        return None

    def newest(self) -> Plan | None:
        """Return the last plan with the newest releases of its dependencies. pytest and its plugins stay as they are.

        It is for tests that pass on the buggy side, as the fix may be for a dependency's next release.
        Returns None if the author chose the versions, or no dependency has a newer release.
        """
        options = self._request.options
        wheels = self._plans[-1].environment.wheels
        runner_pins = pins.runner_pins(wheels)
        if options.exclude_newer or options.from_venv or len(runner_pins) == len(wheels):
            return None
        resolver = Resolver(self._runtime, self._context, exclude_newer=None, date_is_soft=True)
        try:
            solution = self._dependencies.solve_with_pins(Solver(resolver), runner_pins)
        except CannotRun:
            return None
        solution = self._standard_modules.added_to(solution)
        newer = ["-".join(pins.release_of(wheel)) for wheel in solution.resolved.wheels if wheel not in wheels]
        if not newer:
            return None
        warning = f"the tests needed newer releases than the fix's date and pins give: {abridged(newer)}"
        return assemble_plan(solution.with_warnings(warning), self._runtime, self._request, self._context)

    def advice(self, missing: MissingDependencies) -> str | None:
        """Return what the author might add to supply what a run was missing, for when `widen` has no more plans."""
        installed = {distribution_of(wheel) for wheel in self._plans[-1].environment.wheels}
        external = self._without_importable_modules(missing)
        origins = self._dependencies.origins()
        tree = self._under_test.repository.tree
        on_own_name = partial(advice_on_own_name, tree=tree, variables=self._request.variables)
        skipped = self._solver.skipped
        return missing_dependencies.advise(external, installed, skipped, self._own_modules, origins, on_own_name)

    def _select_for_neighbours(self, resolver: Resolver) -> None:
        """Select the small packages of an index that the other tests of the modules import as they run."""
        selection = self._selection
        unselected = [name for name in selection.for_neighbours if name not in selection.chosen]
        if not unselected:
            return
        solution = self._dependencies.solve(self._solver)
        origins = self._dependencies.origins()
        wanted = []
        for name in unselected:
            requirement = selection.for_neighbours[name]
            if not (requirement.url or origins.of(name) or self._own_modules.place_of_distribution(name)):
                wanted.append(requirement)
        selection.add_for_neighbours(small_packages(wanted, solution, resolver))

    def _make_plan(self) -> Plan:
        solution = self._standard_modules.added_to(self._dependencies.solve(self._solver))
        return assemble_plan(solution, self._runtime, self._request, self._context)

    def _widening_steps(self, missing: MissingDependencies) -> list[Callable[[], object]]:
        """Return the ways to add to the environment, the narrowest first. Repeating a step changes nothing."""
        selection = self._selection
        steps: list[Callable[[], object]] = [
            partial(self._standard_modules.add_missing, missing.modules),
            partial(selection.add_missing, missing),
            partial(self._under_test.add_providers_of, missing.modules),
        ]
        # No distribution supplies a module that is the repository's own.
        foreign = tuple(module for module in missing.modules if not self._own_modules.top_level_place(module))
        lacks_something_foreign = dataclasses.replace(missing, modules=foreign).names_something
        if lacks_something_foreign or not missing.names_something:
            steps.append(selection.add_test_sets)
        if lacks_something_foreign:
            steps.append(partial(selection.add_sets_for, Purpose.DEVELOPMENT))
            steps.append(partial(selection.add_sets_for, Purpose.FEATURES))
        return steps

    def _without_importable_modules(self, missing: MissingDependencies) -> MissingDependencies:
        """Return the same report with only those modules that the last plan's import paths do not hold."""
        reported = dict.fromkeys([*missing.modules, *missing_dependencies.logged_modules(missing.log)])
        tree = self._under_test.repository.tree
        modules = missing_dependencies.outside_modules(reported, tree, self._plans[-1].environment)
        return dataclasses.replace(missing, modules=modules)


def _resolvers_by_date(request: PlannerRequest, runtime: CapturedRuntime, context: Context) -> list[Resolver]:
    """Return a resolver for the author's date, or else one for the fix's date and one for today."""
    chosen_date = request.options.exclude_newer
    dates: list[datetime | None] = [chosen_date] if chosen_date else [request.date, None]
    return [Resolver(runtime, context, exclude_newer=date, date_is_soft=chosen_date is None) for date in dates]


def _first_selection(
    request: PlannerRequest, declarations: Declarations, own: OwnModules, preparer: ProjectPreparer, code: ProjectCode
) -> Selection:
    """Return a selection of the declared requirements that the tests' source and configuration call for."""
    providers = declarations.venv.providers if declarations.venv else {}
    selection = Selection(
        declarations.catalog, declarations.locks, providers, own, with_pytest=request.unittest_run is None
    )
    runtime_names = {name_of(requirement) for requirement in preparer.runtime_requirements()}
    if not runtime_names and not code.built.projects:
        selection.add_application_sets()
    tree = preparer.main.tree
    needs = read_needs(
        tree,
        request.test_modules,
        code.import_paths,
        request.is_test_file,
        native_toml=request.native_toml,
        likely_tests=request.likely_tests,
        unittest_run=request.unittest_run,
    )
    selection.add_needs(needs, runtime_names | code.names)
    return selection
