"""Finds the fix where a solver could read it: in a dependency, in the toolchain, in a build, or in some text."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.reader import Opened

_SHORTEST_QUOTATION = 16  # characters. Shorter lines, such as `return None`, are in any text about code


@dataclass(frozen=True)
class ChangedFile:
    """The distinct lines of a file before and after the fix, without their indentation."""

    path: str
    before: frozenset[bytes]
    after: frozenset[bytes]

    def is_shown_by(self, content: bytes) -> bool:
        """Return whether this content is a version of the file that has the fix, though it may have changed since."""
        lines = _lines(content)
        if 2 * len(lines & self.after) <= len(self.after):
            return False
        added = self.after - self.before
        removed = self.before - self.after
        made = len(added & lines) + len(removed - lines)
        # An older version lacks the removed lines too, so those decide only if the fix adds none.
        if added and not added & lines:
            return False
        return 2 * made > len(added) + len(removed)


def changed_files(opened: Opened) -> list[ChangedFile]:
    """Return the source files that the fix adds or changes, its tests included."""
    buggy, fixed = opened.contents.states[BUGGY], opened.contents.states[FIXED]
    found = []
    for path in sorted(changed_paths(buggy.files, fixed.files)):
        if fixed.is_file(path) and path.endswith(opened.flip.sides.code_endings):
            before = buggy.read(path) if buggy.is_file(path) else b""
            found.append(ChangedFile(path, _lines(before), _lines(fixed.read(path))))
    return found


def find_copy_of_fix(opened: Opened, folders: Mapping[str, Path]) -> str | None:
    """Return the place of a file in these folders that has the name of a changed file, and shows its change.

    That is how a later release of the project looks, whether a test tool depends on it, vendors it, or it is part of
    the toolchain.
    """
    by_name = defaultdict(list)
    for file in changed_files(opened):
        by_name[paths.name(file.path)].append(file)
    for place, folder in folders.items():
        for path in _regular_files(folder, by_name):
            content = path.read_bytes()
            if any(file.is_shown_by(content) for file in by_name[path.name]):
                return str(place / path.relative_to(folder))
    return None


def build_for_solver(opened: Opened) -> Tree | None:
    """Return the buggy side's build without what shows the hidden tests, which were in the tree when it was built."""
    build = opened.contents.builds.get(BUGGY)
    if not build:
        return None
    base = opened.contents.states[BUGGY]
    side = opened.flip.sides.trees[BUGGY]
    hidden = [file for file in changed_files(opened) if opened.flip.sides.is_test_file(file.path)]
    old_names = set(map(paths.name, base.files))
    new_names = [paths.to_bytes(name) for name in set(map(paths.name, side.files)) - old_names]
    kept = {}
    for path, entry in build.files.items():
        content = build.read(path) if build.is_file(path) else b""
        is_copy = any(paths.name(file.path) == paths.name(path) and file.is_shown_by(content) for file in hidden)
        is_listing = paths.name(path) in ("RECORD", "SOURCES.txt") and any(name in content for name in new_names)
        if not is_copy and not is_listing:
            kept[path] = entry
    return Tree(build.objects, kept)


def quotes_fix(opened: Opened, text: str) -> bool:
    """Return whether the text names the fixed commit, or has a line that the fix adds to the product."""
    commit = opened.predicate.source.states[FIXED].commit
    if commit and commit[:7] in text:
        return True
    encoded = text.encode(errors="replace")
    for file in changed_files(opened):
        if opened.flip.sides.is_test_file(file.path):
            continue
        if any(len(line) >= _SHORTEST_QUOTATION and line in encoded for line in file.after - file.before):
            return True
    return False


def _lines(content: bytes) -> frozenset[bytes]:
    return frozenset(filter(None, map(bytes.strip, content.splitlines())))


def _regular_files(folder: Path, names: Mapping[str, object]) -> Iterator[Path]:
    """Yield the files below a folder that have one of these names. Links are not followed."""
    for parent, _, found in os.walk(folder):
        for name in sorted(names.keys() & found):
            path = Path(parent, name)
            if not path.is_symlink():
                yield path
