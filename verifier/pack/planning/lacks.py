"""What a trial run lacked, sorted by who can supply it."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping

from exhibit_format import paths
from exhibit_format.environment import PythonEnvironment
from exhibit_format.module_names import module_name
from exhibit_format.trees import Tree
from verifier.pack.planning import names
from verifier.pack.trouble import Trouble

_NO_MODULE = re.compile(r"No module named \\?['\"]?([A-Za-z_][\w.]*\w)")
_NO_METADATA = re.compile(r"No package metadata was found for ([\w.-]+)|The '([\w.-]+)[^']*' distribution was not")


def logged_modules(log: str) -> tuple[str, ...]:
    """The probe does not see what a child process failed to import. A log only ever steers what is tried next."""
    return (*_NO_MODULE.findall(log), *map("".join, _NO_METADATA.findall(log)))


def outside_modules(modules: Iterable[str], tree: Tree, environment: PythonEnvironment) -> tuple[str, ...]:
    """Those that are neither the project's own nor standard, so that a distribution might provide them."""

    def is_outside(module: str) -> bool:
        top = module.partition(".")[0]
        renamed = any(f"{module}.".startswith(f"{name}.") for name in environment.package_folders)
        if top in sys.stdlib_module_names or renamed:
            return top in names.PREINSTALLED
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


def advise(trouble: Trouble, installed: set[str], skipped: Mapping[str, str]) -> str | None:
    wanted = [name for name in dict.fromkeys(_likely_providers(trouble)) if name not in installed]
    if failed := next((name for name in wanted if name in skipped), None):
        return f"{failed} is declared, but {skipped[failed]}; name a version or a wheel of it with --with"
    if not wanted:
        return None
    options = " ".join(f"--with {shlex.quote(name)}" for name in wanted[:5])
    return f"add {options}, or whichever distribution provides what is missing: the project declares none that does"


def _likely_providers(trouble: Trouble) -> Iterator[str]:
    yield from map(names.likeliest_distribution, trouble.modules)
    for kind, lacking in (("fixtures", trouble.fixtures), ("marks", trouble.marks), ("settings", trouble.options)):
        for name in lacking:
            yield from names.plugins_for(kind, name)[:1]
    if names.NO_ASYNC_PLUGIN in trouble.log + "".join(trouble.skips):
        yield "pytest-asyncio"
