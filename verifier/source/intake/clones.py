"""Find a repository in a folder of clones: by its name, or by the address that `.gitmodules` gives it."""

import os
import re
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.source.git import Repository, find_repository, run_git

OWNER_AND_NAME = re.compile(r"\w[\w.-]*/[\w.-]+", re.ASCII)

_END_OF_ADDRESS = re.compile(r"(?:^|[/:])((?:\w[\w.-]*/)?\w[\w.-]*?)(?:\.git)?/?$", re.ASCII)


def find_clone(repo: str, clones: Path) -> Path | None:
    """Return the clone of `owner/name` that is called `owner/name`, `owner__name` or `name`, perhaps with `.git`."""
    names = [repo]
    if OWNER_AND_NAME.fullmatch(repo):
        names += [repo.replace("/", "__"), repo.rpartition("/")[2]]
    for name in names:
        for place in (clones / name, clones / f"{name}.git"):
            if place.is_dir():
                return place
    return None


def clone_of_submodule(tree: Tree, path: str, clones: Path) -> Repository | None:
    """Return the clone of the submodule at a path of the tree, if the folder has one."""
    address = _submodule_addresses(tree).get(path, "")
    name = _END_OF_ADDRESS.search(address)
    clone = find_clone(name[1], clones) if name else None
    return find_repository(clone) if clone else None


def _submodule_addresses(tree: Tree) -> dict[str, str]:
    """Return the address of each submodule by its path, from all of the tree's `.gitmodules` files."""
    addresses = {}
    for file in tree.files:
        if paths.name(file) != ".gitmodules" or not tree.is_file(file):
            continue
        listing = run_git(Path("/"), "config", "--file", "-", "--null", "--list", stdin=tree.read(file)).stdout
        settings = dict(entry.partition("\n")[::2] for entry in os.fsdecode(listing).split("\0"))
        for key, path in settings.items():
            if key.endswith(".path"):
                addresses[paths.join(paths.parent(file), path)] = settings.get(f"{key.removesuffix('.path')}.url", "")
    return addresses
