"""Read pip's requirements files, and the lists in other files that borrow their syntax."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from packaging.requirements import Requirement

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.index.client import IndexFile
from verifier.ecosystems.python.plan.declared.model import (
    EVERY_NAME,
    DeclaredSet,
    Notice,
    Origin,
    SetKind,
    in_tree,
    is_marker,
    only_if,
    parse,
)
from verifier.ecosystems.python.project_files import PROJECT_FILES
from verifier.source.config_files import decode, line_of, locate, read_text
from verifier.support import protected_files

_MAX_INCLUDES = 200
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[\s=]*(.+)")
_INDEX = re.compile(r"(?:-i|--index-url|--extra-index-url|-f|--find-links)[\s=]*(\S+)")
_OTHER_OPTION = re.compile(
    r"--(pre|no-index|(no|only|prefer)-binary|(no-)?require-hashes|trusted-host|use-feature|all-releases|only-final"
    r"|no-deps|no-build-isolation|upgrade)([\s=].*)?|-U"
)
_EDITABLE = re.compile(r"^(-e|--editable)[\s=]*")
_TRAILING_OPTION = re.compile(r"(?<=\s)--[a-z][\w-]*")
# How pdm, hatch, tox and pip spell "this folder".
_HERE = re.compile(r"(file:/*)?(\$\{PROJECT_ROOT\}|\{root(:uri)?\}|\{toxinidir\}|\{tox_root\})|^file:(//)?(?=\.)")
_PATH = re.compile(
    r"(?:(?P<name>[\w.-]+)\s*(?:\[(?P<before>[^\]]*)\])?\s*@\s*)?(?:file:)?"
    r"(?P<path>\.[^\[;#]*|[\w-][\w.-]*/[^\[;#:]*)(?:#(?:egg=(?P<egg>[\w.-]+))?[^\[;]*)?"
    r"(?:\[(?P<after>[^\]]*)\])?\s*(?:;(?P<marker>.*))?"
)
_ADDRESS = re.compile(r"(?P<url>\w[\w+]*(?:://|@)\S+?)(?:\s*;\s+(?P<marker>.*))?")
_EGG = re.compile(r"(?<=[#&])egg=([\w.-]+(?:\[[^\]]*\])?)[^&]*&?")

_FILE_NAME = re.compile(r"(.*[-_.])?(requirements?|reqs|constraints)([-_.].*)?\.(txt|in|pip|lock)", re.IGNORECASE)
_FOLDER_NAME = re.compile(r"(.*[-_.])?(requirements?|reqs|deps|dependencies)([-_.].*)?", re.IGNORECASE)
_TOOLING_FOLDER = re.compile(r"tests?|testing|\.?ci|dev|tools|\.github", re.IGNORECASE)


class ListReader:
    """Reads the lists of requirements that one file holds, and collects in `notices` what it could not use."""

    def __init__(self, tree: Tree, file: str) -> None:
        self.tree = tree
        self.file = file
        self.folder = paths.parent(file)
        self.notices: list[Notice] = []

    def read_set(self, lines: Iterable[str], kind: SetKind, name: str) -> DeclaredSet:
        """Return the set that these lines of the file declare."""
        collector = _ListCollector(self.tree, lambda path: read_text(self.tree, path))
        collector.add(self.file, "\n".join(lines), collector.requirements, is_whole_file=False)
        self.notices += collector.notices
        return collector.as_set(kind, name)

    def read_list(self, lines: Iterable[str]) -> tuple[Requirement, ...]:
        """Return the requirements that these lines of the file name."""
        return self.read_set(lines, "file", self.file).requirements

    def note(self, entry: str, problem: str, *, is_dropped: bool = True) -> None:
        """Record a notice about an entry of the file."""
        self.notices.append(Notice(self.file, line_of(self.tree, self.file, entry), entry, problem, is_dropped))


def read_requirements(tree: Tree, path: str) -> DeclaredSet:
    """Return what a requirements file of the tree declares."""
    collector = _ListCollector(tree, lambda included: read_text(tree, included))
    collector.include(path, collector.requirements)
    return collector.as_set("file", path)


def read_host_requirements(tree: Tree, file: Path) -> DeclaredSet:
    """Return what a file of the author's own, outside the tree, declares. Its `-e .` still means the tree's project."""

    def read(path: str) -> str:
        protected_files.protect(Path("/", path))
        try:
            return decode(Path("/", path).read_bytes())
        except OSError as error:
            raise UsageError("no-such-file", f"cannot read /{path}: {error.strerror}", "check the path") from None

    collector = _ListCollector(tree, read, on_host=True)
    collector.include(file.absolute().as_posix().lstrip("/"), collector.requirements)
    return collector.as_set("file", str(file))


def find_requirement_files(tree: Tree, folder: str) -> list[str]:
    """Return the requirements files of the project in `folder`, with compiled files ahead of `.in` files."""
    found = []
    for path in tree.files:
        is_candidate = path.endswith((".txt", ".in", ".pip", ".lock")) and paths.is_within(path, folder)
        if is_candidate and _is_named_like_requirements(paths.relative(path, folder)):
            found.append(path)
    return sorted(found, key=lambda path: (path.endswith(".in"), path.count("/"), path))


def _is_named_like_requirements(relative_path: str) -> bool:
    """Return whether a path is like `requirements-dev.txt` or `requirements/dev.txt`, perhaps in `tests/` or `ci/`."""
    *folders, name = relative_path.split("/")
    if folders and _TOOLING_FOLDER.fullmatch(folders[0]):
        folders = folders[1:]
    if not folders:
        return bool(_FILE_NAME.fullmatch(name))
    return len(folders) <= 2 and bool(_FOLDER_NAME.fullmatch(folders[0]))


class _UnusableLine(Exception):
    """A line cannot be used. `problem` says why, as a predicate of that line."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


