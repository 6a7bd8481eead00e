"""Work out the wheels for one plan, from the code under test and the requirements that are selected so far."""

import dataclasses
from collections.abc import Sequence

from packaging.requirements import Requirement

from verifier.ecosystems.python.index.settings import read_index_settings
from verifier.ecosystems.python.plan.assembly import Solution
from verifier.ecosystems.python.plan.declarations import Declarations
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, distribution_of, name_of, names_in
from verifier.ecosystems.python.plan.projects.preparation import ProjectCode, ProjectPreparer
from verifier.ecosystems.python.plan.resolve import Resolved
from verifier.ecosystems.python.plan.selection.catalog import Purpose
from verifier.ecosystems.python.plan.selection.selection import Selection
from verifier.ecosystems.python.plan.unused_declarations import unused_declaration_warnings
from verifier.ecosystems.python.plan.versions import pins
from verifier.ecosystems.python.plan.versions.package_origins import Origins, names_by_address, origins_in_sets
from verifier.ecosystems.python.plan.versions.requirements import Requirements
from verifier.ecosystems.python.plan.versions.solver import Solver
from verifier.support.wording import abridged


class Dependencies:
    """Puts the requirements of the projects, the author and the selection together, and has them solved."""

    def __init__(
        self,
        preparer: ProjectPreparer,
        declarations: Declarations,
        selection: Selection,
        typed: Sequence[str],
        *,
        with_pytest: bool,
    ) -> None:
        """`typed` are the requirements that the author gave with --with."""
        self._preparer = preparer
        self._declarations = declarations
        self._selection = selection
        self._typed = typed
        self._runner_requirements = [Requirement(preparer.target.pytest_requirement)] if with_pytest else []
        self._index_settings = read_index_settings()
        # Packages that only other packages require, and that the project gives an address for.
        self._indirect: list[Requirement] = []

    def solve(self, solver: Solver) -> Solution:
        """Return the code and the wheels, with the project's own pins applied."""
        solution, requirements = self._solve(solver, replacement_pins=None)
        declared = pins.pins_in([*self._declarations.requested, *self._selection.used_sets])
        declared += self._declarations.tool_constraints.constraints
        return solution.with_warnings(
            *pins.unmet_pin_warnings(declared, requirements.pins, solution.resolved.wheels),
            *self._unused_declaration_warnings(solution.code),
            *self._lock_warnings(solution.code),
        )

    def solve_with_pins(self, solver: Solver, replacement_pins: list[tuple[str, Requirement]]) -> Solution:
        """Return the code and the wheels, with these pins in place of the project's."""
        solution, _ = self._solve(solver, replacement_pins)
        return solution.with_warnings(*self._unused_declaration_warnings(solution.code))

    def origins(self) -> Origins:
        """Return where the project takes packages from. Only the last side's own projects give certain origins."""
        declarations = self._declarations
        repository = self._preparer.main
        found = [*repository.own_origins(), *declarations.tool_constraints.origins, *repository.origins]

        uncertain = []
        for side in self._preparer.earlier:
            uncertain += side.origins
        uncertain += declarations.config_origins
        found += [dataclasses.replace(origin, is_certain=False) for origin in uncertain]

        # The other environments of tox and its like often try a dependency's unreleased branch.
        plain_sets = [declared for declared in declarations.catalog.sets() if declared.kind != "environment"]
        likely_sets = self._likely_sets()
        found += origins_in_sets([*likely_sets, *plain_sets])
        for declared in likely_sets:
            found += declared.indexes
        return Origins(found, self._typed, self._index_settings)

    def _solve(
        self, solver: Solver, replacement_pins: list[tuple[str, Requirement]] | None
    ) -> tuple[Solution, Requirements]:
        """Solve repeatedly, until no package from an index stands in for one that the project gives an address for."""
        while True:
            code, requirements = self._gather_requirements()
            if replacement_pins is not None:
                requirements.pins = pins.gather_pins(None, self._declarations.requested, [], replacement_pins)
            resolved, warnings = solver.solve(requirements)
            from_index = _names_from_index(resolved, requirements, solver)
            origins = self.origins()
            indirect = origins.indirect_requirements(from_index, self._indirect)
            if not indirect:
                break
            self._indirect += indirect

        # A build tool may need a release of the very project that it builds.
        own_names = {origin.name for origin in self._preparer.main.own_origins()}
        build_tools = {distribution_of(wheel) for wheel in code.built.tools.wheels} - own_names
        warnings += origins.warnings(from_index | build_tools)
        return Solution(code, resolved, tuple(warnings)), requirements

    def _gather_requirements(self) -> tuple[ProjectCode, Requirements]:
        """Return the prepared code, and all that is required of an index to run it."""
        preparer = self._preparer
        declarations = self._declarations
        requested = []
        for declared in declarations.requested:
            requested += pins.without_pins(declared.requirements)
        requested += self._indirect
        selected = pins.without_pins(self._selection.requirements())
        code = preparer.prepare([*requested, *selected])

        required = [
            *self._runner_requirements,
            *preparer.runtime_requirements(),
            *preparer.external_requirements(requested),
        ]
        optional = preparer.earlier_requirements(code.folders) + preparer.external_requirements(selected)
        tool_constraints = declarations.tool_constraints
        constraints = self._selection.constraints() + tool_constraints.constraints
        origins = self.origins()
        return code, Requirements(
            typed=self._typed,
            required=origins.with_addresses(each for each in required if name_of(each) not in code.names),
            optional=origins.with_addresses(each for each in optional if each not in required),
            pins=pins.gather_pins(declarations.venv_lock, declarations.requested, declarations.locks, constraints),
            leave_out=code.names | (tool_constraints.excluded - names_in(self._typed)),
            overrides=tool_constraints.overrides,
        )

    def _likely_sets(self) -> list[DeclaredSet]:
        """Return the sets that the author named, that were used, or that are meant for tests or development."""
        for_tests = self._declarations.catalog.sets(Purpose.TESTS, Purpose.DEVELOPMENT)
        return [*self._declarations.requested, *self._selection.used_sets, *for_tests]

    def _unused_declaration_warnings(self, code: ProjectCode) -> list[str]:
        return unused_declaration_warnings(self._preparer.main, self._declarations, code.folders, self._likely_sets())

    def _lock_warnings(self, code: ProjectCode) -> list[str]:
        """Return warnings about packages that the lock, or the virtual environment in its place, has no version of."""
        venv = self._declarations.venv
        if venv is None:
            return pins.stale_lock_warnings(self._declarations.locks, self._preparer.runtime_requirements())
        unpublished = sorted(set(venv.unpublished) - code.names)
        if not unpublished:
            return []
        return [f"the virtual environment has these from a folder or an address: {abridged(unpublished)}"]


def _names_from_index(resolved: Resolved, requirements: Requirements, solver: Solver) -> set[str]:
    """Return the resolved packages that an index supplied, as opposed to an address."""
    optional = [each for each in requirements.optional if name_of(each) not in solver.skipped]
    by_address = names_by_address(requirements.required + optional, requirements.typed)
    return {distribution_of(wheel) for wheel in resolved.wheels} - by_address
