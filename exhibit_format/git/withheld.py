"""Withheld files, which keep their place and id in a state's tree while their bytes are left out (spec §5.5)."""

from collections import Counter
from collections.abc import Collection, Iterable

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, at_or_below, changed_paths, folders_of


def withheld_paths(trees: Iterable[Tree]) -> list[str]:
    """Return the paths that are withheld in any of the trees, in order."""
    found: set[str] = set()
    for tree in trees:
        found.update(tree.withheld)
    return sorted(found)


def changed_withheld_paths(trees: Iterable[Tree]) -> list[str]:
    """Return the withheld paths that not all of the trees have with the same mode and id, in order."""
    first, *others = trees
    changed: set[str] = set()
    for other in others:
        changed |= changed_paths(first.withheld, other.withheld)
    return sorted(changed)


def places_to_list(trees: Collection[Tree]) -> tuple[str, ...]:
    """Return what a statement lists as withheld: files, or one folder for several, since a statement is small.

    A folder stands for its files if all that it still holds is empty.
    """
    withheld = withheld_paths(trees)
    if not withheld:
        return ()
    folders_with_content: set[str] = set()
    for tree in trees:
        folders_with_content |= folders_of([path for path in tree.files if tree.size(path)])
    whole_folders = folders_of(withheld) - folders_with_content
    place_of = {}
    for path in withheld:
        above = [folder for folder in paths.ancestors(path) if folder in whole_folders]
        place_of[path] = min(above, key=len, default=path)
    files_in = Counter(place_of.values())
    places = set()
    for path, place in place_of.items():
        places.add(place if files_in[place] > 1 else path)
    return tuple(sorted(places))


def check_withheld(trees: Collection[Tree], places: Collection[str]) -> None:
    """Raise `Rejected` unless the listed places tell the truth about what the states lack."""
    withheld = withheld_paths(trees)
    listed = frozenset(places)
    folders = folders_of(withheld)
    listed_folders = at_or_below(folders, listed.__contains__)
    for path in withheld:
        if path not in listed and paths.parent(path) not in listed_folders:
            raise Rejected("missing-object", f"the pack lacks the file {path!r}, which is not listed as withheld")
    untrue = listed - folders - set(withheld)
    if untrue:
        raise Rejected("bad-statement", f"{min(untrue)!r} is listed as withheld, but no state lacks a file there")
    for path in withheld:
        # Or one side would have a file that the other lacks, though both commits have it.
        if any(path in tree.files for tree in trees):
            raise Rejected("bad-statement", f"{path!r} is withheld in one state and not in another")
