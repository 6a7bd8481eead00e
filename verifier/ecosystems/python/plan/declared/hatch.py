"""The environments of hatch."""

import dataclasses
from collections.abc import Iterator, Sequence

from verifier.ecosystems.python.plan.declared.model import DeclaredSet, in_tree, normal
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
        yield _set(reader, label, {key: strings(environment.get(key)) for key in _KEYS}, groups)
        overridden = {key: list(_overridden(environment, key)) for key in _KEYS}
        if any(overridden.values()):
            yield _set(reader, "hatch overrides", overridden, groups)
    if hatch and "dependencies" not in table(hatch, "envs", "hatch-test"):
        defaults = reader.read_set(_TEST_DEFAULTS, "environment", _ON_DEMAND)
        yield dataclasses.replace(defaults, is_implied=True)


def _set(reader: ListReader, name: str, listed: dict[str, list[str]], groups: Sequence[DeclaredSet]) -> DeclaredSet:
    found = reader.read_set(listed["dependencies"] + listed["extra-dependencies"], "environment", name)
    named = set(map(normal, listed["dependency-groups"]))
    grouped = [each for group in groups if group.name in named for each in group.requirements]
    project = in_tree(reader.folder, listed["features"])
    return dataclasses.replace(found, requirements=(*found.requirements, *grouped, project))


def _overridden(environment: Table, key: str) -> Iterator[str]:
    """Yield the values that any override gives to a key, except those for other platforms."""
    for source, cases in table(environment, "overrides").items():
        for case, options in table(cases).items():
            if source == "platform" and case != "linux":
                continue
            for entry in (*items(table(options).get(key)), *items(table(options).get(f"set-{key}"))):
                if "linux" in strings(table(entry).get("platform", "linux")):
                    yield from strings(table(entry).get("value", entry))
