"""What one side of a project declares and pins. The planner places by it, and the verifier checks by it."""

from dataclasses import dataclass

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.node.locks.graph import Folder, Lock, Pinned, Target, source_of
from verifier.ecosystems.node.locks.reading import lock_path, read_lock
from verifier.ecosystems.node.manifests import MANIFEST, Manifest, Project, linked_folder, texts
from verifier.ecosystems.node.versions import registry_request, split_name


@dataclass(frozen=True)
class Unpinned:
    """A dependency from the registry that no lock pins."""

    specifier: str


@dataclass(frozen=True)
class Declarations:
    """A side's project and its lock. A lock that cannot be read pins nothing, and `lock_problem` says why."""

    project: Project
    lock: Lock | None
    lock_problem: str | None = None

    @classmethod
    def of(cls, tree: Tree, folder: str) -> "Declarations":
        project = Project.of(tree, folder)
        try:
            return cls(project, read_lock(project))
        except ValueError as error:
            return cls(project, None, str(error))

    @property
    def file(self) -> str:
        """The path of the lock, or else of the root's manifest."""
        return lock_path(self.project) or paths.join(self.project.folder, MANIFEST)

    def hoisted(self) -> dict[str, Pinned]:
        """Return what the lock puts at the top although the root does not declare it."""
        hoisted = self.lock.hoisted() if self.lock else {}
        taken = self.project.root.declared.keys() | self.project.published_names.keys()
        return {alias: package for alias, package in hoisted.items() if alias not in taken}

    def targets(self, folder: str) -> dict[str, Target | Unpinned]:
        """Return what a member gets for each dependency. A peer that nothing pins is left to those who use it."""
        manifest = self.project.members[folder]
        own = manifest.dependencies | manifest.dev_dependencies | manifest.optional_dependencies
        targets = {alias: self._target(folder, alias, specifier) for alias, specifier in manifest.declared.items()}
        return {alias: target for alias, target in targets.items() if alias in own or not isinstance(target, Unpinned)}

    def _target(self, folder: str, alias: str, specifier: str) -> Target | Unpinned:
        project = self.project
        linked = linked_folder(folder, specifier)
        if linked is not None and linked in project.members:
            return Folder(linked)
        if alias in project.published_names:  # a published copy must never stand in for the tree's code
            return Folder(project.published_names[alias])
        pinned = self.lock.pin(folder, alias, specifier) if self.lock else None
        if pinned is not None:
            return pinned
        member_name = alias
        if specifier.startswith("workspace:") and split_name(specifier)[1]:
            member_name = split_name(specifier.removeprefix("workspace:"))[0]
        member = project.folders_by_name.get(member_name)
        if member is not None and member != folder:
            return Folder(member)
        specifier = self._from_catalog(alias, specifier)
        if registry_request(alias, specifier):
            return Unpinned(specifier)
        return Pinned(alias, "", source=source_of(specifier, "") or "somewhere other than a registry")

    def _from_catalog(self, alias: str, specifier: str) -> str:
        """Return the range that a specifier such as `catalog:testing` stands for. Any other is returned as it is."""
        if not specifier.startswith("catalog:"):
            return specifier
        catalog = specifier.removeprefix("catalog:") or "default"
        root = self.project.root.data
        for settings in (self.project.pnpm_settings, root, root.get("workspaces")):
            entries = texts(settings, "catalogs", catalog)
            if catalog == "default":
                entries |= texts(settings, "catalog")
            if alias in entries:
                return entries[alias]
        return specifier


def required_names(manifest: Manifest) -> set[str]:
    """Return the dependencies without which a member's own code may not be run."""
    return manifest.dependencies.keys() - manifest.optional_dependencies.keys()
