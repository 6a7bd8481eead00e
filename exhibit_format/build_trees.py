"""What a build tree may hold. It is the author's word and differs by side, so it could fake a flip.

It may add to a state, but never change which tracked, standard or wheel code runs. What it adds can still lie:
`describe_differences` names the places, and only a rebuild settles them.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from exhibit_format import paths
from exhibit_format.environment import PythonEnvironment
from exhibit_format.errors import Rejected
from exhibit_format.trees import EXECUTABLE, FILE, Entry, Files, changed_paths, folders_of

_PYTEST_FILES = frozenset(
    {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
    | {"pyproject.toml", "tox.ini", "setup.cfg"}
)
_STARTUP_MODULES = frozenset({"sitecustomize", "usercustomize"})
_MODULE_FILE = re.compile(r"([^.]+)(?:\.pyc?|(?:\.[^.]+)?\.so)")
_METADATA_FOLDER = re.compile(r"([^-]*)(?:-.*)?\.(?:dist-info|egg-info|egg)", re.IGNORECASE | re.DOTALL)
_DESCRIPTIVE_FILES = frozenset({"METADATA", "RECORD", "WHEEL", "top_level.txt"})

_Module = tuple[str, ...]  # a dotted name, split


def check_build_tree(
    build: Files,
    tracked: Files,
    environment: PythonEnvironment,
    is_test_file: Callable[[str], bool],
    *,
    taken_names: Collection[str] = (),
) -> None:
    """`tracked` has the test files laid over. `taken_names` are the standard and wheel modules, known at replay."""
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
    """Each is a plain relative path. A link would put a folder on the import path under a name that no rule checks."""
    for folder in filter(None, [*import_paths, *package_folders.values()]):
        try:
            paths.check(folder)
        except Rejected:
            raise Rejected("bad-build-tree", f"the import path {folder!r} is not a plain relative path") from None
        if any(path in tracked for path in (folder, *paths.ancestors(folder))):
            raise Rejected("bad-build-tree", f"the import path {folder!r} leads through a file or a link")
    for name in package_folders:
        if any(".".join(start) in package_folders for start in _starts(_parts(name)[:-1])):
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
) -> dict[str, str]:
    """Each path that breaks a rule, with words that follow its name. Without them, the tree breaks none."""
    if not build:
        return {}
    imports = _Imports(tracked, import_paths, package_folders, is_test_file, frozenset(taken_names))
    folders = imports.folders | folders_of(build)
    distributions = {_normal_name(filename.partition("-")[0]) for filename in wheel_names}
    faults = {
        path: _collision(path, tracked, folders)
        or _forbidden_kind(path, entry)
        or ("is a test file" if is_test_file(path) else None)
        or _false_metadata(path, distributions)
        or imports.shadowing(path)
        for path, entry in build.items()
    }
    return {path: fault for path, fault in faults.items() if fault}


def describe_differences(buggy_build: Files, fixed_build: Files) -> list[str]:
    """Code, data and entry points that differ between the sides. A flip may rest on these, not on the sources."""
    buggy, fixed = _comparable(buggy_build), _comparable(fixed_build)
    differing = changed_paths(
        {key: buggy_build[path] for key, path in buggy.items()}, {key: fixed_build[path] for key, path in fixed.items()}
    )
    return sorted((buggy | fixed)[key] for key in differing)


def module_name(path: str) -> str | None:
    """The name under which Python would import this file from its folder."""
    found = _MODULE_FILE.fullmatch(paths.name(path))
    return found[1] if found else None


def _parts(name: str) -> _Module:
    return tuple(name.split("."))


def _starts(module: _Module) -> Iterator[_Module]:
    return (module[:length] for length in range(1, len(module) + 1))


def _collision(path: str, tracked: Files, folders: Collection[str]) -> str | None:
    if path in tracked:
        return "replaces a tracked file"
    if path in folders:
        return "replaces a folder"
    if any(folder in tracked for folder in paths.ancestors(path)):
        return "lies below a tracked file, link or absent submodule"
    return None


def _forbidden_kind(path: str, entry: Entry) -> str | None:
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


def _false_metadata(path: str, distributions: Collection[str]) -> str | None:
    # The first metadata of a name on the path hides the rest, entry points included.
    for name in path.split("/"):
        if (found := _METADATA_FOLDER.fullmatch(name)) and _normal_name(found[1]) in distributions:
            return "shadows the metadata of a wheel"
    return None


def _normal_name(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def _comparable(build: Files) -> dict[str, str]:
    """Paths by a name that leaves out the version in a metadata folder, since two releases differ in that."""
    keyed: dict[str, str] = {}
    for path in sorted(build):
        folder, key = paths.parent(path), path
        if found := _METADATA_FOLDER.fullmatch(paths.name(folder)):
            if paths.name(path) in _DESCRIPTIVE_FILES:
                continue
            key = paths.join(paths.parent(folder), found[1] + ".dist-info", paths.name(path))
        while key in keyed:  # two versions of one name must not hide each other
            key += "/"
        keyed[key] = path
    return keyed


class _Imports:
    """The names that tracked code answers to, from every folder that a run may put on the import path."""

    def __init__(
        self,
        tracked: Files,
        import_paths: Sequence[str],
        package_folders: Mapping[str, str],
        is_test_file: Callable[[str], bool],
        taken_names: frozenset[str],
    ) -> None:
        code = [path for path, entry in tracked.items() if module_name(path) or entry.mode not in (FILE, EXECUTABLE)]
        self.folders = folders_of(tracked)
        self._code_folders = folders_of(code)
        self._packages = {paths.parent(path) for path in code if module_name(path) == "__init__"}
        self._taken_names = taken_names
        self._package_folders = {_parts(name): folder for name, folder in package_folders.items()}
        self._aliases: dict[str, list[_Module]] = {}
        for alias, folder in self._package_folders.items():
            self._aliases.setdefault(folder, []).append(alias)
        # pytest puts the folder above a test's outermost package first on the path.
        tests = {paths.parent(path) for path in code if is_test_file(path)}
        self._roots = {"", *import_paths, *map(self._base, tests)}
        self._modules: set[_Module] = {start for alias in self._package_folders for start in _starts(alias)}
        for path in code:
            for _, module in self._names(path, self._roots.__contains__):
                while module and module not in self._modules:  # a known name's packages are known too
                    self._modules.add(module)
                    module = module[:-1]
        # The author writes the import path, and could leave the real package off it to make room for a copy.
        self._modules.update(
            (paths.name(package),)
            for package in self._packages
            if paths.parent(package) not in self._packages and not is_test_file(paths.join(package, "__init__.py"))
        )

    def shadowing(self, path: str) -> str | None:
        if not module_name(path):
            return None
        for root, module in self._names(path, self._may_be_root):
            if not module and root in self._roots:
                return "would make a package of a folder on the import path"
            if module in self._modules:
                return f"shadows the tracked module {'.'.join(module)!r}"
            if module and module[0] in self._taken_names and not self._is_tracked_package(root, module):
                return f"shadows the standard or wheel module {module[0]!r}"
        return None

    def _names(self, path: str, is_root: Callable[[str], bool]) -> Iterator[tuple[str | None, _Module]]:
        """Each name that a file has, with the root it is seen from, or None if that is through a renamed folder."""
        stem = module_name(path) or paths.name(path)
        module: _Module = () if stem == "__init__" else (stem,)
        for folder in (*paths.ancestors(path), ""):
            if is_root(folder):
                yield folder, module
            for alias in self._aliases.get(folder, ()):
                yield None, (*alias, *module)
            module = (paths.name(folder), *module)

    def _base(self, folder: str) -> str:
        while folder and folder in self._packages:
            folder = paths.parent(folder)
        return folder

    def _may_be_root(self, folder: str) -> bool:
        """pytest's `pythonpath`, the current folder or a conftest can add any folder that is not part of a package."""
        return folder in self._roots or (
            folder in self._code_folders and self._packages.isdisjoint([folder, *paths.ancestors(folder)])
        )

    def _is_tracked_package(self, root: str | None, module: _Module) -> bool:
        """Whether the sources already own this name, or their part of a namespace that they share with wheels."""
        if root is None:
            return any(self._package_folders.get(start) in self._code_folders for start in _starts(module))
        return len(module) > 1 and (
            paths.join(root, module[0]) in self._packages or paths.join(root, *module[:2]) in self._code_folders
        )
