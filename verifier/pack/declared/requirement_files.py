"""pip's requirements files, and the lists in other files that borrow their syntax."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from packaging.requirements import Requirement

from exhibit_format import paths
from exhibit_format.errors import UsageError
from exhibit_format.trees import Tree
from verifier.pack.declared.model import DeclaredSet, SetKind, in_tree, only_if, parse
from verifier.pack.declared.reading import PROJECT_FILES, decode, locate, read_text

_MAX_INCLUDES = 200
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(.+)")
_EDITABLE = re.compile(r"^(-e|--editable)[\s=]*")
_TRAILING_OPTIONS = re.compile(r"\s+--[a-z].*")
# How pdm, hatch, tox and pip spell "this folder".
_HERE = re.compile(r"(file:/*)?(\$\{PROJECT_ROOT\}|\{root(:uri)?\}|\{toxinidir\}|\{tox_root\})|^file:(//)?(?=\.)")
_PATH = re.compile(
    r"(?:[\w.-]+\s*(?:\[(?P<before>[^\]]*)\])?\s*@\s*)?(?:file:)?"
    r"(?P<path>\.[^\[;#]*|[\w-][\w.-]*/[^\[;#:]*)(?:#[^\[;]*)?(?:\[(?P<after>[^\]]*)\])?\s*(?:;(?P<marker>.*))?"
)
_EGG = re.compile(r"(\w[\w+]*://[^#\s]+)#(?:.*&)?egg=([\w.-]+(?:\[[^\]]*\])?)")

_FILE_NAME = re.compile(r"(.*[-_.])?(requirements?|reqs|constraints)([-_.].*)?\.(txt|in|pip|lock)", re.IGNORECASE)
_FOLDER_NAME = re.compile(r"(.*[-_.])?(requirements?|reqs|deps|dependencies)([-_.].*)?", re.IGNORECASE)
_SIDE_FOLDERS = re.compile(r"tests?|testing|\.?ci|dev|tools|\.github", re.IGNORECASE)


def read_requirements(tree: Tree, path: str) -> DeclaredSet:
    return parse_requirements(tree, "", [f"-r {path}"], "file", path)


def read_host_requirements(tree: Tree, file: Path) -> DeclaredSet:
    """A file of the author's own, outside the tree. Its `-e .` still means the tree's project."""

    def read(path: str) -> str:
        try:
            return decode(Path("/", path).read_bytes())
        except OSError as error:
            raise UsageError("no-such-file", f"cannot read /{path}: {error.strerror}", "check the path") from None

    walk = _Walk(tree, read)
    walk.add("", f"-r {file.absolute().as_posix().lstrip('/')}", walk.requirements)
    return DeclaredSet("file", str(file), tuple(walk.requirements), tuple(walk.constraints))


def parse_requirements(tree: Tree, folder: str, lines: Iterable[str], kind: SetKind, name: str) -> DeclaredSet:
    walk = _Walk(tree, lambda path: read_text(tree, path) or "")
    walk.add(folder, "\n".join(lines), walk.requirements)
    return DeclaredSet(kind, name, tuple(walk.requirements), tuple(walk.constraints))


def parse_list(tree: Tree, folder: str, lines: Iterable[str]) -> tuple[Requirement, ...]:
    return parse_requirements(tree, folder, lines, "file", "").requirements


def find_requirement_files(tree: Tree, folder: str) -> list[str]:
    """Those of the project in `folder`, each compiled file ahead of its `.in`."""
    found = []
    for path in tree.files:
        if path.endswith((".txt", ".in", ".pip", ".lock")) and paths.is_within(path, folder):
            *above, name = paths.relative(path, folder).split("/")
            if above and _SIDE_FOLDERS.fullmatch(above[0]):
                above = above[1:]
            if (len(above) <= 2 and _FOLDER_NAME.fullmatch(above[0])) if above else _FILE_NAME.fullmatch(name):
                found.append(path)
    return sorted(found, key=lambda path: (path.endswith(".in"), path.count("/"), path))


class _Walk:
    def __init__(self, tree: Tree, read: Callable[[str], str]) -> None:
        self.requirements: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self._tree = tree
        self._read = read
        self._seen: set[tuple[str, bool]] = set()

    def add(self, folder: str, text: str, found: list[Requirement]) -> None:
        uncommented = "\n".join(_COMMENT.sub("", line) for line in text.splitlines())
        for line in uncommented.replace("\\\n", " ").splitlines():
            line = _HERE.sub(lambda here: "." if here[2] else "", line.strip())
            if include := _INCLUDE.fullmatch(line):
                into = self.constraints if include[1] in ("-c", "--constraint") else found
                self._include(locate(folder, include[2].strip("\"'")), into)
            elif requirement := _parse_line(self._tree, folder, _TRAILING_OPTIONS.sub("", _EDITABLE.sub("", line))):
                found.append(requirement)

    def _include(self, path: str | None, found: list[Requirement]) -> None:
        visit = (path or "", found is self.constraints)
        if path and visit not in self._seen and len(self._seen) < _MAX_INCLUDES:
            self._seen.add(visit)
            self.add(paths.parent(path), self._read(path), found)


def _parse_line(tree: Tree, folder: str, line: str) -> Requirement | None:
    if line.startswith("-"):
        return None  # an index option: where packages come from is for the user to say, not the repository
    if local := _PATH.fullmatch(line.strip("\"'")):
        project = _project_at(tree, folder, local["path"].strip())
        extras = (local["before"] or local["after"] or "").split(",")
        return None if project is None else only_if(in_tree(project, extras), local["marker"])
    if egg := _EGG.match(line):
        return parse(f"{egg[2]} @ {egg[1]}")
    return parse(line)


def _project_at(tree: Tree, folder: str, relative: str) -> str | None:
    """pip reads such a path from where it is run, which is usually the file's folder or one above."""
    for start in (folder, *paths.ancestors(folder), ""):
        path = locate(start, relative)
        if path is not None and any(paths.join(path, name) in tree.files for name in PROJECT_FILES):
            return path
    return None
