"""What a build tree may hold. It is the author's word and differs by side, so it could fake a flip.

It may add to a state, but never change which tracked, standard or wheel code runs. What it adds can still lie:
`describe_differences` names the places, and only a rebuild settles them.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from exhibit_format.errors import Rejected
from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE, FILE, Entry, Files, changed_paths, folders_of
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.rules.python.module_names import Fault, TrackedModules, module_name

_PYTEST_FILES = frozenset(
    {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
    | {"pyproject.toml", "tox.ini", "setup.cfg"}
)
_STARTUP_MODULES = frozenset({"sitecustomize", "usercustomize"})
_METADATA_FOLDER = re.compile(r"([^-]*)(?:-.*)?\.(?:dist-info|egg-info|egg)", re.IGNORECASE | re.DOTALL)
_DESCRIPTIVE_FILES = frozenset({"METADATA", "RECORD", "WHEEL", "top_level.txt"})


def check_build_tree(
    build: Files,
    tracked: Files,
    environment: PythonEnvironment,
    is_test_file: Callable[[str], bool],
    *,
    taken_names: Collection[str] = (),
) -> None:
    """Raise `Rejected` if the environment's import paths or a file of the build tree break a rule.

    `tracked` has the test files laid over. `taken_names` are the standard and wheel modules, known at replay.
    """
    check_import_paths(environment.import_paths, environment.package_folders, tracked)
    offenders = offending_paths(
        build,
        tracked,
        environment.import_paths,
        environment.package_folders,
        is_test_file,
        taken_names=taken_names,
        wheel_names=[wheel.filename for wheel in environment.wheels],
    )
    if offenders:
        path = min(offenders)
        raise Rejected("bad-build-tree", f"the build product {path!r} {offenders[path]}")


def check_import_paths(import_paths: Sequence[str], package_folders: Mapping[str, str], tracked: Files) -> None:
    """Reject an import path or a package's folder that is not a plain relative path to a real folder.

    A link would put a folder on the import path under a name that no rule checks.
    """
    for folder in filter(None, [*import_paths, *package_folders.values()]):
        try:
            paths.check(folder)
        except Rejected:
            raise Rejected("bad-build-tree", f"the import path {folder!r} is not a plain relative path") from None
        if any(path in tracked for path in (folder, *paths.ancestors(folder))):
            raise Rejected("bad-build-tree", f"the import path {folder!r} leads through a file or a link")
    for name in package_folders:
        outer_packages = [name.rsplit(".", cut)[0] for cut in range(1, name.count(".") + 1)]
        if any(outer in package_folders for outer in outer_packages):
            raise Rejected("bad-build-tree", f"the renamed package {name!r} lies inside another")


def offending_paths(
    build: Files,
    tracked: Files,
    import_paths: Sequence[str],
    package_folders: Mapping[str, str],
    is_test_file: Callable[[str], bool],
    *,
    taken_names: Collection[str] = (),
    wheel_names: Collection[str] = (),
) -> dict[str, Fault]:
    """Return each built path that breaks a rule, with its fault. The other paths break none."""
    if not build:
        return {}
    modules = TrackedModules(tracked, build, import_paths, package_folders, is_test_file)
    folders = folders_of(tracked) | folders_of(build)
    taken = frozenset(taken_names)
    distributions = {_normal_name(filename.partition("-")[0]) for filename in wheel_names}
    faults = {}
    for path, entry in build.items():
        problem = (
            _collision(path, tracked, folders)
            or _forbidden_kind(path, entry)
            or _test_file(path, is_test_file)
            or _false_metadata(path, distributions)
        )
        fault = Fault(problem) if problem else modules.shadowing(path, taken)
        if fault:
            faults[path] = fault
    return faults


def describe_differences(buggy_build: Files, fixed_build: Files) -> list[str]:
    """Return the built code, data and entry points that differ by side. A flip may rest on these, not on sources."""
    buggy_paths = _comparable(buggy_build)
    fixed_paths = _comparable(fixed_build)
    buggy_entries = {key: buggy_build[path] for key, path in buggy_paths.items()}
    fixed_entries = {key: fixed_build[path] for key, path in fixed_paths.items()}
    path_of = buggy_paths | fixed_paths
    return sorted(path_of[key] for key in changed_paths(buggy_entries, fixed_entries))


def _collision(path: str, tracked: Files, folders: Collection[str]) -> str | None:
    """Return how a built path collides with a tracked file or a folder, or None."""
    if path in tracked:
        return "replaces a tracked file"
    if path in folders:
        return "replaces a folder"
    if any(folder in tracked for folder in paths.ancestors(path)):
        return "lies below a tracked file, link or absent submodule"
    return None


def _forbidden_kind(path: str, entry: Entry) -> str | None:
    """Return why no build may make a file of this kind, or None."""
    *folders, name = path.split("/")
    if entry.mode not in (FILE, EXECUTABLE):
        return "is not a regular file"
    if name.endswith((".pyc", ".pyo")) or "__pycache__" in (*folders, name):
        return "is bytecode"
    if name.endswith(".pth") or not _STARTUP_MODULES.isdisjoint([*folders, module_name(name)]):
        return "would run when Python starts"
    if name in _PYTEST_FILES or module_name(name) == "conftest":
        return "would configure pytest"
    return None


def _test_file(path: str, is_test_file: Callable[[str], bool]) -> str | None:
    if is_test_file(path):
        return "is a test file"
    return None


def _false_metadata(path: str, distributions: Collection[str]) -> str | None:
    """Return an objection if the path is metadata under the name of one of these distributions, or None."""
    # The first metadata of a name on the path hides the rest, entry points included.
    for name in path.split("/"):
        found = _METADATA_FOLDER.fullmatch(name)
        if found and _normal_name(found[1]) in distributions:
            return "shadows the metadata of a wheel"
    return None


def _normal_name(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def _comparable(build: Files) -> dict[str, str]:
    """Return the paths by a key that leaves out a metadata folder's version, since two releases differ in that."""
    keyed: dict[str, str] = {}
    for path in sorted(build):
        key = path
        folder = paths.parent(path)
        found = _METADATA_FOLDER.fullmatch(paths.name(folder))
        if found:
            if paths.name(path) in _DESCRIPTIVE_FILES:
                continue
            key = paths.join(paths.parent(folder), found[1] + ".dist-info", paths.name(path))
        while key in keyed:  # two versions of one name must not hide each other
            key += "/"
        keyed[key] = path
    return keyed
