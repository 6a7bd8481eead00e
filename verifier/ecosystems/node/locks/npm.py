"""Read `package-lock.json` and `npm-shrinkwrap.json`, versions 1 to 3."""

from collections.abc import Iterator

from exhibit_format.git import paths
from verifier.ecosystems.node.locks.graph import EdgeKind, Folder, Lock, Pinned, Target, source_of
from verifier.ecosystems.node.manifests import Manifest, texts
from verifier.ecosystems.node.versions import admits, split_name
from verifier.source.config_files import Table, load_json, locate, string, table


class NpmLock(Lock):
    """A lock that says where in `node_modules` each package lies. Its paths start at the folder `root`."""

    def __init__(self, text: str, root: str) -> None:
        self._root = root
        self._entries = _entries_by_location(text)
        self.packages = {
            location: _package(location, entry)
            for location, entry in self._entries.items()
            if "node_modules" in location.split("/") and not entry.get("link") and not entry.get("inBundle")
        }
        for location, package in self.packages.items():
            for alias, kind in _edge_kinds(Manifest(location, self._entries[location])).items():
                target = self._resolve(location, alias)
                is_optional = isinstance(target, Pinned) and target.entry.get("isOnlyOptional")
                package.add_edge(alias, target, "optional" if is_optional else kind)

    def pin(self, folder: str, alias: str, specifier: str) -> Target | None:
        location = "" if folder == self._root else paths.relative(folder, self._root)
        target = self._resolve(location, alias)
        recorded = Manifest(location, self._entries.get(location, {})).declared.get(alias)
        if isinstance(target, Pinned) and recorded != specifier:
            return target if admits(alias, specifier, target.name, target.version) else None
        return target

    def hoisted(self) -> dict[str, Pinned]:
        return {
            location.removeprefix("node_modules/"): package
            for location, package in self.packages.items()
            if location.rfind("node_modules/") == 0
        }

    def _resolve(self, location: str, alias: str) -> Target | None:
        """Return what Node finds from a location. A package that lies in another's tarball gives None."""
        for folder in paths.folders_up_from(location):
            candidate = paths.join(folder, "node_modules", alias)
            entry = self._entries.get(candidate)
            if entry is None:
                continue
            if not entry.get("link"):
                return self.packages.get(candidate)
            target = locate(self._root, string(entry.get("resolved")) or "")
            return None if target is None else Folder(target)
        return None


def _entries_by_location(text: str) -> dict[str, Table]:
    try:
        lock = table(load_json(text))
        if lock.get("lockfileVersion", 1) not in (1, 2, 3):
            raise ValueError("its version is not 1, 2 or 3")
        if "packages" in lock:
            return {location: table(entry) for location, entry in table(lock, "packages").items()}
        return dict(_first_version_entries("", lock))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _first_version_entries(parent: str, holder: Table) -> Iterator[tuple[str, Table]]:
    """Yield the nested entries of a lock of version 1, by location and in the form of later versions."""
    for alias in table(holder, "dependencies"):
        entry = table(holder, "dependencies", alias)
        location = paths.join(parent, "node_modules", alias)
        name, version = alias, string(entry.get("version")) or ""
        resolved = string(entry.get("resolved"))
        if version.startswith("npm:"):
            name, version = split_name(version.removeprefix("npm:"))
        elif ":" in version:
            resolved = version
        converted = {
            "name": name,
            "version": version,
            "resolved": resolved,
            "integrity": entry.get("integrity"),
            "inBundle": entry.get("bundled"),
            "dependencies": texts(entry, "requires"),
            "isOnlyOptional": entry.get("optional"),  # this version marks packages, and not the edges to them
        }
        yield location, converted
        yield from _first_version_entries(location, entry)


def _package(location: str, entry: Table) -> Pinned:
    name = string(entry.get("name")) or location.rpartition("node_modules/")[2]
    version = string(entry.get("version")) or ""
    source = source_of(string(entry.get("resolved")) or "", version)
    return Pinned(name, version, string(entry.get("integrity")) or "", source, entry)


def _edge_kinds(manifest: Manifest) -> dict[str, EdgeKind]:
    kinds: dict[str, EdgeKind] = {}
    for alias in manifest.peer_dependencies:
        kinds[alias] = "optional-peer" if manifest.is_optional_peer(alias) else "peer"
    for alias in manifest.dependencies:
        kinds[alias] = "required"
    for alias in manifest.optional_dependencies:
        kinds[alias] = "optional"
    return kinds
