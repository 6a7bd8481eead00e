"""Apply a project's patches to its dependencies."""

import re

from exhibit_format.errors import CannotRun, ExhibitError
from exhibit_format.git.trees import EXECUTABLE
from verifier.ecosystems.node.manifests import Project
from verifier.ecosystems.node.patches import Patches
from verifier.ecosystems.node.plan.closure import Closure
from verifier.ecosystems.node.tarballs import PackageFile, PackageFiles, as_tree, read_files
from verifier.source.patches import apply_patch

ChangedFiles = dict[tuple[str, str], PackageFiles]  # by the package's name and version

_HEADING = re.compile(rb"^(?:diff --git|---|\+\+\+) .*", re.MULTILINE)
_PLACE_OF_PACKAGE = re.compile(rb"(?<= [ab]/)(?:node_modules/(?:@[^/ ]+/)?[^/ ]+/)+")


def patched_files(project: Project, closure: Closure) -> ChangedFiles:
    """Return the files that patches change in each package. A file that a patch deletes is left in place."""
    patches = Patches(project)
    changed = {}
    for package, download in closure.downloads.items():
        patch_paths = patches.of(package.name, package.version)
        if not patch_paths:
            continue
        published = read_files(download.file.read_bytes(), str(package))
        files = published
        for path in patch_paths:
            try:
                files = _apply(project.tree.read(path), files)
            except ExhibitError as error:
                message = f"{path} does not apply to {package}: {error.message}"
                hint = "make the patch again for that version, or remove it, and commit the result"
                raise CannotRun("unsupported-dependency", message, hint) from None
        changed[package.name, package.version] = {
            path: new for path, new in files.items() if published.get(path) != new
        }
    return changed


def _apply(patch: bytes, files: PackageFiles) -> PackageFiles:
    # The paths of patch-package start at the project, and those of pnpm and Yarn at the package.
    patch = _HEADING.sub(lambda heading: _PLACE_OF_PACKAGE.sub(b"", heading[0]), patch)
    tree = as_tree(files)
    patched = apply_patch(tree, patch)
    return {
        path: PackageFile(tree.objects.read(entry.oid), entry.mode == EXECUTABLE) for path, entry in patched.items()
    }
