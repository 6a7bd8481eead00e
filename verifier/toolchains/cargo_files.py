"""Read a tree's cargo files: its manifests, its lock files and its settings."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.text import decode_text

MANIFEST = "Cargo.toml"
LOCK = "Cargo.lock"

_DEPENDENCY_TABLES = (
    *("dependencies", "build-dependencies", "dev-dependencies"),
    *("build_dependencies", "dev_dependencies", "replace"),
)
_CRATE_FILE = re.compile(r"[\w-]+-\d[\w.+-]*\.crate", re.ASCII)


@dataclass(frozen=True)
class LockedCrate:
    """A package of a lock file that is not part of the project. One from git has no checksum."""

    name: str
    version: str
    source: str
    sha256: str | None

    @property
    def filename(self) -> str:
        return f"{self.name}-{self.version}.crate"


def is_crate_filename(name: str) -> bool:
    """Return whether a name has the form `NAME-VERSION.crate`, and so is safe as part of a path."""
    return bool(_CRATE_FILE.fullmatch(name))


def folders_up_from(folder: str) -> list[str]:
    """Return a folder of a tree and each one above it, ending with the root."""
    folders = [folder]
    while folders[-1]:
        folders.append(paths.parent(folders[-1]))
    return folders


def nearest_lock(tree: Tree, manifest: str) -> str | None:
    """Return the path of the lock file beside a manifest or above it, where its workspace keeps one."""
    candidates = (paths.join(folder, LOCK) for folder in folders_up_from(paths.parent(manifest)))
    return next(filter(tree.is_file, candidates), None)


def locked_crates(lock: bytes) -> list[LockedCrate]:
    """Return the packages that a lock file takes from outside the project."""
    document = _parse(lock)
    packages = document.get("package")
    crates = []
    for package in packages if isinstance(packages, list) else []:
        if not isinstance(package, dict) or "source" not in package:
            continue
        name, version, source = (str(package.get(key)) for key in ("name", "version", "source"))
        # The first version of the format lists the checksums in a table of their own.
        checksum = package.get("checksum") or _table(document, "metadata").get(f"checksum {name} {version} ({source})")
        crates.append(LockedCrate(name, version, source, checksum if isinstance(checksum, str) else None))
    return crates


def package_names(tree: Tree) -> set[str]:
    """Return the names of all the packages whose manifests are in the tree."""
    names = (_table(manifest, "package").get("name") for manifest in _manifests(tree))
    return {name for name in names if isinstance(name, str)}


def registry_users(tree: Tree) -> dict[str, str]:
    """Return, for each registry that a manifest names, one package that is taken from it."""
    users = {}
    for manifest in _manifests(tree):
        for name, dependency in _dependencies(manifest):
            if isinstance(dependency.get("registry"), str):
                users[dependency["registry"]] = str(dependency.get("package", name))
    return users


def git_dependencies(tree: Tree, manifest: str) -> list[str]:
    """Return the names of the dependencies that a manifest takes from a git repository."""
    return [name for name, dependency in _dependencies(_parse(tree.read(manifest))) if "git" in dependency]


def outside_places(tree: Tree, manifest: str) -> list[str]:
    """Return the folders outside the tree, and the addresses of registries, to which a manifest sends cargo."""
    document = _parse(tree.read(manifest))
    workspace = _table(document, "workspace")
    folders = [_table(document, name).get("workspace") for name in ("package", "project")]
    for key in ("members", "default-members"):
        if isinstance(workspace.get(key), list):
            folders += workspace[key]
    addresses = []
    for _, dependency in _dependencies(document):
        folders.append(dependency.get("path"))
        if "registry-index" in dependency:
            addresses.append(str(dependency["registry-index"]))
    outside = [folder for folder in folders if isinstance(folder, str) and _leaves_tree(manifest, folder)]
    return outside + addresses


def _leaves_tree(manifest: str, folder: str) -> bool:
    place = posixpath.normpath(posixpath.join(paths.parent(manifest), folder))
    return place.startswith("/") or place.partition("/")[0] == ".."


def vendors_its_crates(tree: Tree, folder: str) -> bool:
    """Return whether cargo's settings in the tree take the crates from a folder, as `cargo vendor` arranges."""
    for parent in folders_up_from(folder):
        for name in ("config", "config.toml"):
            path = paths.join(parent, ".cargo", name)
            sources = _table(_parse(tree.read(path)), "source") if tree.is_file(path) else {}
            replacement = _table(sources, "crates-io").get("replace-with")
            if isinstance(replacement, str):
                return not _table(sources, replacement).keys().isdisjoint(("directory", "local-registry"))
    return False


def _manifests(tree: Tree) -> Iterator[dict[str, Any]]:
    for path in tree.files:
        if paths.name(path) == MANIFEST and tree.is_file(path):
            yield _parse(tree.read(path))


def _dependencies(manifest: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the table of each dependency that has a table, for any platform or purpose."""
    targets = _table(manifest, "target")
    owners = [manifest, _table(manifest, "workspace"), *(_table(targets, name) for name in targets)]
    patches = _table(manifest, "patch")
    tables = [_table(patches, name) for name in patches]
    for owner in owners:
        tables += [_table(owner, name) for name in _DEPENDENCY_TABLES]
    for table in tables:
        yield from ((name, value) for name, value in table.items() if isinstance(value, dict))


def _parse(content: bytes) -> dict[str, Any]:
    """Return a TOML document, or an empty one if it is malformed. Cargo explains that when it reads the file."""
    try:
        return tomllib.loads(decode_text(content))
    except (ValueError, RecursionError):
        return {}


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    inner = table.get(key)
    return inner if isinstance(inner, dict) else {}
