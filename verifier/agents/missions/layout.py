"""Make a mission's two trees: the one that agents get, and the one with the mission's own tests and checks."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import FILE, Entry, Files, Tree, lay_over, read_tree, write_tree
from exhibit_format.model.mission import BEFORE, MISSION, Check, FileCheck, TestsCheck
from exhibit_format.model.test_ids import file_of
from verifier.agents.missions.mission_file import MissionFile, NamedFunction, NamedTests, WrittenCheck, bad_mission
from verifier.ecosystems.languages import KnownLanguage
from verifier.ecosystems.planning import Planner, Surroundings
from verifier.ecosystems.registry import LANGUAGES, planner_of
from verifier.pack.discovery import named_selectors
from verifier.pack.language_choice import language_of_files, refuse_unusable_options
from verifier.pack.settings import Settings
from verifier.sandbox.context import Context
from verifier.source.git import find_repository
from verifier.source.intake import Intake, take_states
from verifier.source.intake.folders import read_file, read_folder

# In the mission's tree: the tests that call its functions, and the files that define those.
_CHECKS_FOLDER = ".exf-checks"
_SOURCES_FOLDER = f"{_CHECKS_FOLDER}/source"


@dataclass(frozen=True)
class Layout:
    """A mission's states and trees, and its checks as the claim states them."""

    intake: Intake
    language: KnownLanguage
    planner: Planner
    states: dict[str, State]
    trees: dict[str, Tree]
    checks: tuple[Check, ...]
    hidden: tuple[str, ...]  # paths of the tree that agents do not get
    private: tuple[Path, ...]  # places on the host that no agent may see

    @property
    def own_tree(self) -> Tree:
        """The tree that has all the mission's tests."""
        return self.trees.get(MISSION, self.trees[BEFORE])

    @property
    def named_modules(self) -> list[str]:
        """The test modules of the checks, without those that exf wrote to call a function."""
        modules: list[str] = []
        for check in self.checks:
            if isinstance(check, TestsCheck) and not check.function:
                modules += map(file_of, check.tests)
        return modules

    @property
    def function_sources(self) -> list[str]:
        """The files that define the mission's functions."""
        return [path for path in self.own_tree.files if path.startswith(f"{_SOURCES_FOLDER}/")]


def lay_out(mission: MissionFile, outside: Collection[Path], context: Context) -> Layout:
    """Read a mission's start and its own files. `outside` are places that are no part of the start, even if in it."""
    intake = _take_start(mission.start, context)
    [start_state] = intake.states.values()
    whole = _only_tree(intake)
    function_files = [mission.path.parent / each.file for each in mission.checks if isinstance(each, NamedFunction)]
    excluded = _paths_in(mission.start, [mission.path, *function_files, *outside])
    start = Tree(whole.objects, _without(whole.files, excluded), whole.withheld)

    own = _MissionTree(mission, start)
    checks = [own.add_check(check, number) for number, check in enumerate(mission.checks, 1)]
    checks += own.checks_for_unnamed_tests(checks)

    trees = {BEFORE: Tree(whole.objects, _without(start.files, own.hidden), whole.withheld)}
    if own.hidden:
        trees[MISSION] = own.tree
    states = {}
    for name, tree in trees.items():
        is_unchanged = tree.files == whole.files
        files = tree.with_withheld(tree.files)
        states[name] = start_state if is_unchanged else State(tree=write_tree(tree.objects, files))
    private = (mission.start, mission.path, *function_files, *own.taken_from_host)
    hidden = tuple(dict.fromkeys(own.hidden))
    return Layout(intake, own.language, own.planner, states, trees, tuple(checks), hidden, private)


