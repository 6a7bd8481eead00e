"""Find the root of the project that a folder of tests belongs to."""

import json

from exhibit_format.errors import CannotRun
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.node.locks.reading import lock_path
from verifier.ecosystems.node.manifests import MANIFEST, Project
from verifier.source.config_files import read_text


def project_folder(tree: Tree, directory: str) -> str:
    """Return the folder of the workspace that holds a folder, or else of the nearest package that declares anything."""
    folders = [folder for folder in paths.folders_up_from(directory) if paths.join(folder, MANIFEST) in tree.files]
    for folder in folders:
        _refuse_malformed(tree, paths.join(folder, MANIFEST))
    projects = [Project.of(tree, folder) for folder in paths.folders_up_from(directory)]
    # A package.json that only sets `type` for some tests is no project.
    packages = [project for project in projects if project.root.declared or len(project.workspace) > 1]
    if not packages:
        return folders[0] if folders else ""
    chosen = packages[0]
    for above in packages[1:]:
        if chosen.folder in above.workspace and (lock_path(above) or not lock_path(chosen)):
            chosen = above
    return chosen.folder


def _refuse_malformed(tree: Tree, path: str) -> None:
    try:
        json.loads(read_text(tree, path) or "{}")
    except (ValueError, RecursionError) as error:
        raise CannotRun("unresolvable", f"{path} is not valid JSON: {error}", "correct it, and commit that") from None
