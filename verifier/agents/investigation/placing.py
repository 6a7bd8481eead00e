"""Choose where a proposed test goes. The agent has no say, so its file can replace nothing and configure nothing."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import FILE, Entry, Tree, changed_paths
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.ecosystems.planning import Planner, Surroundings, TestWriting
from verifier.source.intake import Intake, with_test_modules

_NOT_THE_PROJECT = frozenset({"doc", "docs", "examples", "benchmarks", "vendor", "third_party", "node_modules"})


def choose_path(states: Mapping[str, Tree], planner: Planner, submodules: Collection[str] = ()) -> str:
    """Return a path among the project's own tests, whose fixtures the new test may use."""
    all_paths: set[str] = set()
    for tree in states.values():
        all_paths.update(tree.files)
    last = states.get(FIXED, states[BUGGY])
    is_test_file = planner.discovery.test_file_rule(all_paths)
    changed = sorted(path for path in changed_paths(states[BUGGY].files, last.files) if not is_test_file(path))
    # A test has to pass in the last state, so it cannot go beside a file that only the other has.
    sources = [path for path in changed if path.endswith(planner.test_writing.suffix) and path in last.files]
    code = sources or changed

    own_files = {}
    for path, entry in last.files.items():
        if not any(paths.is_within(path, submodule) for submodule in submodules):
            own_files[path] = entry
    project = planner.discovery.working_directory(Tree(last.objects, own_files), code)
    project_files = [path for path in own_files if paths.is_within(path, project)]
    modules = planner.discovery.test_modules(last, [path for path in project_files if _is_of_project(path, project)])
    surroundings = Surroundings(
        project=project,
        test_folder=_test_folder(project_files, code, project, planner),
        nearest_module=min(modules, key=lambda module: (-_nearness(module, code), module), default=None),
        changed_sources=sources,
    )
    return _unused_path(planner.test_writing, surroundings, all_paths)


def with_test(intake: Intake, path: str, test: bytes) -> Intake:
    """Return the intake with a test module added to its last state."""
    return with_test_modules(intake, {path: Entry(FILE, intake.objects.add("blob", test))})


def _unused_path(writing: TestWriting, surroundings: Surroundings, all_paths: Collection[str]) -> str:
    """Return a path with a name that no file or folder has, so that the new module shadows none."""
    taken: set[str] = set()
    for path in all_paths:
        taken.update(map(_stem, path.split("/")))
    new_path = writing.module_path("investigation", surroundings)
    number = 1
    while _stem(paths.name(new_path)) in taken:
        number += 1
        new_path = writing.module_path(f"investigation_{number}", surroundings)
    return new_path


def _stem(name: str) -> str:
    return name.partition(".")[0].lower()


def _is_of_project(path: str, project: str) -> bool:
    return _NOT_THE_PROJECT.isdisjoint(paths.relative(path, project).split("/"))


def _nearness(path: str, code: Collection[str]) -> int:
    """Return the length of the longest start that a path has in common with a file of the code."""
    return max((len(posixpath.commonpath([path, other])) for other in code), default=0)


def _test_folder(files: Collection[str], code: Collection[str], project: str, planner: Planner) -> str:
    """Return the folder of tests that is nearest to the changed code, or else the project's own folder.

    It must have test modules already: a first one would turn the files around it into test files.
    """
    folders = planner.discovery.test_folders(files)
    module_counts: Counter[str] = Counter()
    for path in filter(planner.discovery.has_test_name, files):
        is_in_test_folder = not folders.isdisjoint(paths.ancestors(path))
        if is_in_test_folder and _is_of_project(path, project):
            module_counts[paths.parent(path)] += 1

    def rank(folder: str) -> tuple[int, int, int, str]:
        return -_nearness(folder, code), folder.count("/"), -module_counts[folder], folder

    return min(module_counts, key=rank, default=project)
