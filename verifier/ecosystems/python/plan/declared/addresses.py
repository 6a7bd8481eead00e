"""Read the address of a package that a tool's table or a lock takes from somewhere other than an index."""

from urllib.parse import quote

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import in_tree
from verifier.ecosystems.python.project_files import PROJECT_FILES
from verifier.source.config_files import Table, locate, string

_VERSION_CONTROL = ("git", "hg", "svn", "bzr")
_REVISIONS = ("rev", "ref", "tag", "branch")
_PLACES = ("url", "path", "file", "editable", "directory", "virtual")


def address_of(entry: Table, tree: Tree, folder: str) -> str | None:
    """Return the URL that an entry names, or None if it names none.

    uv, Poetry, Pipenv, PDM and hatch use the same few keys. A relative path starts at `folder`.
    """
    subdirectory = string(entry.get("subdirectory"))
    fragment = f"#subdirectory={quote(subdirectory)}" if subdirectory else ""
    for system in _VERSION_CONTROL:
        repository = string(entry.get(system))
        if repository:
            url = f"{system}+" + repository.removeprefix(f"{system}+")
            revision = _first_string(entry, _REVISIONS)
            if revision:
                url += f"@{revision}"
            return _without_spaces(url + fragment)
    place = _first_string(entry, _PLACES)
    if not place:
        return None
    if "://" in place:
        return _without_spaces(place + fragment)
    return _path_address(tree, folder, paths.join(place.removeprefix("file:"), subdirectory or ""))


def _first_string(entry: Table, keys: tuple[str, ...]) -> str | None:
    """Return the value of the first of these keys that has a text."""
    for key in keys:
        text = string(entry.get(key))
        if text:
            return text
    return None


def _path_address(tree: Tree, folder: str, written: str) -> str | None:
    """Return the address of the tree's project at a path, or else a `file:` address, which is never fetched."""
    path = locate(folder, written)
    if path is not None and any(paths.join(path, name) in tree.files for name in PROJECT_FILES):
        return in_tree(path).url
    return f"file:{quote(written)}"


def _without_spaces(url: str) -> str:
    return "%20".join(url.split())
