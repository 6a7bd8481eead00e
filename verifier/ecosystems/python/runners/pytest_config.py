"""Where pytest would be run for some test modules, and which configuration it would find."""

import configparser
import fnmatch
import posixpath
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
    """`native_toml` says whether it was looked for as pytest 9 does, in pytest.toml and `[tool.pytest]` too."""

    path: str | None
    options: Mapping[str, Any]
    native_toml: bool = True

    def words(self, name: str) -> list[str]:
        value = self.options.get(name, [])
        try:
            return shlex.split(value) if isinstance(value, str) else [str(each) for each in value]
        except (ValueError, TypeError):
            return []

    def collects(self, module: str) -> bool:
        return any(
            fnmatch.fnmatchcase(f"/{module}", f"*/{pattern}") if "/" in pattern else _named(module, pattern)
            for pattern in self.words("python_files") or _DEFAULT_PYTHON_FILES
        )

    @property
    def makes_warnings_errors(self) -> bool:
        return "error" in f"{self.options.get('filterwarnings', '')} {self.options.get('addopts', '')}"


def find_config(tree: Tree, modules: Sequence[str], *, native_toml: bool = True) -> PytestConfig:
    """Return the nearest configuration, by pytest's order of files."""
    names = [name for name in OWN_CONFIG_NAMES if native_toml or not name.endswith(".toml")]
    for folder in _upwards(modules):
        for name in (*names, *SHARED_CONFIG_NAMES):
            path = paths.join(folder, name)
            if tree.is_file(path) and (options := _pytest_section(name, tree.read(path), native_toml)) is not None:
                return PytestConfig(path, options, native_toml)
    return PytestConfig(None, {}, native_toml)


def config_for_older_pytest(tree: Tree, modules: Sequence[str], wheels: Sequence[Wheel]) -> PytestConfig | None:
    """Return the configuration that the pytest among these wheels reads, if pytest 9 would read another file."""
    releases = (wheel.filename.split("-")[:2] for wheel in wheels)
    if not any(name == "pytest" and Version(version).major < _FIRST_WITH_NATIVE_TOML for name, version in releases):
        return None
    older = find_config(tree, modules, native_toml=False)
    return older if older.path not in (None, find_config(tree, modules).path) else None


def working_directory(tree: Tree, modules: Sequence[str]) -> str:
    """The nearest project that holds all the modules."""
    tests = test_folders(tree.files, modules)
    for folder in _upwards(modules):
        in_tests = any(paths.is_within(folder, each) for each in tests)
        if not in_tests and any(paths.join(folder, name) in tree.files for name in PROJECT_FILES):
            return folder
    return ""


def _named(module: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(paths.name(module), pattern)


def _upwards(modules: Sequence[str]) -> list[str]:
    common = posixpath.commonpath([paths.parent(module) for module in modules]) if modules else ""
    return list(dict.fromkeys([common, *paths.ancestors(common), ""]))


def _pytest_section(name: str, data: bytes, native_toml: bool) -> Mapping[str, Any] | None:
    section: Any = None
    try:
        text = decode_text(data)
        if name == "pyproject.toml":
            section = tomllib.loads(text).get("tool", {}).get("pytest")
            section = None if section is None else section.get("ini_options", section if native_toml else None)
        elif name.endswith(".toml"):
            section = tomllib.loads(text).get("pytest")
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
            parser.read_string(text)
            wanted = "tool:pytest" if name == "setup.cfg" else "pytest"
            section = dict(parser[wanted]) if parser.has_section(wanted) else None
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        section = {} if b"pytest]" in data or b"[tool.pytest" in data else None  # pytest will say what is wrong
    return section if isinstance(section, dict) else {} if name in OWN_CONFIG_NAMES else None
