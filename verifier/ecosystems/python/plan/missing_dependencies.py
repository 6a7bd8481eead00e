"""What a trial run lacked, sorted by who can supply it."""

import dataclasses
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.module_names import module_name
from verifier.ecosystems.python.plan.projects.own_modules import OwnModules
from verifier.ecosystems.python.plan.selection import known_distributions
from verifier.ecosystems.python.plan.versions.package_origins import Origins
from verifier.support.wording import abridged

_MOST_NAMES = 5
_NO_MODULE = re.compile(r"No module named \\?['\"]?([A-Za-z_][\w.]*\w)")
_NO_METADATA = re.compile(r"No package metadata was found for ([\w.-]+)|The '([\w.-]+)[^']*' distribution was not")


@dataclasses.dataclass(frozen=True)
class MissingDependencies:
    """All of it is empty when a test simply failed on the fixed side."""

    modules: tuple[str, ...] = ()  # could not be imported, by importorskip or a skipped test's caught ImportError too
    fixtures: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # unknown command-line options and ini keys, and missing `required_plugins`
    marks: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()  # the reasons given
    log: str = ""


def logged_modules(log: str) -> tuple[str, ...]:
    """The probe does not see what a child process failed to import. A log only ever steers what is tried next."""
    return (*_NO_MODULE.findall(log), *map("".join, _NO_METADATA.findall(log)))


def outside_modules(modules: Iterable[str], tree: Tree, environment: PythonEnvironment) -> tuple[str, ...]:
    """Those that are neither the project's own nor standard, so that a distribution might provide them."""

    def is_outside(module: str) -> bool:
        top = module.partition(".")[0]
        renamed = any(f"{module}.".startswith(f"{name}.") for name in environment.package_folders)
        if top in sys.stdlib_module_names or renamed:
            return top in known_distributions.PREINSTALLED
        return not any(provides(tree, root, module) for root in environment.import_paths)

    return tuple(filter(is_outside, modules))


def provides(tree: Tree, root: str, module: str) -> bool:
    """A folder without `__init__.py` may share its name with distributions, so it must hold the module itself."""
    parts = module.split(".")
    for length in range(1, len(parts) + 1):
        stem = paths.join(root, *parts[:length])
        if any(stem + ending in tree.files for ending in (".py", ".pyx", "/__init__.py")):
            return True
    return any(paths.parent(path) == stem and module_name(path) for path in tree.files)


def advise(
    trouble: MissingDependencies, installed: set[str], skipped: Mapping[str, str], own: OwnModules, origins: Origins
) -> str | None:
    """Return what the author can do about each lack. Nothing that the project holds is advised from an index."""
    places = {module: place for module in trouble.modules if (place := own.place(module))}
    outside = dataclasses.replace(trouble, modules=tuple(each for each in trouble.modules if each not in places))
    wanted = [name for name in dict.fromkeys(_likely_providers(outside)) if name not in installed]
    places |= {name: place for name in wanted if (place := own.place_of_distribution(name))}
    wanted = [name for name in wanted if name not in places]
    declared = [name for name in _likely_providers(trouble) if name in skipped and name not in installed]
    if declared:
        return f"{declared[0]} is declared, but {skipped[declared[0]]}; name a version or a wheel of it with --with"
    advice = []
    if places:
        where = abridged([f"{name} at {place}" for name, place in places.items()], _MOST_NAMES)
        advice.append(
            f"the repository has {where}, which the tests cannot import from there: "
            "put the folder above it in pytest's `pythonpath` setting, or name its project with --project"
        )
    elsewhere = [(name, origin) for name in wanted if (origin := origins.of(name))]
    for name, origin in elsewhere[:_MOST_NAMES]:
        advice.append(
            f"{origin.file} takes {name} from {origin.place}: give a wheel of it with --with PATH, "
            "or name a version with --with if your index has the same code"
        )
    if from_index := [name for name in wanted if not origins.of(name)]:
        options = " ".join(f"--with {shlex.quote(name)}" for name in from_index[:_MOST_NAMES])
        advice.append(
            f"add {options}, or whichever distribution provides what is missing: the project declares none that does"
        )
    return "; ".join(advice) or None


def _likely_providers(trouble: MissingDependencies) -> Iterator[str]:
    yield from map(known_distributions.likeliest_distribution, trouble.modules)
    for kind, lacking in (("fixtures", trouble.fixtures), ("marks", trouble.marks), ("settings", trouble.options)):
        for name in lacking:
            yield from known_distributions.plugins_for(kind, name)[:1]
    if known_distributions.NO_ASYNC_PLUGIN in trouble.log + "".join(trouble.skips):
        yield "pytest-asyncio"
