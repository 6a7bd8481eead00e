"""Leaving the bytes of some files out of the states: those that an author names, and those that a clone lacks."""

from collections.abc import Collection, Mapping

from exhibit_format.errors import UsageError
from exhibit_format.git.paths import is_within
from exhibit_format.git.trees import Tree
from exhibit_format.git.withheld import withheld_paths
from verifier.source.secret_files import find_secrets
from verifier.support.wording import some_of

_MAX_GUESSABLE_BYTES = 4096  # a settings file this long may well be a public template with one value filled in


def withhold_places(trees: Mapping[str, Tree], places: Collection[str]) -> list[str]:
    """Mark the files at or below these places as withheld in the trees' store, and return warnings.

    Bytes are withheld, not names, so a file stays if another path has the same bytes. That is an error if the file
    is named by itself or seems to hold a secret, since its author would believe that the bytes are gone.
    """
    chosen: set[str] = set()
    for tree in trees.values():
        chosen.update(path for path in tree.files if any(is_within(path, place) for place in places))
    copies = _withhold(trees.values(), chosen)
    secret_paths = {secret.path for secret in find_secrets(_only(trees, copies))}
    for path, copy in sorted(copies.items()):
        if path in places or path in secret_paths:
            message = f"{path} cannot be withheld, since {copy} has the same bytes and would be packed"
            raise UsageError("withheld-copy", message, f"add --withhold {copy}")
    warnings = []
    if copies:
        pairs = [f"{path} (as {copy})" for path, copy in copies.items()]
        warnings.append(f"not withheld, since the same bytes are packed under another path: {some_of(pairs)}")
    short = _short_withheld_files(trees.values(), chosen)
    if short:
        warnings.append(
            f"a withheld file keeps its git id, against which anyone can check guesses at a short secret: "
            f"change any password that a person chose in {some_of(short)}"
        )
    return warnings


def withhold_other_versions(trees: Collection[Tree]) -> None:
    """Mark every version of a path as withheld in the trees' store, if one version is. Then neither side has it."""
    withheld = withheld_paths(trees)
    with_bytes = {path for path in withheld if any(path in tree.files for tree in trees)}
    if not with_bytes:
        return
    _withhold(trees, with_bytes)
    for tree in trees:
        for path in sorted(with_bytes & tree.files.keys()):
            if tree.files[path].oid not in tree.objects.withheld:
                message = f"one version of {path} is withheld or lacking, and another cannot be left out"
                hint = "that version is empty, a link, or the same as another file; pack from a complete clone"
                raise UsageError("withheld-copy", message, hint)


def _withhold(trees: Collection[Tree], chosen: Collection[str]) -> dict[str, str]:
    """Mark the chosen files as withheld, and return those that stay, each with another path that has its bytes.

    Links, submodules and files that are always empty stay too, and are not returned: there is nothing to leave out.
    """
    leaving = set(chosen)
    for tree in trees:
        leaving -= {path for path in chosen if path in tree.files and not tree.is_file(path)}
    leaving = {path for path in leaving if any(path in tree.files and tree.size(path) for tree in trees)}

    copies: dict[str, str] = {}
    # A file that stays keeps all its versions, and one of those may be the bytes of yet another.
    while True:
        found = _copies_among_the_rest(trees, leaving)
        if not found:
            break
        copies |= found
        leaving -= found.keys()

    for tree in trees:
        tree.objects.withheld.update(tree.files[path].oid for path in leaving & tree.files.keys())
    return copies


def _copies_among_the_rest(trees: Collection[Tree], leaving: set[str]) -> dict[str, str]:
    """Return, for each of the leaving paths that has one, a path that stays and has the same bytes."""
    staying: dict[str, str] = {}  # a path, by the id of its blob
    for tree in trees:
        staying |= {entry.oid: path for path, entry in tree.files.items() if path not in leaving}
    copies = {}
    for tree in trees:
        for path in leaving & tree.files.keys():
            if tree.files[path].oid in staying:
                copies[path] = staying[tree.files[path].oid]
    return copies


def _short_withheld_files(trees: Collection[Tree], chosen: set[str]) -> set[str]:
    """Return the chosen files that were marked as withheld, and that are short enough to be guessed whole."""
    short = set()
    for tree in trees:
        for path in chosen & tree.files.keys():
            if tree.files[path].oid in tree.objects.withheld and tree.size(path) <= _MAX_GUESSABLE_BYTES:
                short.add(path)
    return short


def _only(trees: Mapping[str, Tree], wanted: Collection[str]) -> dict[str, Tree]:
    """Return the trees with only the wanted files."""
    narrowed = {}
    for name, tree in trees.items():
        narrowed[name] = Tree(tree.objects, {path: tree.files[path] for path in wanted if path in tree.files})
    return narrowed
