"""Where a proposed test goes. The agent has no say, so its file can replace nothing and configure nothing."""

import itertools
import posixpath
from collections import Counter
from collections.abc import Collection, Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import FILE, Entry, Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.python.test_files import derive_test_files, looks_like_test_module, test_folders
from verifier.ecosystems.python.runners.pytest_config import working_directory
from verifier.source.intake import Intake, with_test_modules

_STEM = "test_investigation"
_NOT_THE_PROJECT = frozenset({"doc", "docs", "examples", "benchmarks", "vendor", "third_party", "node_modules"})


def choose_path(states: Mapping[str, Tree], submodules: Collection[str] = ()) -> str:
    """Among the project's own tests, whose fixtures it may use. Its name is new, so it shadows no module."""
    every = {path for tree in states.values() for path in tree.files}
    is_test_file, last = derive_test_files(every, ()), states.get(FIXED, states[BUGGY])
    changed = [path for path in changed_paths(states[BUGGY].files, last.files) if not is_test_file(path)]
    code = sorted([path for path in changed if path.endswith(".py")] or changed)
    own = [path for path in last.files if not any(paths.is_within(path, each) for each in submodules)]
    project = working_directory(Tree(last.objects, {path: last.files[path] for path in own}), code)
    folder = _test_folder([path for path in own if paths.is_within(path, project)], code, project)
    taken = {name.partition(".")[0].lower() for path in every for name in path.split("/")}
    stems = itertools.chain([_STEM], (f"{_STEM}_{number}" for number in itertools.count(2)))
    return paths.join(folder, next(stem for stem in stems if stem not in taken) + ".py")


def with_test(intake: Intake, path: str, test: bytes) -> Intake:
    return with_test_modules(intake, {path: Entry(FILE, intake.objects.add("blob", test))})


def _test_folder(files: Collection[str], code: Collection[str], project: str) -> str:
    """Only one that has test modules already: a first one would turn the files around it into test files."""
    folders = test_folders(files)
    holders = Counter(
        paths.parent(path)
        for path in files
        if looks_like_test_module(path)
        and not folders.isdisjoint(paths.ancestors(path))
        and _NOT_THE_PROJECT.isdisjoint(paths.relative(path, project).split("/"))
    )

    def rank(folder: str) -> tuple[int, int, int, str]:
        shared = max((len(posixpath.commonpath([folder, path])) for path in code), default=0)
        return -shared, folder.count("/"), -holders[folder], folder

    return min(holders, key=rank, default=project)
