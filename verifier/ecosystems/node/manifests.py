"""Read `package.json` files, and find the packages that make up a project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.node.versions import is_name
from verifier.ecosystems.node.yaml_files import last_document
from verifier.source.config_files import Table, locate, read_json, read_text, string, strings, table

MANIFEST = "package.json"
PNPM_WORKSPACE = "pnpm-workspace.yaml"

_PATH_PROTOCOLS = ("file:", "link:", "portal:")


@dataclass(frozen=True)
class Manifest:
    """The `package.json` of a folder. One that is absent or malformed reads as empty."""

    folder: str
    data: Table

    @property
    def name(self) -> str | None:
        name = string(self.data.get("name"))
        return name if name and is_name(name) else None

    @property
    def is_private(self) -> bool:
        return self.data.get("private") in (True, "true")

    @cached_property
    def scripts(self) -> dict[str, str]:
        return texts(self.data, "scripts")

    @cached_property
    def dependencies(self) -> dict[str, str]:
        return self._specifiers("dependencies")

    @cached_property
    def optional_dependencies(self) -> dict[str, str]:
        return self._specifiers("optionalDependencies")

    @cached_property
    def dev_dependencies(self) -> dict[str, str]:
        return self._specifiers("devDependencies")

    @cached_property
    def peer_dependencies(self) -> dict[str, str]:
        return self._specifiers("peerDependencies")

    @cached_property
    def declared(self) -> dict[str, str]:
        """The specifier of every dependency of any kind, by the name under which it is imported."""
        return self.peer_dependencies | self.dependencies | self.dev_dependencies | self.optional_dependencies

    def is_optional_peer(self, name: str) -> bool:
        return table(self.data, "peerDependenciesMeta", name).get("optional") in (True, "true")

    def _specifiers(self, field: str) -> dict[str, str]:
        return {name: specifier for name, specifier in texts(self.data, field).items() if is_name(name)}


def texts(data: object, *keys: str) -> dict[str, str]:
    """Return those entries of a table whose values are text."""
    return {key: value for key, value in table(data, *keys).items() if isinstance(value, str)}


def read_manifest(tree: Tree, folder: str) -> Manifest:
    return Manifest(folder, read_json(tree, paths.join(folder, MANIFEST)))


def manifest_folders(tree: Tree) -> list[str]:
    """Return the folders that have a `package.json`, except those of packages in a tracked `node_modules`."""
    found = [paths.parent(path) for path in tree.files if paths.name(path) == MANIFEST]
    return sorted(folder for folder in found if "node_modules" not in folder.split("/"))


def linked_folder(folder: str, specifier: str) -> str | None:
    """Return the path in the tree that a specifier such as `file:../shared` names, or None if it names none."""
    if specifier.startswith((*_PATH_PROTOCOLS, "workspace:.")):
        return locate(folder, specifier.partition(":")[2])
    if specifier == "." or specifier.startswith(("./", "../")):
        return locate(folder, specifier)
    return None


@dataclass(frozen=True)
class Project:
    """A root package, with the members of its workspace and the packages that they name by a path."""

    tree: Tree
    folder: str
    members: Mapping[str, Manifest]  # by folder, with the root first
    workspace: frozenset[str]  # the folders of the root and of those members that the workspace lists
    pnpm_settings: Table

    @classmethod
    def of(cls, tree: Tree, folder: str) -> "Project":
        root = read_manifest(tree, folder)
        pnpm_settings = _pnpm_settings(tree, folder)
        workspaces = root.data.get("workspaces")
        patterns = strings(workspaces) + strings(table(workspaces).get("packages"))
        patterns += strings(pnpm_settings.get("packages"))
        patterns = patterns or strings(read_json(tree, paths.join(folder, "lerna.json")).get("packages"))
        candidates = manifest_folders(tree)
        workspace = [folder, *(found for found in candidates if _is_member(found, folder, patterns))]
        members = {member: read_manifest(tree, member) for member in workspace}
        inside = {found for found in candidates if paths.is_within(found, folder)}
        waiting = list(members.values())
        for manifest in waiting:
            for specifier in manifest.declared.values():
                target = linked_folder(manifest.folder, specifier)
                if target is not None and target in inside and target not in members:
                    members[target] = read_manifest(tree, target)
                    waiting.append(members[target])
        return cls(tree, folder, members, frozenset(workspace), pnpm_settings)

    @property
    def root(self) -> Manifest:
        return self.members[self.folder]

    @cached_property
    def folders_by_name(self) -> dict[str, str]:
        """The folder of each named package of the workspace. A member comes before a root of the same name."""
        named = [manifest for manifest in self.members.values() if manifest.folder in self.workspace]
        return {manifest.name: manifest.folder for manifest in named if manifest.name}

    @cached_property
    def published_names(self) -> dict[str, str]:
        """Those of `folders_by_name` of which a registry may have a copy."""
        return {name: folder for name, folder in self.folders_by_name.items() if not self.members[folder].is_private}

    def members_above(self, path: str) -> list[Manifest]:
        """Return the members in whose folders a path lies, the nearest first."""
        return [self.members[folder] for folder in paths.folders_up_from(path) if folder in self.members]


def _pnpm_settings(tree: Tree, folder: str) -> Table:
    try:
        return last_document(read_text(tree, paths.join(folder, PNPM_WORKSPACE)) or "")
    except ValueError:
        return {}


def _is_member(candidate: str, root: str, patterns: Sequence[str]) -> bool:
    """Return whether a workspace's patterns take in a folder. A pattern that begins with `!` leaves folders out."""
    if candidate == root or not paths.is_within(candidate, root):
        return False
    relative = paths.relative(candidate, root)
    if any(matches(relative, pattern[1:]) for pattern in patterns if pattern.startswith("!")):
        return False
    return any(matches(relative, pattern) for pattern in patterns)


def matches(path: str, pattern: str) -> bool:
    """Return whether a path fits a pattern in which `*` stays within one name, and `**` stands for any number."""
    names = path.split("/")
    reached = {0}  # how many names the parts so far may have taken
    for part in pattern.split("/"):
        if part in ("", ".") or not reached:
            continue
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and fnmatchcase(names[count], part)}
    return len(names) in reached
