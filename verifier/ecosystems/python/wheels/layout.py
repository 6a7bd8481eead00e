"""Where a wheel's files came from in the tree. Every back end says it differently, but the wheel shows it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.objects import object_id
from exhibit_format.git.trees import EXECUTABLE, FILE, Tree, folders_of
from exhibit_format.model.fields import MAX_NAME_PARTS
from exhibit_format.rules.python.module_names import module_name

# Some of a wheel's files, by their path below some folder, each with the tracked files that have the same content.
_Originals = Mapping[str, set[str]]


@dataclass
class Layout:
    """How to import a project from its tracked files, as it would be imported from its wheel."""

    import_paths: list[str] = field(default_factory=list)  # metadata goes in the first
    package_folders: dict[str, str] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # where each file of the wheel belongs in the tree


class Sources:
    """A state's files, indexed for finding the original of a copy."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._by_content: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path, entry in tree.files.items():
            if entry.mode in (FILE, EXECUTABLE):
                self._by_content[entry.oid].append(path)
        for path in [*tree.files, *folders_of(tree.files)]:
            self._by_name[paths.name(path)].append(path)

    def originals(self, data: bytes) -> list[str]:
        """Return the tracked files with this content. Blank files are too common to be a sign of anything."""
        if not data.strip():
            return []
        return self._by_content.get(object_id(self.tree.objects.hash_format, "blob", data), [])

    def named(self, name: str) -> list[str]:
        """Return the tracked files and folders whose own name this is."""
        return self._by_name.get(name, [])


class _Likeness(NamedTuple):
    """How well a tracked file or folder matches a top-level name of a wheel. Earlier fields count for more."""

    equal_files: int
    is_in_project: bool
    present_files: int
    has_same_name: bool
    shallowness: int


def find_layout(library: Mapping[str, bytes], sources: Sources, project: str) -> Layout:
    """Return the layout of the project in the folder `project`. `library` is what its wheel puts in site-packages.

    The *home* of one of the wheel's top-level names is the tracked file or folder that it was made from.
    """
    groups = _by_top({path: set(sources.originals(data)) for path, data in sorted(library.items())})
    layout = Layout()
    homes = {}
    for top in sorted(groups, key=lambda top: -len(groups[top])):
        files = groups[top]
        home = _best_home(top, files, sources, project) if _holds_code(top, files) else None
        if home is None:
            _add_namespace(layout, top, files, sources, project)
        else:
            homes[top] = home
            _add_home(layout, top, home, files, sources, project)
    if not layout.import_paths:
        layout.import_paths.append(project)
    for top, files in groups.items():
        home = homes.get(top, paths.join(layout.import_paths[0], top))
        for rest in files:
            layout.places.setdefault(paths.join(top, rest), paths.join(home, rest))
    return layout


def _by_top(files: _Originals) -> dict[str, dict[str, set[str]]]:
    """Group files by the first name in their paths. Each keeps the rest of its path, which is empty for that name."""
    groups: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for path, originals in files.items():
        top, _, rest = path.partition("/")
        groups[top][rest] = originals
    return groups


def _add_namespace(layout: Layout, name: str, files: _Originals, sources: Sources, project: str) -> None:
    """Add the packages of a namespace that only the wheel has. Each comes from a folder of its own."""
    if "__init__.py" in files or not _is_linkable(name):
        return
    for child, inner in _by_top(files).items():
        package = f"{name}.{child}"
        if "" in inner or not _is_linkable(package):
            continue
        home = _best_home(child, inner, sources, project)
        if home is None:
            _add_namespace(layout, package, inner, sources, project)
        else:
            layout.package_folders[package] = home
            layout.places.update({paths.join(*package.split("."), rest): paths.join(home, rest) for rest in inner})


def _is_linkable(name: str) -> bool:
    """Return whether a dotted name may be a key of an environment's `package_folders`."""
    return name.isascii() and name.count(".") < MAX_NAME_PARTS and all(map(str.isidentifier, name.split(".")))


def _holds_code(top: str, files: _Originals) -> bool:
    """Return whether a top-level name can be imported. A stray data file must not put its folder on the path."""
    return any(module_name(rest or top) for rest in files) or (top.isidentifier() and "" not in files)


def _best_home(top: str, files: _Originals, sources: Sources, project: str) -> str | None:
    """Return the tracked file or folder that most likely became the wheel's top-level name `top`, or None."""
    candidates = set(sources.named(top))
    if top.isidentifier() and top.isascii():  # a folder can be linked into the path under another name
        for rest, originals in files.items():
            if not module_name(rest):
                continue
            for path in originals:
                if f"/{path}".endswith(f"/{rest}"):
                    candidates.add(path.removesuffix(rest).rstrip("/"))

    def likeness(home: str) -> _Likeness:
        equal_files = sum(paths.join(home, rest) in originals for rest, originals in files.items())
        is_in_project = paths.is_within(home, project)
        present_files = 0
        if is_in_project or equal_files:
            # A file that the build rewrote, or a blank one, still has its name.
            present_files = sum(sources.tree.is_file(paths.join(home, rest)) for rest in files)
        return _Likeness(equal_files, is_in_project, present_files, paths.name(home) == top, -home.count("/"))

    scores = {home: likeness(home) for home in sorted(candidates)}
    possible = [home for home, score in scores.items() if score.present_files]
    return max(possible, key=lambda home: scores[home], default=None)


def _add_home(layout: Layout, top: str, home: str, files: _Originals, sources: Sources, project: str) -> None:
    """Make `home` importable as `top`: through its parent folder if it has that name, and else through a link."""
    if paths.name(home) != top:
        layout.package_folders[top] = home
        return
    if paths.parent(home) not in layout.import_paths:
        layout.import_paths.append(paths.parent(home))
    if "__init__.py" in files:
        return
    # A namespace package can have further portions, under other roots.
    left = {rest: originals for rest, originals in files.items() if not sources.tree.is_file(paths.join(home, rest))}
    other = _best_home(top, left, sources, project)
    if other is not None and paths.name(other) == top:
        for rest in left:
            if sources.tree.is_file(paths.join(other, rest)):
                layout.places[paths.join(top, rest)] = paths.join(other, rest)
        _add_home(layout, top, other, left, sources, project)
