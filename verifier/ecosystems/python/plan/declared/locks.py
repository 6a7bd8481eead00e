"""Lock files, read as one version for each distribution on the chosen Python."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.addresses import address_of
from verifier.ecosystems.python.plan.declared.model import Notice, Origin, is_marker, is_version, normal
from verifier.ecosystems.python.plan.declared.poetry import conditions, python_marker
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import Table, line_of, read_json, read_toml, string, strings, table, tables

_NAMED_PYLOCK = re.compile(r"pylock\.([^.]+)\.toml")
_UNKNOWN_PLACE = "unknown-source"
_LIKELY_PYLOCKS = ("test", "tests", "testing", "dev", "develop", "development", "ci")


@dataclass(frozen=True)
class Lock:
    """`names` includes what is locked to a path or an address, or only for another Python."""

    source: str
    versions: Mapping[str, str]
    names: frozenset[str]
    origins: tuple[Origin, ...] = ()
    notices: tuple[Notice, ...] = ()


def find_lock(tree: Tree, folder: str, target: TargetPython) -> Lock | None:
    """Return the nearest lock: the members of a workspace share its root's."""
    for place in (folder, *paths.ancestors(folder), ""):
        for path in lock_files(tree, place):
            if packages := _packages(tree, path):
                return _lock(tree, path, packages, target)
    return None


def lock_files(tree: Tree, folder: str) -> list[str]:
    """Return the lock files in a folder, the preferred one first."""
    likely = [f"pylock.{name}.toml" for name in _LIKELY_PYLOCKS]
    names = ["uv.lock", "poetry.lock", "pylock.toml", "pdm.lock", "Pipfile.lock", *likely]
    found = [path for name in names if (path := paths.join(folder, name)) in tree.files]
    named = [path for path in tree.files if "pylock." in path and _NAMED_PYLOCK.fullmatch(paths.name(path))]
    return list(dict.fromkeys([*found, *sorted(path for path in named if paths.parent(path) == folder)]))


def _lock(tree: Tree, file: str, packages: list[Table], target: TargetPython) -> Lock:
    named = [(normal(name), package) for package in packages if (name := string(package.get("name")))]
    choices: dict[str, list[str]] = {}
    addresses: dict[str, str] = {}
    origins, problems = [], []
    for name, package in named:
        if not all(map(is_marker, _markers(package))):
            problems.append((package["name"], "has a marker that cannot be evaluated"))
        elif not _applies(package, target):
            continue
        elif address := address_of(_source(package), tree, paths.parent(file)):
            addresses.setdefault(name, address)
        elif is_version(package.get("version")):
            choices.setdefault(name, []).append(package["version"])
            if index := _index(package):
                origins.append(Origin(name, file, index=index))
        elif package.get("version"):
            problems.append((package["name"], f"has the version {package['version']!r}, which cannot be read"))
    # A name that is also locked to a release has its address only with some extra or group.
    origins += [Origin(name, file, address=url, is_certain=name not in choices) for name, url in addresses.items()]
    versions = {name: max(listed, key=Version) for name, listed in choices.items()}
    notices = tuple(Notice(file, line_of(tree, file, f'"{name}"'), name, problem) for name, problem in problems)
    return Lock(file, versions, frozenset(name for name, _ in named), tuple(origins), notices)


def _source(package: Table) -> Table:
    """Return the entry's source in the keys that `address_of` reads, whichever tool wrote it."""
    source = table(package, "source")
    if vcs := table(package, "vcs"):  # pylock
        return {str(vcs.get("type", "git")): vcs.get("url") or vcs.get("path"), "rev": vcs.get("commit-id")}
    if source.get("type") == "legacy":  # Poetry's word for an index
        return {}
    if source.get("type") in ("git", "hg"):
        return {source["type"]: source.get("url"), "rev": source.get("resolved_reference")}
    if source and "registry" not in source:
        return {"virtual": _UNKNOWN_PLACE, **source}  # a kind of source that is not known here is no index either
    return table(package, "directory") or table(package, "archive") or package


def _index(package: Table) -> str | None:
    source = table(package, "source")
    return string(source.get("registry") or source.get("url") or package.get("index"))


def _markers(package: Table) -> list[str]:
    """Return the markers of which one has to hold. Poetry may give one for each group."""
    listed = package.get("resolution-markers") or package.get("markers") or package.get("marker")
    return [marker for marker in strings(list(table(listed).values()) or listed) if marker.strip()]


def _applies(package: Table, target: TargetPython) -> bool:
    markers = _markers(package)
    if markers and not any(map(target.admits_some_extra, markers)):
        return False
    python = package.get("python-versions") or package.get("requires-python") or package.get("requires_python")
    others = [*conditions({**package, "markers": None}), python_marker(string(python) or "")]
    return all(target.admits_some_extra(marker) for marker in others if marker)


def _packages(tree: Tree, path: str) -> list[Table]:
    if paths.name(path) == "Pipfile.lock":
        return list(_pipfile_packages(read_json(tree, path)))
    lock = read_toml(tree, path)
    return tables(lock.get("package") or lock.get("packages"))


def _pipfile_packages(lock: Table) -> Iterator[Table]:
    indexes = {str(index.get("name")): index.get("url") for index in tables(table(lock, "_meta").get("sources"))}
    for category in lock.keys() - {"_meta"}:
        for name, entry in table(lock, category).items():
            package = table(entry)
            version = (string(package.get("version")) or "").lstrip("=")
            yield {**package, "name": name, "version": version, "index": indexes.get(str(package.get("index")))}
