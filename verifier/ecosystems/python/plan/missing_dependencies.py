"""Read from a plan's runs what its environment lacked, and advise the author on what exf could not add."""

import dataclasses
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.python.module_names import module_name
from verifier.ecosystems.planning import Feedback
from verifier.ecosystems.python.plan.declared.model import distribution_of
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.selection import known_distributions
from verifier.ecosystems.python.plan.versions.package_origins import Origins
from verifier.support.wording import abridged

_MAX_NAMES = 5
_MAX_LOG_BYTES = 200_000

# In a failure's message or the reason for a skip.
_MODULE = re.compile(r"(?:No module named|could not import) ['\"]([\w.]+)")
# In a log.
_FIXTURE = re.compile(r"fixture '([^']+)' not found")
_OPTIONS = re.compile(r"(?:unrecognized arguments|Unknown config option|Missing required plugins): ([^\n]+)")
_MARK = re.compile(r"'(\w+)' not found in `markers`|Unknown pytest\.mark\.(\w+)")
_LOGGED_MODULE = re.compile(r"No module named \\?['\"]?([A-Za-z_][\w.]*\w)")
_NO_METADATA = re.compile(r"No package metadata was found for ([\w.-]+)|The '([\w.-]+)[^']*' distribution was not")


@dataclass(frozen=True)
class MissingDependencies:
    """What the tests asked for and did not find. It names nothing when a test simply failed on the fixed side."""

    modules: tuple[str, ...] = ()  # could not be imported, by importorskip or a skipped test's caught ImportError too
    fixtures: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # unknown command-line options and ini keys, and missing `required_plugins`
    marks: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()  # the reasons given
    log: str = ""

    @property
    def names_something(self) -> bool:
        return bool(self.modules or self.fixtures or self.options or self.marks)


def find_missing(feedback: Feedback) -> MissingDependencies | None:
    """Return what the environment may lack, or None if the runs give no cause to blame it."""
    import_errors = [failure.message for failure in feedback.failures if matches(failure, "ImportError")]
    messages = "\n".join([*feedback.load_errors, *import_errors, *feedback.skips])
    log = "\n".join(each[-_MAX_LOG_BYTES:].decode(errors="replace") for each in feedback.suspect_logs)
    options = " ".join(_OPTIONS.findall(log)).split()
    missing = MissingDependencies(
        modules=_each_once(_MODULE.findall(messages)),
        fixtures=_each_once(_FIXTURE.findall(log)),
        options=_each_once(option.strip(",") for option in options),
        marks=_each_once("".join(groups) for groups in _MARK.findall(log)),
        skips=_each_once(feedback.skips),
        log=log,
    )
    return missing if feedback.tests_misbehave or missing.names_something else None


def widening_text(missing: MissingDependencies, tried: PythonEnvironment, wider: PythonEnvironment) -> str:
    """Return the note that says why the tests are tried again, and with what."""
    named = [*missing.modules, *missing.fixtures, *missing.options, *missing.marks]
    if named:
        cause = f"the tests lack {abridged(named, _MAX_NAMES)}"
    elif missing.skips:
        cause = "some tests were skipped, perhaps for lack of a package"
    else:
        cause = "some tests do not work, perhaps for lack of a package"
    added = set(map(distribution_of, wider.wheels)).difference(map(distribution_of, tried.wheels))
    remedy = abridged(sorted(added), _MAX_NAMES) or "other versions, or more of the repository's projects"
    return f"{cause}; trying again with {remedy}"


def logged_modules(log: str) -> tuple[str, ...]:
    """Return the modules and distributions that a log says were not found.

    The probe does not see what a child process failed to import. A log only ever steers what is tried next.
    """
    distributions = ["".join(groups) for groups in _NO_METADATA.findall(log)]
    return (*_LOGGED_MODULE.findall(log), *distributions)


def outside_modules(modules: Iterable[str], tree: Tree, environment: PythonEnvironment) -> tuple[str, ...]:
    """Return the modules that a distribution might provide, because they are neither the project's nor standard."""

    def is_outside(module: str) -> bool:
        top_level = module.partition(".")[0]
        is_in_mapped_package = any(f"{module}.".startswith(f"{name}.") for name in environment.package_folders)
        if top_level in sys.stdlib_module_names or is_in_mapped_package:
            return top_level in known_distributions.PREINSTALLED
        return not any(provides(tree, root, module) for root in environment.import_paths)

    return tuple(filter(is_outside, modules))


