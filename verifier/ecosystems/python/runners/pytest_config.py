"""Find where pytest would be run for some test modules, and which configuration it would read."""

import configparser
import fnmatch
import posixpath
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from packaging.version import Version

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import Wheel
from exhibit_format.rules.python.test_files import OWN_CONFIG_NAMES, SHARED_CONFIG_NAMES, test_folders
from exhibit_format.text import decode_text
from verifier.ecosystems.python.project_files import PROJECT_FILES

_DEFAULT_PYTHON_FILES = ("test_*.py", "*_test.py")
_FIRST_WITH_NATIVE_TOML = 9


@dataclass(frozen=True)
class PytestConfig:
    """pytest's options, and the file that they are in. `path` is None if the project has no configuration."""

    path: str | None
    options: Mapping[str, Any]

    def words(self, name: str) -> list[str]:
        """Return an option's value as a list, which is empty if the option is absent or malformed."""
        value = self.options.get(name, [])
        try:
            return shlex.split(value) if isinstance(value, str) else [str(each) for each in value]
        except (ValueError, TypeError):
            return []

    def collects(self, module: str) -> bool:
        """Return whether `python_files` makes this path a test module."""
        patterns = self.words("python_files") or _DEFAULT_PYTHON_FILES
        return any(_matches(module, pattern) for pattern in patterns)

    @property
    def makes_warnings_errors(self) -> bool:
        """Whether the project may have asked for warnings to fail its tests."""
        return any("error" in str(self.options.get(name, "")) for name in ("filterwarnings", "addopts"))


def find_config(tree: Tree, modules: Sequence[str], *, native_toml: bool = True) -> PytestConfig:
    """Return the nearest configuration, by pytest's order of files.

    With `native_toml` it is looked for as pytest 9 does, in pytest.toml and `[tool.pytest]` too.
    """
    own_names = [name for name in OWN_CONFIG_NAMES if native_toml or not name.endswith(".toml")]
    for folder in folders_above(modules):
        for name in (*own_names, *SHARED_CONFIG_NAMES):
            path = paths.join(folder, name)
            options = _options_in(tree, path, native_toml) if tree.is_file(path) else None
            if options is not None:
                return PytestConfig(path, options)
    return PytestConfig(None, {})


def read_config(tree: Tree, path: str | None) -> PytestConfig:
    """Return the configuration in a file that `find_config` chose."""
    options = _options_in(tree, path, native_toml=True) if path else None
    return PytestConfig(path, options or {})


def config_for_older_pytest(tree: Tree, modules: Sequence[str], wheels: Sequence[Wheel]) -> str | None:
    """Return the file that the pytest among these wheels reads for these modules, if pytest 9 would read another."""
    if not modules or not any(map(_is_older_pytest, wheels)):
        return None
    older = find_config(tree, modules, native_toml=False)
    return older.path if older.path != find_config(tree, modules).path else None


def working_directory(tree: Tree, modules: Sequence[str]) -> str:
    """Return the folder of the nearest project that holds all the modules. One among the tests is no project."""
    tests = test_folders(tree.files, modules)
    for folder in folders_above(modules):
        is_among_tests = any(paths.is_within(folder, each) for each in tests)
        if not is_among_tests and any(paths.join(folder, name) in tree.files for name in PROJECT_FILES):
            return folder
    return ""


def _is_older_pytest(wheel: Wheel) -> bool:
    name, version = wheel.filename.split("-")[:2]
    return name == "pytest" and Version(version).major < _FIRST_WITH_NATIVE_TOML


def _matches(module: str, pattern: str) -> bool:
    if "/" in pattern:
        return fnmatch.fnmatchcase(f"/{module}", f"*/{pattern}")
    return fnmatch.fnmatchcase(paths.name(module), pattern)


def folders_above(modules: Sequence[str]) -> list[str]:
    """Return the folders that hold all the modules, nearest first."""
    common = posixpath.commonpath([paths.parent(module) for module in modules]) if modules else ""
    return paths.folders_up_from(common)


def _options_in(tree: Tree, path: str, native_toml: bool) -> Mapping[str, Any] | None:
    """Return pytest's options in a file, or None if pytest would pass over that file."""
    return _parse_options(path, tree.read(path), native_toml)


@lru_cache(maxsize=16)  # the same few files lie above each of a project's folders
def _parse_options(path: str, data: bytes, native_toml: bool) -> Mapping[str, Any] | None:
    name = paths.name(path)
    try:
        section = _parse_section(name, decode_text(data), native_toml)
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        is_meant_for_pytest = b"pytest]" in data or b"[tool.pytest" in data
        section = {} if is_meant_for_pytest else None  # pytest will say what is wrong
    if isinstance(section, dict):
        return section
    return {} if name in OWN_CONFIG_NAMES else None


def _parse_section(name: str, text: str, native_toml: bool) -> object:
    """Return whatever stands in pytest's section of a file with this name, or None."""
    if name == "pyproject.toml":
        table = tomllib.loads(text).get("tool", {}).get("pytest")
        if table is None:
            return None
        return table.get("ini_options", table if native_toml else None)
    if name.endswith(".toml"):
        return tomllib.loads(text).get("pytest")
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    return dict(parser[section]) if parser.has_section(section) else None
