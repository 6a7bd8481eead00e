"""Split test files into groups that one Python process can import together."""

from collections.abc import Iterable

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree


def importable_groups(files: Iterable[str], tree: Tree) -> list[list[str]]:
    """Return the files in as few groups as needed, so that a top-level name means one thing within a group.

    `api/tests/test_a.py` and `cli/tests/test_b.py` are both in a package `tests`, unless `api` and `cli` are packages.
    """
    groups: list[tuple[list[str], dict[str, str]]] = []  # the files, and the folder that has each top-level name
    for path in files:
        folder, name = _top_level(path, tree)
        for group, folders in groups:
            if folders.setdefault(name, folder) == folder:
                group.append(path)
                break
        else:
            groups.append(([path], {name: folder}))
    return [group for group, _ in groups]


def _top_level(path: str, tree: Tree) -> tuple[str, str]:
    """Return the folder from which pytest imports a file, and the first part of the name that it gets."""
    if not path.endswith(".py"):  # it is never imported
        return "", path
    top = path
    while paths.parent(top) and paths.join(paths.parent(top), "__init__.py") in tree.files:
        top = paths.parent(top)
    return paths.parent(top), paths.name(top).removesuffix(".py")
