"""Select the declared requirements that the tests get: few at first, and more each time a run is missing something."""

import re
from collections.abc import Iterable, Mapping, Sequence

from packaging.requirements import Requirement

from exhibit_format.git import paths
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, name_of, normal, parse, pinned_version
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.selection import known_distributions
from verifier.ecosystems.python.plan.selection.catalog import Purpose, SetCatalog
from verifier.ecosystems.python.plan.selection.needs_of_tests import Needs
from verifier.ecosystems.python.plan.versions.pins import pins_in

# What libraries print when an optional dependency is absent, such as "pip install thing[yaml]".
_ADVISED_EXTRA = re.compile(r"install\W[^\n\[]{1,80}\[([\w.-]+)\]")
_POSSIBLE_NAME = re.compile(r"[A-Za-z][\w.-]*\w")
_ASYNC_PLUGINS = ("pytest-asyncio", "pytest-trio", "pytest-tornasync", "pytest-twisted", "anyio")


class Selection:
    """The requirements selected so far. It only grows.

    Nothing is ever selected because its name resembles a module's, unless the project itself lists that name.
    """

    def __init__(
        self,
        catalog: SetCatalog,
        locks: Sequence[Lock],
        providers: Mapping[str, set[str]],
        own: OwnModules,
        *,
        with_pytest: bool = True,
    ) -> None:
        """`providers` has the distributions that supply each top-level module in the author's virtual environment."""
        self.chosen: dict[str, list[Requirement]] = {}  # by distribution
        self.used_sets: list[DeclaredSet] = []  # those that a chosen requirement came from
        self.for_neighbours: dict[str, Requirement] = {}  # by distribution: declared, and imported by some test
        self._catalog = catalog
        self._providers = providers
        self._own = own
        self._with_pytest = with_pytest
        self._locked_names: set[str] = set()
        for lock in locks:
            self._locked_names.update(lock.versions)
        # The likeliest set's pins hold from the start, since they are the ones that the project's own runs use.
        likely_sets = catalog.sets(Purpose.TESTS, Purpose.DEVELOPMENT)
        self._pinning_sets = [declared for declared in likely_sets if _has_pins(declared)][:1]

    def requirements(self) -> list[Requirement]:
        """Return all selected requirements, in the order of their selection."""
        requirements = []
        for listed in self.chosen.values():
            requirements += listed
        return requirements

    def constraints(self) -> list[tuple[str, Requirement]]:
        """Return the pins and constraints of the sets that were used, each with its set's name."""
        return pins_in(self._pinning_sets)

    def add_needs(self, needs: Needs, installed: set[str]) -> None:
        """Select what the tests' source calls for. `installed` names the distributions that come in any case."""
        if self._with_pytest:
            self._add_first_declared(["pytest"], Purpose.DEVELOPMENT)
        for module in sorted(needs.modules):
            if installed.isdisjoint(self._distributions_for(module)) and not module.startswith("distutils"):
                self._add_for_module(module)
        for module in sorted(needs.likely_modules):
            self._add_first_declared(self._distributions_for(module), Purpose.DEVELOPMENT)
        if self._with_pytest:
            self._add_pytest_plugins(needs)
        for module in sorted(needs.optional_modules):
            found = self._catalog.find(self._distributions_for(module), Purpose.DEVELOPMENT)
            if found:
                _, requirement = found
                self.for_neighbours[name_of(requirement)] = requirement

    def add_for_neighbours(self, names: Iterable[str]) -> None:
        """Select these distributions of `for_neighbours`."""
        for name in names:
            self._add_first_declared([name], Purpose.DEVELOPMENT)

    def _add_pytest_plugins(self, needs: Needs) -> None:
        """Select the declared plugins that the tests or pytest's configuration use."""
        for module in sorted(needs.modules):
            # A framework's plugin does its work unasked, such as making a test database.
            plugin = normal(f"pytest-{_top_level(module)}")
            self._add_first_declared([plugin], Purpose.DEVELOPMENT)
        for kind, wanted in (("fixtures", needs.fixtures), ("marks", needs.marks), ("settings", needs.ini_keys)):
            for name in sorted(wanted):
                self._add_first_declared(known_distributions.plugins_for(kind, name), Purpose.DEVELOPMENT)
        for setting in sorted(needs.options | needs.plugins):
            self._add_for_setting(setting, is_plugin=setting in needs.plugins)

    def add_missing(self, missing: MissingDependencies) -> None:
        """Select what may supply the modules, fixtures, marks and options that a run was missing."""
        for module in missing.modules:
            self._add_for_module(module)
        for kind, wanted in (("fixtures", missing.fixtures), ("marks", missing.marks)):
            for name in wanted:
                self._add_first_declared([*known_distributions.plugins_for(kind, name), normal(f"pytest-{name}")])
        for setting in missing.options:
            self._add_for_setting(setting, is_plugin=setting.startswith("pytest-"))

        output = "\n".join([missing.log, *missing.skips])
        if known_distributions.NO_ASYNC_PLUGIN in output:
            self._add_first_declared(_ASYNC_PLUGINS)
        for word in _POSSIBLE_NAME.findall(" ".join(missing.skips)):
            self._add_first_declared(known_distributions.distributions_for(word))
        advised = {normal(extra) for extra in _ADVISED_EXTRA.findall(output)}
        self.add_sets(each for each in self._catalog.sets() if each.kind == "extra" and each.name in advised)

    def add_application_sets(self) -> None:
        """Select the plain lists in which an application keeps what it needs to run."""
        candidates = self._catalog.sets(Purpose.DEVELOPMENT)
        self.add_sets(each for each in candidates if paths.name(each.name) in ("requirements.txt", "main"))

    def add_test_sets(self) -> None:
        """Select the sets that are meant for tests, or those for development if there are none."""
        self.add_sets(self._catalog.sets(Purpose.TESTS) or self._catalog.sets(Purpose.DEVELOPMENT))

    def add_sets_for(self, purpose: Purpose) -> None:
        """Select all sets that have this purpose."""
        self.add_sets(self._catalog.sets(purpose))

    def add_sets(self, sets: Iterable[DeclaredSet]) -> None:
        """Select all of these sets' requirements, except for those that are installed only when a test asks."""
        for declared in sets:
            for name in map(name_of, declared.requirements):
                is_for_another_runner = not self._with_pytest and name.partition("-")[0] == "pytest"
                if not is_for_another_runner and not known_distributions.is_only_on_demand(name):
                    self._add_from_set(declared, name)

    def _distributions_for(self, module: str) -> list[str]:
        """Return the distributions that may supply a module, the likeliest first."""
        in_venv = self._providers.get(_top_level(module), ())
        return [*known_distributions.distributions_for(module), *sorted(in_venv)]

    def _add_for_module(self, module: str) -> None:
        """Select a distribution that supplies a module, if one is declared or locked, or used to come with Python."""
        candidates = self._distributions_for(module)
        if self._own.top_level_place(module):
            self._add_first_declared(candidates)  # only the project's own word says that it means a distribution
            return
        preinstalled = known_distributions.PREINSTALLED.get(_top_level(module))
        if preinstalled:
            self._add_undeclared(Requirement(preinstalled))
            return
        if self._add_first_declared(candidates):
            return
        locked = [name for name in candidates if name in self._locked_names]
        if locked:
            self._add_undeclared(Requirement(locked[0]))

    def _add_for_setting(self, setting: str, *, is_plugin: bool) -> None:
        """Select the plugin that an option, an ini key or an entry of `required_plugins` belongs to.

        pytest does not start without the plugins that its configuration uses, so a known one need not be declared.
        """
        required = parse(setting) if is_plugin else None
        plugins = [name_of(required)] if required else known_distributions.plugins_for("settings", setting)
        if not plugins:
            first_word = re.split(r"[-_=]", setting.lstrip("-"))[0]
            self._add_first_declared([normal(f"pytest-{first_word}")])
            return
        is_declared = self._add_first_declared(plugins)
        if not is_declared and not self._own.place_of_distribution(plugins[0]):
            self._add_undeclared(required or Requirement(plugins[0]))

    def _add_first_declared(self, candidates: Iterable[str], widest: Purpose = Purpose.OTHER) -> bool:
        """Select the first of these distributions that some set lists, and return whether there was one."""
        found = self._catalog.find(candidates, widest)
        if found is None:
            return False
        declared, requirement = found
        self._add_from_set(declared, name_of(requirement))
        return True

    def _add_from_set(self, declared: DeclaredSet, name: str) -> None:
        if name in self.chosen:
            return
        self.chosen[name] = [each for each in declared.requirements if name_of(each) == name]
        if declared not in self.used_sets:
            self.used_sets.append(declared)
        if declared not in self._pinning_sets and declared not in self._catalog.sets(Purpose.OTHER):
            self._pinning_sets.append(declared)

    def _add_undeclared(self, requirement: Requirement) -> None:
        listed = self.chosen.setdefault(name_of(requirement), [])
        if requirement not in listed:
            listed.append(requirement)


def _has_pins(declared: DeclaredSet) -> bool:
    return any(pinned_version(each) for each in declared.requirements + declared.constraints)


def _top_level(module: str) -> str:
    return module.partition(".")[0]