class _MissionTree:
    """Builds the mission's own tree: the start, with files from beside the mission laid over it."""

    def __init__(self, mission: MissionFile, start: Tree) -> None:
        self._folder = mission.path.parent
        self._objects = start.objects
        self.tree = start
        self.hidden = list(mission.hidden)
        self.taken_from_host: list[Path] = []
        wanted = list(mission.hidden)
        for check in mission.checks:
            if isinstance(check, NamedTests):
                wanted += map(file_of, check.names)
        for path in wanted:
            if not any(paths.is_within(file, path) for file in self.tree.files):
                self._take_from_beside(path)
        self.language = self._language(mission, wanted)
        self.planner = planner_of(self.language)

    def _language(self, mission: MissionFile, named: Collection[str]) -> KnownLanguage:
        """Return the language of the mission's tests. One that names no test can be about a project in any."""
        hidden = [file for file in self.tree.files if any(paths.is_within(file, place) for place in mission.hidden)]
        hides_tests = any(language.has_test_name(path) for language in LANGUAGES for path in hidden)
        names_tests = any(isinstance(check, NamedTests) for check in mission.checks)
        if not (hides_tests or names_tests or "runner" in mission.settings):
            return LANGUAGES[0]  # the format of a mission has its functions in this one
        language = language_of_files(self.tree, (), named, Settings(**mission.settings))
        refuse_unusable_options(mission.settings, language)
        return language

    def add_check(self, check: WrittenCheck, number: int) -> Check:
        """Return a check as the claim states it. A function becomes a hidden test that calls it."""
        if isinstance(check, FileCheck):
            return check
        if isinstance(check, NamedTests):
            return TestsCheck(tests=tuple(named_selectors(check.names, self.tree, None, self.planner.discovery)))
        place = self._folder / check.file
        if not place.is_file():
            raise bad_mission(f"there is no file {check.file} beside the mission")
        source = place.read_bytes()
        writing = self.planner.test_writing
        apart = Surroundings(project="", test_folder=_CHECKS_FOLDER, nearest_module=None, changed_sources=())
        module = writing.module_path(f"exf_check_{number}", apart)
        files = {
            module: self._new_file(writing.calling_test(check.file, check.name, source)),
            f"{_SOURCES_FOLDER}/{check.file}": self._new_file(source),
        }
        self._add_hidden(_CHECKS_FOLDER, files)
        return TestsCheck(tests=(module,), function=f"{check.file}:{check.name}")

    def checks_for_unnamed_tests(self, checks: Sequence[Check]) -> list[Check]:
        """Return a check for the hidden test modules that no check names, since those are there to be run."""
        named: set[str] = set()
        for check in checks:
            if isinstance(check, TestsCheck):
                named.update(map(file_of, check.tests))
        visible = _without(self.tree.files, set(self.hidden) - {_CHECKS_FOLDER})
        unnamed = sorted(self.tree.files.keys() - visible.keys() - named)
        has_test_name = self.planner.discovery.has_test_name
        modules = tuple(path for path in unnamed if has_test_name(path) and self.tree.is_file(path))
        return [TestsCheck(tests=modules)] if modules else []

    def _take_from_beside(self, path: str) -> None:
        """Add the file or folder of this name that lies beside the mission's file."""
        place = self._folder / path
        if place.is_dir():
            inner = read_tree(self._objects, read_folder(place, self._objects)).files
            self._add_hidden(path, {paths.join(path, name): entry for name, entry in inner.items()})
        elif place.is_file():
            self._add_hidden(path, {path: read_file(place.resolve(), self._objects)})
        else:
            hint = "name it from the root of the start; a check cannot name a test that the agent is to write"
            raise bad_mission(f"{path} is neither in the start nor beside the mission", hint)
        self.taken_from_host.append(place)

    def _add_hidden(self, path: str, files: Files) -> None:
        self.hidden.append(path)
        self.tree = Tree(self._objects, lay_over(self.tree.files, files), self.tree.withheld)

    def _new_file(self, content: bytes) -> Entry:
        return Entry(FILE, self._objects.add("blob", content))


def _take_start(start: Path, context: Context) -> Intake:
    """Read the start's files as they are on disk. If those are exactly a repository's HEAD, the commit comes along."""

    def take(repo: str | None, state: str) -> Intake:
        return take_states(repo, state, None, cache=context.cache, progress=context.progress)

    if not start.is_dir():
        raise UsageError("missing-file", f"there is no folder {start}", "start is relative to the mission's file")
    is_bare = (start / "HEAD").is_file() and (start / "objects").is_dir()
    repository = find_repository(start) if is_bare or os.path.lexists(start / ".git") else None
    head = repository.find_commit("HEAD") if repository else None
    if not head:
        return take(None, str(start))
    committed = take(str(start), head)
    if is_bare:
        return committed
    on_disk = take(None, str(start))
    return committed if _only_tree(committed).files == _only_tree(on_disk).files else on_disk


def _only_tree(intake: Intake) -> Tree:
    [tree] = read_states(intake.objects, intake.states, intake.submodules).values()
    return tree


def _paths_in(folder: Path, places: Collection[Path]) -> list[str]:
    """Return those of the places that lie in a folder, as paths of its tree."""
    root = folder.resolve()
    real_places = [place.resolve() for place in places]
    return [paths.to_text(bytes(place.relative_to(root))) for place in real_places if root in place.parents]


def _without(files: Files, places: Collection[str]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if not any(paths.is_within(path, each) for each in places)}
