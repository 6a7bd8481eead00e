"""Read `pnpm-lock.yaml`, versions 5, 6 and 9."""

import re

from exhibit_format.git import paths
from verifier.ecosystems.node.locks.graph import EdgeKind, Folder, Lock, Pinned, Target, source_of
from verifier.ecosystems.node.manifests import Manifest, texts
from verifier.ecosystems.node.versions import NAME, admits, split_name
from verifier.ecosystems.node.yaml_files import last_document
from verifier.source.config_files import Table, locate, string, table

_FIELDS = ("dependencies", "devDependencies", "optionalDependencies")
# What follows the version in a key names the peers that this copy of the package gets.
_KEY_OF_VERSION_5 = re.compile(rf"/({NAME})/([^_/(]+)(?:[_(].*)?")
_KEY = re.compile(rf"/?({NAME})@([^(]+)(?:\(.*)?")


class PnpmLock(Lock):
    """A lock with one entry for each package and set of peers. Its paths start at the folder `root`."""

    def __init__(self, text: str, root: str) -> None:
        lock = last_document(text)
        self._root = root
        self._format = (string(lock.get("lockfileVersion")) or "").partition(".")[0]
        if self._format not in ("5", "6", "9"):
            raise ValueError("its version is not 5, 6 or 9")
        self._importers = table(lock, "importers") or {".": lock}
        self._overridden = {split_name(selector.rpartition(">")[2])[0] for selector in texts(lock, "overrides")}
        self._overridden |= {split_name(selector)[0] for selector in texts(lock, "overrides")}
        snapshots = table(lock, "snapshots" if self._format == "9" else "packages")
        self.packages = {}
        for key in snapshots:
            entry_key = key.partition("(")[0] if self._format == "9" else key
            self.packages[key] = self._package(key, table(lock, "packages", entry_key))
        for key, package in self.packages.items():
            self._add_edges(package, table(snapshots, key))

    def pin(self, folder: str, alias: str, specifier: str) -> Target | None:
        importer = table(self._importers, "." if folder == self._root else paths.relative(folder, self._root))
        for field in _FIELDS:
            entry = table(importer, field).get(alias)
            if entry is None:
                continue
            reference = string(entry) or string(table(entry).get("version")) or ""
            recorded = table(entry).get("specifier", table(importer, "specifiers").get(alias))
            target = self._target(folder, alias, reference)
            if isinstance(target, Pinned) and recorded != specifier and alias not in self._overridden:
                return target if admits(alias, specifier, target.name, target.version) else None
            return target
        return None

    def _package(self, key: str, entry: Table) -> Pinned:
        found = (_KEY_OF_VERSION_5 if self._format == "5" else _KEY).fullmatch(key)
        name, version = found.groups() if found else (string(entry.get("name")) or "a package", "")
        resolution = texts(entry, "resolution")
        source = source_of(version, "") or source_of(resolution.get("tarball", ""), version)
        if resolution.get("type") == "git":
            source = "a git repository"
        return Pinned(name, version, resolution.get("integrity", ""), source, entry)

    def _add_edges(self, package: Pinned, snapshot: Table) -> None:
        manifest = Manifest("", package.entry)
        optional = texts(snapshot, "optionalDependencies")
        for alias, reference in (texts(snapshot, "dependencies") | optional).items():
            kind: EdgeKind = "optional" if alias in optional else "required"
            if manifest.is_optional_peer(alias):
                kind = "optional-peer"
            elif alias in manifest.peer_dependencies:
                kind = "peer"
            package.add_edge(alias, self._target(self._root, alias, reference), kind)

    def _target(self, folder: str, alias: str, reference: str) -> Target | None:
        """Return what a version, a link or the key of an aliased package refers to."""
        if reference.startswith("link:"):
            return _folder(folder, reference.removeprefix("link:"))
        keys = (f"{alias}@{reference}", f"/{alias}@{reference}", f"/{alias}/{reference}", reference)
        package = next((self.packages[key] for key in keys if key in self.packages), None)
        directory = package and texts(package.entry, "resolution").get("directory")
        return _folder(self._root, directory) if directory else package


def _folder(start: str, relative: str) -> Folder | None:
    path = locate(start, relative)
    return None if path is None else Folder(path)
