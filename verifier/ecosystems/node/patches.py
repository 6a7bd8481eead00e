"""Find the patches that a project keeps for its dependencies: those of pnpm, of Yarn and of patch-package."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from exhibit_format.git import paths
from verifier.ecosystems.node.manifests import Project, texts
from verifier.ecosystems.node.versions import NAME, satisfies, split_name
from verifier.source.config_files import locate

_PATCH_PACKAGE_FILE = re.compile(r"(?:.*\+\+)?((?:@[^+]+\+)?[^+]+)\+(\d[^+]*?)(?:\+.*|\.dev)?\.patch")
_YARN_SPECIFIER = re.compile(rf"patch:({NAME})@(?:npm:)?([^#]*)#(?:optional!)?([^:]+\.(?:patch|diff))(?:::.*)?")


@dataclass(frozen=True)
class Patch:
    """A file of the tree that patches the versions of a package within a range."""

    name: str
    versions: str
    path: str


@dataclass(frozen=True)
class Patches:
    """All the patches of a project."""

    project: Project

    def of(self, name: str, version: str) -> list[str]:
        """Return the paths of the patches for one package, in the order in which they apply."""
        found = {patch.path for patch in self._all if patch.name == name and satisfies(version, patch.versions)}
        return sorted(path for path in found if self.project.tree.is_file(path))

    @cached_property
    def _all(self) -> list[Patch]:
        return [*self._of_pnpm(), *self._of_yarn(), *self._of_patch_package()]

    def _of_pnpm(self) -> list[Patch]:
        project = self.project
        declared = texts(project.root.data, "pnpm", "patchedDependencies")
        declared |= texts(project.pnpm_settings, "patchedDependencies")
        return [Patch(*split_name(package), locate(project.folder, path) or "") for package, path in declared.items()]

    def _of_yarn(self) -> list[Patch]:
        patches = []
        for folder, manifest in self.project.members.items():
            for specifier in (*manifest.declared.values(), *texts(manifest.data, "resolutions").values()):
                found = _YARN_SPECIFIER.fullmatch(unquote(specifier))
                if found:
                    name, versions, path = found.groups()
                    start = self.project.folder if path.startswith("~/") else folder
                    patches.append(Patch(name, versions, locate(start, path.removeprefix("~/")) or ""))
        return patches

    def _of_patch_package(self) -> list[Patch]:
        if not any("patch-package" in script for script in self.project.root.scripts.values()):
            return []
        folder = paths.join(self.project.folder, "patches")
        patches = []
        for path in self.project.tree.files:
            found = paths.parent(path) == folder and _PATCH_PACKAGE_FILE.fullmatch(paths.name(path))
            if found:
                patches.append(Patch(found[1].replace("+", "/"), found[2], path))
        return patches
