"""Read a tree's cargo files: its manifests, its lock files and its settings.

A malformed file reads as empty. Cargo explains what is wrong when it reads the file.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.source.config_files import Table, decode, parse_toml, read_toml, table, tables

MANIFEST = "Cargo.toml"
LOCK = "Cargo.lock"
DEFAULT_REGISTRY = "/rust-lang/"  # in a lock file, the source of cargo's own registry has this part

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

    @property
    def is_from_default_registry(self) -> bool:
        return DEFAULT_REGISTRY in self.source


def is_crate_filename(name: str) -> bool:
    """Return whether a name has the form `NAME-VERSION.crate`, and so is safe as part of a path."""
    return bool(_CRATE_FILE.fullmatch(name))


def nearest_lock(tree: Tree, manifest: str) -> str | None:
    """Return the path of the lock file beside a manifest or above it, where its workspace keeps one."""
    candidates = (paths.join(folder, LOCK) for folder in paths.folders_up_from(paths.parent(manifest)))
    return next(filter(tree.is_file, candidates), None)


def locked_crates(lock: bytes) -> list[LockedCrate]:
    """Return the packages that a lock file takes from outside the project."""
    document = parse_toml(decode(lock))
    crates = []
    for package in tables(document.get("package")):
        if "source" not in package:
            continue
        name, version, source = (str(package.get(key)) for key in ("name", "version", "source"))
        # The first version of the format lists the checksums in a table of their own.
        checksum = package.get("checksum") or table(document, "metadata").get(f"checksum {name} {version} ({source})")
        crates.append(LockedCrate(name, version, source, checksum if isinstance(checksum, str) else None))
    return crates


def package_names(tree: Tree) -> set[str]:
    """Return the names of all the packages whose manifests are in the tree."""
    names = (table(manifest, "package").get("name") for manifest in _manifests(tree))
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
    return [name for name, dependency in _dependencies(read_toml(tree, manifest)) if "git" in dependency]


def outside_places(tree: Tree, manifest: str) -> list[str]:
    """Return the folders outside the tree, and the addresses of registries, to which a manifest sends cargo."""
    document = read_toml(tree, manifest)
    workspace = table(document, "workspace")
    folders = [table(document, name).get("workspace") for name in ("package", "project")]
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
    for parent in paths.folders_up_from(folder):
        for name in ("config", "config.toml"):
            path = paths.join(parent, ".cargo", name)
            sources = table(read_toml(tree, path), "source")
            replacement = table(sources, "crates-io").get("replace-with")
            if isinstance(replacement, str):
                return not table(sources, replacement).keys().isdisjoint(("directory", "local-registry"))
    return False


def _manifests(tree: Tree) -> Iterator[Table]:
    for path in tree.files:
        if paths.name(path) == MANIFEST and tree.is_file(path):
            yield read_toml(tree, path)


def _dependencies(manifest: Table) -> Iterator[tuple[str, Table]]:
    """Yield the name and the table of each dependency that has a table, for any platform or purpose."""
    targets = table(manifest, "target")
    owners = [manifest, table(manifest, "workspace"), *(table(targets, name) for name in targets)]
    patches = table(manifest, "patch")
    sections = [table(patches, name) for name in patches]
    for owner in owners:
        sections += [table(owner, name) for name in _DEPENDENCY_TABLES]
    for section in sections:
        yield from ((name, value) for name, value in section.items() if isinstance(value, dict))
