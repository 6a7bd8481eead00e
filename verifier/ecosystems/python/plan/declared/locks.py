"""Read lock files, as one version for each distribution on the target Python."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.addresses import address_of
from verifier.ecosystems.python.plan.declared.model import Notice, Origin, is_marker, is_version, normal
from verifier.ecosystems.python.plan.declared.poetry import conditions
from verifier.ecosystems.python.plan.declared.poetry_versions import python_marker
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import Table, line_of, read_json, read_toml, string, strings, table, tables

_NAMED_PYLOCK = re.compile(r"pylock\.([^.]+)\.toml")
_UNKNOWN_PLACE = "unknown-source"
_LIKELY_PYLOCKS = ("test", "tests", "testing", "dev", "develop", "development", "ci")


@dataclass(frozen=True)
class Lock:
    """What one lock file says for the target Python."""

    source: str  # the file, as messages name it
    versions: Mapping[str, str]
    names: frozenset[str]  # including what is locked to a path or an address, or only for another Python
    origins: tuple[Origin, ...] = ()
    notices: tuple[Notice, ...] = ()


def find_lock(tree: Tree, folder: str, target: TargetPython) -> Lock | None:
    """Return the nearest lock: the members of a workspace share its root's."""
    for place in paths.folders_up_from(folder):
        for path in lock_files(tree, place):
            packages = _packages(tree, path)
            if packages:
                return _read_lock(tree, path, packages, target)
    return None


def lock_files(tree: Tree, folder: str) -> list[str]:
    """Return the lock files in a folder, the preferred one first."""
    likely_pylocks = [f"pylock.{name}.toml" for name in _LIKELY_PYLOCKS]
    names = ["uv.lock", "poetry.lock", "pylock.toml", "pdm.lock", "Pipfile.lock", *likely_pylocks]
    known = [paths.join(folder, name) for name in names]
    pylocks = [path for path in tree.files if "pylock." in path and _NAMED_PYLOCK.fullmatch(paths.name(path))]
    pylocks_here = sorted(path for path in pylocks if paths.parent(path) == folder)
    return [path for path in dict.fromkeys(known + pylocks_here) if path in tree.files]


def _read_lock(tree: Tree, file: str, packages: list[Table], target: TargetPython) -> Lock:
    """Return the lock that a file's entries make. Of several versions that apply, the highest is taken."""
    names = set()
    candidates: dict[str, list[str]] = {}  # versions, by name
    addresses: dict[str, str] = {}
    origins = []
    notices = []

    def note(written_name: str, problem: str) -> None:
        notices.append(Notice(file, line_of(tree, file, f'"{written_name}"'), written_name, problem))

    for package in packages:
        written_name = string(package.get("name"))
        if not written_name:
            continue
        name = normal(written_name)
        names.add(name)
        if not all(map(is_marker, _markers(package))):
            note(written_name, "has a marker that cannot be evaluated")
            continue
        if not _applies(package, target):
            continue
        address = address_of(_source(package), tree, paths.parent(file))
        if address:
            addresses.setdefault(name, address)
        elif is_version(package.get("version")):
            candidates.setdefault(name, []).append(package["version"])
            index = _index(package)
            if index:
                origins.append(Origin(name, file, index=index))
        elif package.get("version"):
            note(written_name, f"has the version {package['version']!r}, which cannot be read")

    # A name that is also locked to a release has its address only with some extra or group.
    origins += [Origin(name, file, address=url, is_certain=name not in candidates) for name, url in addresses.items()]
    versions = {name: max(listed, key=Version) for name, listed in candidates.items()}
    return Lock(file, versions, frozenset(names), tuple(origins), tuple(notices))


def _source(package: Table) -> Table:
    """Return the entry's source in the keys that `address_of` reads, whichever tool wrote it."""
    source = table(package, "source")
    vcs = table(package, "vcs")
    if vcs:  # pylock
        return {str(vcs.get("type", "git")): vcs.get("url") or vcs.get("path"), "rev": vcs.get("commit-id")}
    if source.get("type") == "legacy":  # Poetry's word for an index
        return {}
    if source.get("type") in ("git", "hg"):
        return {source["type"]: source.get("url"), "rev": source.get("resolved_reference")}
    if source and "registry" not in source:
        return {"virtual": _UNKNOWN_PLACE, **source}  # a kind of source that is not known here is no index either
    return table(package, "directory") or table(package, "archive") or package


def _index(package: Table) -> str | None:
    """Return the index that a locked package comes from, if the lock says."""
    source = table(package, "source")
    return string(source.get("registry") or source.get("url") or package.get("index"))


def _markers(package: Table) -> list[str]:
    """Return the markers of which one has to hold."""
    written = package.get("resolution-markers") or package.get("markers") or package.get("marker")
    by_group = table(written)  # Poetry may give one for each group
    markers = strings(list(by_group.values())) if by_group else strings(written)
    return [marker for marker in markers if marker.strip()]


def _applies(package: Table, target: TargetPython) -> bool:
    """Return whether a locked package is installed on the target, with some choice of extras and groups."""
    markers = _markers(package)
    if markers and not any(map(target.admits_some_extra, markers)):
        return False
    python = package.get("python-versions") or package.get("requires-python") or package.get("requires_python")
    others = [*conditions({**package, "markers": None}), python_marker(string(python) or "")]
    return all(target.admits_some_extra(marker) for marker in others if marker)


def _packages(tree: Tree, path: str) -> list[Table]:
    """Return the entries of a lock file, whichever tool wrote it."""
    if paths.name(path) == "Pipfile.lock":
        return list(_pipfile_packages(read_json(tree, path)))
    lock = read_toml(tree, path)
    return tables(lock.get("package") or lock.get("packages"))


def _pipfile_packages(lock: Table) -> Iterator[Table]:
    """Yield the entries of a Pipfile.lock, in the shape that the other locks have."""
    indexes = {str(index.get("name")): index.get("url") for index in tables(table(lock, "_meta").get("sources"))}
    for category in lock.keys() - {"_meta"}:
        for name, entry in table(lock, category).items():
            package = table(entry)
            version = (string(package.get("version")) or "").lstrip("=")
            yield {**package, "name": name, "version": version, "index": indexes.get(str(package.get("index")))}
