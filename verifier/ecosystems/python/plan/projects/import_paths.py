"""Work out the folders that a repository's code is imported from, without building it."""

from collections.abc import Iterable

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, folders_of

SOURCE_FOLDERS = ("src", "lib")


def is_package(tree: Tree, folder: str) -> bool:
    """Return whether a folder has an `__init__.py`."""
    return paths.join(folder, "__init__.py") in tree.files


def package_root(tree: Tree, path: str) -> str:
    """Return the folder from which a module is imported by its full name."""
    folder = paths.parent(path)
    while folder and is_package(tree, folder):
        folder = paths.parent(folder)
    return folder


def guess_import_paths(tree: Tree, folder: str) -> list[str]:
    """Return the folder, and its `src` and `lib` if they hold Python files but are not packages themselves."""
    python_folders = folders_of([path for path in tree.files if path.endswith(".py")])
    import_paths = [folder]
    for name in SOURCE_FOLDERS:
        subfolder = paths.join(folder, name)
        if subfolder in python_folders and not is_package(tree, subfolder):
            import_paths.append(subfolder)
    return import_paths


def usable_import_paths(candidates: Iterable[str], trees: Iterable[Tree]) -> tuple[str, ...]:
    """Return each candidate once, without those that lead through a file or a link on any side."""
    usable = list(dict.fromkeys(candidates))
    for tree in trees:
        usable = [folder for folder in usable if not _leads_through_file(tree, folder)]
    return tuple(usable)


def _leads_through_file(tree: Tree, folder: str) -> bool:
    return any(step in tree.files for step in (folder, *paths.ancestors(folder)))