class _ListCollector:
    """Follows a list and the files that it includes. Paths on the host are kept without their leading slash."""

    def __init__(self, tree: Tree, read: Callable[[str], str | None], *, on_host: bool = False) -> None:
        self.requirements: list[Requirement] = []
        self.constraints: list[Requirement] = []
        self.notices: list[Notice] = []
        self._indexes: list[Origin] = []
        self._tree = tree
        self._read = read
        self._on_host = on_host
        self._seen: set[tuple[str, bool]] = set()
        self._ignored_options: set[tuple[str, str]] = set()

    def as_set(self, kind: SetKind, name: str) -> DeclaredSet:
        """Return all that was collected, as a set with this kind and name."""
        found = DeclaredSet(kind, name, tuple(self.requirements), tuple(self.constraints))
        return dataclasses.replace(found, notices=tuple(self.notices), indexes=tuple(self._indexes))

    def include(self, path: str, found: list[Requirement]) -> bool:
        """Add a file's lines to `found`, once, and return whether the file exists."""
        visit = (path, found is self.constraints)
        if visit in self._seen:
            return True
        text = self._read(path)
        if text is None:
            return False
        self._seen.add(visit)
        self.add(path, text, found, is_whole_file=True)
        return True

    def add(self, file: str, text: str, found: list[Requirement], *, is_whole_file: bool) -> None:
        """Add the lines of a text to `found`. The text is all of the file, or a list within it."""
        shown = f"/{file}" if self._on_host else file
        for number, line in _logical_lines(text):
            notices = self._add_line(paths.parent(file), Notice(shown, number, line, ""), found)
            for notice in notices:
                place = number if is_whole_file else line_of(self._tree, file, line)
                self.notices.append(dataclasses.replace(notice, line=place))

    def _add_line(self, folder: str, entry: Notice, found: list[Requirement]) -> list[Notice]:
        """Add one line to `found`, and return the notices about it. `entry` has the line's place and text."""
        line = _HERE.sub(lambda here: "." if here[2] else "", entry.text)
        include = _INCLUDE.fullmatch(line)
        index = _INDEX.match(line)
        options = []
        try:
            if include:
                into = self.constraints if include[1] in ("-c", "--constraint") else found
                self._follow_include(folder, include[2].strip("\"'"), into)
            elif index:
                self._indexes.append(Origin(EVERY_NAME, entry.file, index=index[1].strip("\"'")))
            elif _OTHER_OPTION.fullmatch(line):
                options = [line]
            else:
                line = _EDITABLE.sub("", line)
                options = _TRAILING_OPTION.findall(line)
                found.append(_parse_line(self._tree, folder, _TRAILING_OPTION.split(line)[0].strip()))
        except _UnusableLine as error:
            return [dataclasses.replace(entry, problem=error.problem)]
        # A compiled file has --hash on every line, so each option gets one notice.
        new = [option for option in dict.fromkeys(options) if (entry.file, option) not in self._ignored_options]
        self._ignored_options.update((entry.file, option) for option in new)
        problem = "is an option of pip that exf does not apply"
        return [dataclasses.replace(entry, text=option, problem=problem, is_dropped=False) for option in new]

    def _follow_include(self, folder: str, written: str, found: list[Requirement]) -> None:
        """Add the lines of an included file to `found`, or raise `_UnusableLine`."""
        if "://" in written:
            raise _UnusableLine("includes an address, which exf does not fetch")
        if len(self._seen) >= _MAX_INCLUDES:
            raise _UnusableLine(f"is past the limit of {_MAX_INCLUDES} included files")
        if self._on_host and written.startswith("/"):
            folder, written = "", written.lstrip("/")
        path = locate(folder, written)
        if not path or not self.include(path, found):
            raise _UnusableLine("includes a file that the repository does not have")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that says something with its number, without comments and with its continuations joined."""
    start = 0
    joined = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        start = start or number
        joined += _COMMENT.sub("", line)
        if joined.endswith("\\"):
            joined = joined.removesuffix("\\")
            continue
        if joined.strip():
            yield start, joined.strip()
        start = 0
        joined = ""


def _parse_line(tree: Tree, folder: str, line: str) -> Requirement:
    """Return the requirement on a line that has no options, or raise `_UnusableLine`."""
    requirement = parse(line)
    marker = None
    as_path = _PATH.fullmatch(line.strip("\"'"))
    if as_path:
        requirement = _from_path(tree, folder, as_path)
        marker = as_path["marker"]
    elif requirement is None:
        as_address = _ADDRESS.fullmatch(line)
        if as_address is None:
            raise _UnusableLine("is not a requirement")
        requirement = _from_address(as_address["url"])
        marker = as_address["marker"]
        if requirement is None:
            raise _UnusableLine("is an address without a name; write it as NAME @ URL")
    if not all(is_marker(str(each)) for each in (marker, requirement.marker) if each):
        raise _UnusableLine("has a marker that cannot be evaluated")
    return only_if(requirement, marker)


def _from_path(tree: Tree, folder: str, local: re.Match[str]) -> Requirement:
    """Return the requirement for a line that `_PATH` matched, or raise `_UnusableLine`."""
    path = local["path"].strip()
    project = _project_at(tree, folder, path)
    if project is not None:
        return in_tree(project, (local["before"] or local["after"] or "").split(","))
    # With its name known, the planner can keep the index's package of that name from standing in for it.
    release = IndexFile(f"file:{quote(path)}").release
    name = local["name"] or local["egg"] or (release and release[0])
    requirement = parse(f"{name} @ file:{quote(path)}") if name else None
    if requirement is None:
        raise _UnusableLine("is a path at which the repository has no project")
    return requirement


def _from_address(url: str) -> Requirement | None:
    """Return the requirement for an address that names its package by `#egg=` or by its file's name."""
    egg = _EGG.search(url)
    if egg:
        return parse(f"{egg[1]} @ {_EGG.sub('', url).rstrip('#&')}")
    try:
        release = IndexFile(url).release
    except ValueError:
        return None
    return parse(f"{release[0]} @ {url}") if release else None


def _project_at(tree: Tree, folder: str, relative: str) -> str | None:
    """Return the folder of the project at a relative path, if the tree has one there.

    pip reads such a path from where it is run, which is usually the file's folder or one above.
    """
    for start in paths.folders_up_from(folder):
        path = locate(start, relative)
        if path is not None and any(paths.join(path, name) in tree.files for name in PROJECT_FILES):
            return path
    return None