def provides(tree: Tree, root: str, module: str) -> bool:
    """Return whether the module, or a package above it, is in this folder of the tree."""
    parts = module.split(".")
    for length in range(1, len(parts) + 1):
        stem = paths.join(root, *parts[:length])
        if any(stem + ending in tree.files for ending in (".py", ".pyx", "/__init__.py")):
            return True
    # A folder without `__init__.py` may share its name with distributions, so it must be the module itself.
    folder = paths.join(root, *parts)
    return any(paths.parent(path) == folder and module_name(path) for path in tree.files)


def advise(
    missing: MissingDependencies,
    installed: set[str],
    skipped: Mapping[str, str],
    own: OwnModules,
    origins: Origins,
    advice_on_own_name: Callable[[str], str | None],
) -> str | None:
    """Return what the author can do about each missing thing. `skipped` says why a declared one was left out.

    Nothing that the project holds is advised from an index, nor a module on which `advice_on_own_name` has advice.
    """
    for name in _likely_providers(missing):
        if name in skipped and name not in installed:
            return f"{name} is declared, but {skipped[name]}; name a version or a wheel of it with --with"

    advice = []
    own_places = {}
    foreign_modules = []
    for module in missing.modules:
        if place := own.place(module):
            own_places[module] = place
        elif on_own_name := advice_on_own_name(module):
            advice.append(on_own_name)
        else:
            foreign_modules.append(module)
    wanted = []
    for name in _each_once(_likely_providers(dataclasses.replace(missing, modules=tuple(foreign_modules)))):
        if name in installed:
            continue
        if place := own.place_of_distribution(name):
            own_places[name] = place
        elif name not in own_places:
            wanted.append(name)

    if own_places:
        advice.append(_advice_on_own_places(own_places, own))
    advice += _advice_on_distributions(wanted, origins)
    return "; ".join(advice) or None


def _advice_on_own_places(places: Mapping[str, str], own: OwnModules) -> str:
    """Return how the tests can come to import modules that the repository has at these places."""
    where = abridged([f"{name} at {place}" for name, place in places.items()], _MAX_NAMES)
    projects = _each_once(filter(None, map(own.project_that_holds, places.values())))
    remedy = "have the tests put the folder above it on the import path, as pytest's `pythonpath` setting does"
    if projects:
        options = " ".join(f"--project {shlex.quote(folder)}" for folder in projects[:_MAX_NAMES])
        remedy = f"add {options}, or {remedy}"
    return f"the repository has {where}, which the tests cannot import from there: {remedy}"


def _advice_on_distributions(wanted: Iterable[str], origins: Origins) -> list[str]:
    """Return how to add these distributions: first those that the project takes from an address, then the rest."""
    from_addresses = []
    options = []
    for name in wanted:
        origin = origins.of(name)
        if origin:
            from_addresses.append(
                f"{origin.file} takes {name} from {origin.place}: give a wheel of it with --with PATH, "
                "or name a version with --with if your index has the same code"
            )
        else:
            options.append(f"--with {shlex.quote(name)}")
    advice = from_addresses[:_MAX_NAMES]
    if options:
        listed = " ".join(options[:_MAX_NAMES])
        advice.append(
            f"add {listed}, or whichever distribution provides what is missing: the project declares none that does"
        )
    return advice


def _likely_providers(missing: MissingDependencies) -> Iterator[str]:
    """Yield the likeliest distribution for each missing thing."""
    yield from map(known_distributions.likeliest_distribution, missing.modules)
    for kind, wanted in (("fixtures", missing.fixtures), ("marks", missing.marks), ("settings", missing.options)):
        for name in wanted:
            yield from known_distributions.plugins_for(kind, name)[:1]
    if known_distributions.NO_ASYNC_PLUGIN in missing.log + "".join(missing.skips):
        yield "pytest-asyncio"


def _each_once(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
