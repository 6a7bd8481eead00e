"""From a mission's file to its two trees: the one that agents get, and the one with its own tests and checks."""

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
from exhibit_format.rules.python.test_files import looks_like_test_module
from verifier.agents.missions.mission_file import MissionFile, NamedFunction, NamedTests, WrittenCheck, bad_mission
from verifier.agents.missions.python_source import CHECKS_FOLDER, calling_test
from verifier.pack.discovery import named_selectors
from verifier.sandbox.context import Context
from verifier.source.git import find_repository
from verifier.source.intake import Intake, take_states
from verifier.source.intake.folders import read_file, read_folder


@dataclass(frozen=True)
class Layout:
    """`hidden` are paths of the tree, and `private` the places on the host that no agent may see."""

    intake: Intake
    states: dict[str, State]
    trees: dict[str, Tree]
    checks: tuple[Check, ...]
    hidden: tuple[str, ...]
    private: tuple[Path, ...]

    @property
    def own_tree(self) -> Tree:
        return self.trees.get(MISSION, self.trees[BEFORE])


def lay_out(mission: MissionFile, outside: Collection[Path], context: Context) -> Layout:
    """`outside` are files and folders that are no part of the start, even if they lie in it."""
    intake = _take_start(mission.start, context)
    [start], [whole] = intake.states.values(), _trees(intake)
    functions = [mission.path.parent / each.file for each in mission.checks if isinstance(each, NamedFunction)]
    strangers = _paths_in(mission.start, [mission.path, *functions, *outside])
    own = _OwnFiles(mission, Tree(whole.objects, _without(whole.files, strangers)))
    checks = [own.settle(check, number) for number, check in enumerate(mission.checks, 1)]
    checks += own.unnamed_tests(checks)
    trees = {BEFORE: Tree(whole.objects, _without(own.start.files, own.hidden))}
    if own.hidden:
        trees[MISSION] = own.tree
    states = {
        name: start if tree.files == whole.files else State(tree=write_tree(tree.objects, tree.files))
        for name, tree in trees.items()
    }
    private = (mission.start, mission.path, *functions, *own.beside)
    return Layout(intake, states, trees, tuple(checks), tuple(dict.fromkeys(own.hidden)), private)


class _OwnFiles:
    """The start, with what lies beside the mission laid over it."""

    def __init__(self, mission: MissionFile, start: Tree) -> None:
        self._folder, self._objects = mission.path.parent, start.objects
        self.start = self.tree = start
        self.hidden, self.beside = list(mission.hidden), list[Path]()
        tests = (name for check in mission.checks if isinstance(check, NamedTests) for name in check.names)
        for path in (*mission.hidden, *map(file_of, tests)):
            if not any(paths.is_within(file, path) for file in self.tree.files):
                self._take_from_beside(path)

    def settle(self, check: WrittenCheck, number: int) -> Check:
        if isinstance(check, FileCheck):
            return check
        if isinstance(check, NamedTests):
            return TestsCheck(tests=tuple(named_selectors(check.names, self.tree, None)))
        if not (place := self._folder / check.file).is_file():
            raise bad_mission(f"there is no file {check.file} beside the mission")
        module, source = f"{CHECKS_FOLDER}/test_exf_check_{number}.py", place.read_bytes()
        files = {module: calling_test(check, source), f"{CHECKS_FOLDER}/source/{check.file}": source}
        self._withhold(CHECKS_FOLDER, {path: Entry(FILE, self._objects.add("blob", files[path])) for path in files})
        return TestsCheck(tests=(module,), function=f"{check.file}:{check.name}")

    def unnamed_tests(self, checks: Sequence[Check]) -> list[Check]:
        """A withheld test is there to be run, whether or not a check names it."""
        named = {file_of(test) for check in checks if isinstance(check, TestsCheck) for test in check.tests}
        withheld = self.tree.files.keys() - _without(self.tree.files, set(self.hidden) - {CHECKS_FOLDER}).keys()
        modules = sorted(path for path in withheld - named if looks_like_test_module(path) and self.tree.is_file(path))
        return [TestsCheck(tests=tuple(modules))] if modules else []

    def _take_from_beside(self, path: str) -> None:
        place = self._folder / path
        if place.is_dir():
            inner = read_tree(self._objects, read_folder(place, self._objects)).files
            self._withhold(path, {paths.join(path, name): entry for name, entry in inner.items()})
        elif place.is_file():
            self._withhold(path, {path: read_file(place.resolve(), self._objects)})
        else:
            hint = "name it from the root of the start; a check cannot name a test that the agent is to write"
            raise bad_mission(f"{path} is neither in the start nor beside the mission", hint)
        self.beside.append(place)

    def _withhold(self, path: str, files: Files) -> None:
        self.hidden.append(path)
        self.tree = Tree(self._objects, lay_over(self.tree.files, files))


def _take_start(start: Path, context: Context) -> Intake:
    """The files as they are on disk. If those are exactly a repository's HEAD, the commit comes along."""

    def take(repo: str | None, state: str) -> Intake:
        return take_states(repo, state, None, cache=context.cache, progress=context.progress)

    if not start.is_dir():
        raise UsageError("missing-file", f"there is no folder {start}", "start is relative to the mission's file")
    is_bare = (start / "HEAD").is_file() and (start / "objects").is_dir()
    repository = find_repository(start) if is_bare or os.path.lexists(start / ".git") else None
    if not repository or not (head := repository.find_commit("HEAD")):
        return take(None, str(start))
    committed = take(str(start), head)
    if is_bare:
        return committed
    on_disk = take(None, str(start))
    return committed if _trees(committed)[0].files == _trees(on_disk)[0].files else on_disk


def _trees(intake: Intake) -> list[Tree]:
    return list(read_states(intake.objects, intake.states, intake.submodules).values())


def _paths_in(folder: Path, places: Collection[Path]) -> list[str]:
    root, real = folder.resolve(), (place.resolve() for place in places)
    return [paths.to_text(bytes(place.relative_to(root))) for place in real if root in place.parents]


def _without(files: Files, places: Collection[str]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if not any(paths.is_within(path, each) for each in places)}
