"""Read the environments of hatch."""

import dataclasses
from collections.abc import Iterator, Sequence

from verifier.ecosystems.python.plan.declared.model import DeclaredSet, in_tree, requirements_of_groups
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.source.config_files import Table, items, strings, table

# What `hatch test` installs unless the project replaces it. The versions change with hatch's own, so none is given.
_TEST_DEFAULTS = ("coverage", "pytest", "pytest-mock", "pytest-randomly", "pytest-rerunfailures", "pytest-xdist")
# These change how every test runs, so they come only when a test calls for them.
_ON_DEMAND = "hatch built-in plugins"
_KEYS = ("dependencies", "extra-dependencies", "features", "dependency-groups")


def hatch_sets(reader: ListReader, hatch: Table, groups: Sequence[DeclaredSet]) -> Iterator[DeclaredSet]:
    """Yield each environment, and apart from it what its overrides add under some condition."""
    for name in table(hatch, "envs"):
        environment = table(hatch, "envs", name)
        label = "hatch dev" if name == "default" else f"hatch {name}"
        yield _environment_set(reader, label, {key: strings(environment.get(key)) for key in _KEYS}, groups)
        overridden = {key: list(_overridden(environment, key)) for key in _KEYS}
        if any(overridden.values()):
            yield _environment_set(reader, "hatch overrides", overridden, groups)
    if hatch and "dependencies" not in table(hatch, "envs", "hatch-test"):
        defaults = reader.read_set(_TEST_DEFAULTS, "environment", _ON_DEMAND)
        yield dataclasses.replace(defaults, is_implied=True)


def _environment_set(
    reader: ListReader, name: str, settings: dict[str, list[str]], groups: Sequence[DeclaredSet]
) -> DeclaredSet:
    """Return what an environment installs: its dependencies, its groups, and the project with its features."""
    declared = reader.read_set(settings["dependencies"] + settings["extra-dependencies"], "environment", name)
    from_groups = requirements_of_groups(groups, settings["dependency-groups"])
    project = in_tree(reader.folder, settings["features"])
    return dataclasses.replace(declared, requirements=(*declared.requirements, *from_groups, project))


def _overridden(environment: Table, key: str) -> Iterator[str]:
    """Yield the values that any override gives to a key, except those for other platforms."""
    for source, cases in table(environment, "overrides").items():
        for case, options in table(cases).items():
            if source == "platform" and case != "linux":
                continue
            for entry in (*items(table(options).get(key)), *items(table(options).get(f"set-{key}"))):
                if "linux" in strings(table(entry).get("platform", "linux")):
                    yield from strings(table(entry).get("value", entry))
