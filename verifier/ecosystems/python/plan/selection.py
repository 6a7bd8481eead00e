"""Which declared requirements the tests get: few at first, and more each time a trial run lacks something."""

import re
from collections.abc import Iterable, Mapping, Sequence

from packaging.requirements import Requirement

from verifier.ecosystems.python.plan import names
from verifier.ecosystems.python.plan.catalog import Catalog, Purpose
from verifier.ecosystems.python.plan.declared.locks import Lock
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, name_of, normal, parse, pinned_version
from verifier.ecosystems.python.plan.missing_dependencies import MissingDependencies
from verifier.ecosystems.python.plan.needs import Needs
from verifier.ecosystems.python.plan.own_modules import OwnModules

_EXTRA_ADVICE = re.compile(r"install\W[^\n\[]{1,80}\[([\w.-]+)\]")


class Selection:
    """Nothing is ever chosen because its name resembles a module's, unless the project itself lists that name."""

    def __init__(
        self, catalog: Catalog, locks: Sequence[Lock], providers: Mapping[str, set[str]], own: OwnModules
    ) -> None:
        self.chosen: dict[str, list[Requirement]] = {}
        self.drawn_on: list[DeclaredSet] = []
        self._own = own
        self._catalog = catalog
        self._locked = {name for lock in locks for name in lock.versions}
        self._providers = providers
        # The likeliest set's pins hold from the start, since they are the ones that the project's own runs use.
        likely = catalog.sets(Purpose.TESTS, Purpose.DEVELOPMENT)
        self._sources = [each for each in likely if any(map(pinned_version, each.requirements + each.constraints))][:1]

    def constraints(self) -> list[tuple[str, Requirement]]:
        """The pins and constraints of the sets drawn on, each with its set's name."""
        return [
            (source.name, each)
            for source in self._sources
            for each in (*filter(pinned_version, source.requirements), *source.constraints)
        ]

    def take_needs(self, needs: Needs, present: set[str]) -> None:
        """`present` names the distributions that are installed in any case."""
        self._take(["pytest"], Purpose.DEVELOPMENT)
        for module in sorted(needs.modules):
            if present.isdisjoint(self._candidates(module)) and not module.startswith("distutils"):
                self._take_module(module)
            # A framework's plugin does its work unasked, such as making a test database.
            self._take([normal(f"pytest-{module.partition('.')[0]}")], Purpose.DEVELOPMENT)
        for module in sorted(needs.likely_modules):
            self._take(self._candidates(module), Purpose.DEVELOPMENT)
        for kind, wanted in (("fixtures", needs.fixtures), ("marks", needs.marks), ("settings", needs.ini_keys)):
            for name in sorted(wanted):
                self._take(names.plugins_for(kind, name), Purpose.DEVELOPMENT)
        for setting in sorted(needs.options | needs.plugins):
            self._take_setting(setting, is_plugin=setting in needs.plugins)

    def take_missing(self, trouble: MissingDependencies) -> None:
        for module in trouble.modules:
            self._take_module(module)
        for kind, wanted in (("fixtures", trouble.fixtures), ("marks", trouble.marks)):
            for name in wanted:
                self._take([*names.plugins_for(kind, name), normal(f"pytest-{name}")])
        for setting in trouble.options:
            self._take_setting(setting, is_plugin=setting.startswith("pytest-"))
        if names.NO_ASYNC_PLUGIN in trouble.log + "".join(trouble.skips):
            self._take(["pytest-asyncio", "pytest-trio", "pytest-tornasync", "pytest-twisted", "anyio"])
        for word in re.findall(r"[A-Za-z][\w.-]*\w", " ".join(trouble.skips)):
            self._take(names.distributions_for(word))
        advised = set(map(normal, _EXTRA_ADVICE.findall("\n".join([trouble.log, *trouble.skips]))))
        self.take_whole(each for each in self._catalog.sets() if each.kind == "extra" and each.name in advised)

    def take_whole(self, sets: Iterable[DeclaredSet]) -> None:
        for declared in sets:
            for requirement in declared.requirements:
                if not names.is_bulk(name_of(requirement)):
                    self._choose(declared, name_of(requirement))

    def _candidates(self, module: str) -> list[str]:
        return [*names.distributions_for(module), *sorted(self._providers.get(module.partition(".")[0], ()))]

    def _take_module(self, module: str) -> None:
        candidates = self._candidates(module)
        if self._own.top_level_place(module):
            self._take(candidates)  # only the project's own word says that it means a distribution
        elif preinstalled := names.PREINSTALLED.get(module.partition(".")[0]):
            self._add(Requirement(preinstalled))
        elif not self._take(candidates) and (name := next((n for n in candidates if n in self._locked), None)):
            self._add(Requirement(name))

    def _take_setting(self, setting: str, *, is_plugin: bool) -> None:
        """pytest does not start without the plugins that its configuration uses, so they need not be declared."""
        required = parse(setting) if is_plugin else None
        plugins = [name_of(required)] if required else names.plugins_for("settings", setting)
        guessed = normal("pytest-" + re.split(r"[-_=]", setting.lstrip("-"))[0])
        if not self._take(plugins or [guessed]) and plugins and not self._own.place_of_distribution(plugins[0]):
            self._add(required or Requirement(plugins[0]))

    def _take(self, candidates: Iterable[str], widest: Purpose = Purpose.OTHER) -> bool:
        if found := self._catalog.find(candidates, widest):
            self._choose(found[0], name_of(found[1]))
        return found is not None

    def _choose(self, declared: DeclaredSet, name: str) -> None:
        if name not in self.chosen:
            self.chosen[name] = [each for each in declared.requirements if name_of(each) == name]
            if declared not in self.drawn_on:
                self.drawn_on.append(declared)
            if declared not in self._sources and declared not in self._catalog.sets(Purpose.OTHER):
                self._sources.append(declared)

    def _add(self, requirement: Requirement) -> None:
        listed = self.chosen.setdefault(name_of(requirement), [])
        if requirement not in listed:
            listed.append(requirement)
