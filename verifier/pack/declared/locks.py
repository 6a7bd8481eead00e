"""Lock files, read as one version for each distribution on the chosen Python."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from exhibit_format import paths
from exhibit_format.trees import Tree
from verifier.pack.declared.model import Target, is_version, normal, parse_marker
from verifier.pack.declared.poetry import python_marker
from verifier.pack.declared.reading import Table, read_text, read_toml, string, strings, table, tables


@dataclass(frozen=True)
class Lock:
    """`names` includes what is locked to a path or an address, or only for another Python."""

    source: str
    versions: Mapping[str, str]
    names: frozenset[str]


def find_lock(tree: Tree, folder: str, target: Target) -> Lock | None:
    """The nearest one: the members of a workspace share its root's."""
    for place in (folder, *paths.ancestors(folder), ""):
        for name, read in _READERS.items():
            if packages := list(read(tree, paths.join(place, name))):
                return _lock(paths.join(place, name), packages, target)
    return None


def _lock(source: str, packages: list[Table], target: Target) -> Lock:
    named = [(normal(name), package) for package in packages if (name := string(package.get("name")))]
    choices: dict[str, list[str]] = {}
    for name, package in named:
        if is_version(package.get("version")) and _is_from_index(package) and _applies(package, target):
            choices.setdefault(name, []).append(package["version"])
    versions = {name: max(listed, key=Version) for name, listed in choices.items()}
    return Lock(source, versions, frozenset(name for name, _ in named))


def _is_from_index(package: Table) -> bool:
    source = table(package, "source")
    if source and "registry" not in source and source.get("type") != "legacy":
        return False
    return not package.keys() & {"vcs", "directory", "archive", "git", "path", "url"}


def _applies(package: Table, target: Target) -> bool:
    listed = package.get("resolution-markers") or package.get("markers") or package.get("marker")
    markers = strings(list(table(listed).values()) or listed)  # Poetry may give one for each group
    # Which extras and groups are wanted is decided elsewhere.
    if markers and not any("extra" in text or target.admits(parse_marker(text)) for text in markers):
        return False
    python = package.get("python-versions") or package.get("requires-python") or package.get("requires_python")
    return target.admits(parse_marker(python_marker(string(python) or "")))


def _toml_packages(tree: Tree, path: str) -> Iterator[Table]:
    lock = read_toml(tree, path)
    yield from tables(lock.get("package") or lock.get("packages"))


def _pipfile_packages(tree: Tree, path: str) -> Iterator[Table]:
    try:
        lock = json.loads(read_text(tree, path) or "{}")
    except (ValueError, RecursionError):
        return
    for section in ("default", "develop"):
        for name, package in table(lock, section).items():
            version = string(table(package).get("version")) or ""
            yield {**table(package), "name": name, "version": version.removeprefix("==")}


_READERS: dict[str, Callable[[Tree, str], Iterator[Table]]] = {
    "uv.lock": _toml_packages,
    "poetry.lock": _toml_packages,
    "pylock.toml": _toml_packages,
    "pdm.lock": _toml_packages,
    "Pipfile.lock": _pipfile_packages,
}
