"""pip's requirements files, and the lists in other files that borrow their syntax."""

import re
from collections.abc import Iterable, Iterator

from packaging.requirements import Requirement

from exhibit_format import paths
from exhibit_format.trees import Tree
from verifier.pack.declared.model import DeclaredSet, SetKind, in_tree, only_if, parse
from verifier.pack.declared.reading import locate, read_text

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


def parse_requirements(tree: Tree, folder: str, lines: Iterable[str], kind: SetKind, name: str) -> DeclaredSet:
    found: dict[bool, list[Requirement]] = {False: [], True: []}
    for requirement, is_constraint in _walk(tree, folder, "\n".join(lines), False, set()):
        found[is_constraint].append(requirement)
    return DeclaredSet(kind, name, tuple(found[False]), tuple(found[True]))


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


def _walk(
    tree: Tree, folder: str, text: str, constrains: bool, seen: set[tuple[str, bool]]
) -> Iterator[tuple[Requirement, bool]]:
    uncommented = "\n".join(_COMMENT.sub("", line) for line in text.splitlines())
    for line in uncommented.replace("\\\n", " ").splitlines():
        line = _HERE.sub(lambda found: "." if found[2] else "", line.strip())
        if include := _INCLUDE.fullmatch(line):
            path = locate(folder, include[2].strip("\"'"))
            as_constraints = constrains or include[1] in ("-c", "--constraint")
            if path and (path, as_constraints) not in seen:
                seen.add((path, as_constraints))
                yield from _walk(tree, paths.parent(path), read_text(tree, path) or "", as_constraints, seen)
        elif requirement := _parse_line(tree, folder, _TRAILING_OPTIONS.sub("", _EDITABLE.sub("", line))):
            yield requirement, constrains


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
        names = ("pyproject.toml", "setup.py", "setup.cfg")
        if path is not None and any(paths.join(path, name) in tree.files for name in names):
            return path
    return None
