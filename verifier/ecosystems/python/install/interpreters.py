"""The CPythons of this machine, and which of them suits a project."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from exhibit_format.errors import CannotRun
from verifier.ecosystems.nearest import nearest
from verifier.ecosystems.python.install.facts import OLDEST_MINOR, inspect
from verifier.ecosystems.python.install.python_releases import install_command, released_minors, was_in_use

_PROGRAM = re.compile(r"python3\.([0-9]+)")
_VERSION_REQUEST = re.compile(r"(?:c?python[-@]?)?([0-9]+(?:\.[0-9]+){0,2}(?:(?:a|b|rc)[0-9]+)?)", re.IGNORECASE)
_PATCHES = range(30)
_CONDA_FOLDERS = ("miniconda3", "miniconda", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda", "conda")


@dataclass(frozen=True)
class Interpreter:
    """An installed CPython. `path` is the real program: no link, no shim and no virtual environment's copy."""

    path: Path
    version: str
    origin: str  # "system", "pyenv", "uv", "conda", "runner", or "path" for one that was named

    @property
    def release(self) -> Version:
        return Version(self.version.rstrip("+"))


def list_interpreters() -> list[Interpreter]:
    """Return the CPythons on this machine that exf can use, newest first."""
    found: dict[Path, Interpreter | None] = {}
    for origin, folder in _program_folders():
        for program in _programs_in(folder):
            if program not in found:
                found[program] = _describe(program, origin)
    return sorted(filter(None, found.values()), key=lambda interpreter: interpreter.release, reverse=True)


def choose_interpreter(
    request: str | None, *, pinned: str | None = None, requires: str | None = None, date: datetime | None = None
) -> Interpreter:
    """Return the interpreter that the user asked for, or else the one that best suits the project.

    `request` is `--python`, `pinned` the text of `.python-version`, `requires` the project's requires-python, and
    `date` the date of the fix.
    """
    if request:
        return _requested(request)
    installed = list_interpreters()
    allowed = _allowed(installed, requires)
    if not allowed:
        wanted = f"that meets requires-python {requires}" if requires else f"3.{OLDEST_MINOR} or later"
        raise _missing(wanted, installed, _version_to_install(requires, date))
    return _pinned(allowed, pinned or "") or _in_use_at(allowed, date)


def nearest_interpreter(version: str) -> Interpreter:
    """Return the interpreter whose version is nearest to an exhibit's. Of equal ones, that is the one exf runs on."""
    installed = list_interpreters()
    if not installed:
        raise _missing(f"3.{OLDEST_MINOR} or later", installed)
    own = _own_program()
    installed.sort(key=lambda each: each.path != own)
    return nearest(version, installed, lambda each: each.version)


def installed_minors(requires: str | None) -> list[int]:
    """Return the minor versions that are installed and meet requires-python, oldest first."""
    return sorted({each.release.minor for each in _allowed(list_interpreters(), requires)})


def requested_version(request: str) -> str | None:
    """Return the version that a request names, or None if it names a program, as `python3` does."""
    found = _VERSION_REQUEST.fullmatch(request)
    return found[1] if found and request != "python3" else None


def is_release_of(full_version: str, version: str) -> bool:
    """Return whether `version` is the start of `full_version`: 3.1 is that of 3.1.4, but not of 3.12."""
    return bool(re.match(re.escape(version) + "(?![0-9])", full_version))


def _requested(request: str) -> Interpreter:
    """Return the interpreter that `--python` names, by a version, a command, a path or an installation's folder."""
    version = requested_version(request)
    if version:
        installed = list_interpreters()
        matching = _matching(installed, version)
        if matching:
            return _preferred(matching)
        if Version(version) < Version(f"3.{OLDEST_MINOR}") and version != "3":
            raise _missing(f"{version} that exf can use: the oldest is 3.{OLDEST_MINOR}", installed)
        raise _missing(version, installed, version if version.startswith("3.") else None)
    command = os.path.expanduser(request)
    if os.path.isdir(command):
        command = str(Path(command).absolute() / "bin/python3")
    program = shutil.which(command)
    if program is None:
        raise _missing(f"at {request}", list_interpreters())
    facts = inspect(Path(program).absolute())
    return Interpreter(Path(facts.executable), facts.version, "path")


def _allowed(installed: list[Interpreter], requires: str | None) -> list[Interpreter]:
    """Return the interpreters that meet requires-python."""
    wanted = _specifier(requires)
    return [each for each in installed if wanted.contains(each.release.base_version)]


def _specifier(requires: str | None) -> SpecifierSet:
    try:
        return SpecifierSet(requires or "")
    except InvalidSpecifier:
        return SpecifierSet()  # installers pass over a requires-python that they cannot read, too


def _pinned(allowed: list[Interpreter], text: str) -> Interpreter | None:
    """Return the first version in `.python-version` that is installed, or else another patch release of one."""
    words = re.sub(r"#.*", "", text).split()
    versions = [found[1] for found in map(_VERSION_REQUEST.match, words) if found]
    minor_versions = [".".join(version.split(".")[:2]) for version in versions]
    for version in versions + minor_versions:
        matching = _matching(allowed, version)
        if matching:
            return _preferred(matching)
    return None


def _in_use_at(allowed: list[Interpreter], date: datetime | None) -> Interpreter:
    """Return the preferred interpreter among those that were in use at `date`, or else among the oldest.

    The wheels of the fix's day were not built for Pythons that came after it.
    """
    if date is None:
        return _preferred(allowed)
    in_use = [each for each in allowed if was_in_use(each.release.minor, date)]
    if in_use:
        return _preferred(in_use)
    oldest_minor = allowed[-1].release.minor
    return _preferred([each for each in allowed if each.release.minor == oldest_minor])


def allowed_minors(requires: str | None) -> list[int]:
    """Return the minor versions, installed or not, of which some release meets requires-python, oldest first."""
    wanted = _specifier(requires)
    return [minor for minor in released_minors() if any(wanted.contains(f"3.{minor}.{patch}") for patch in _PATCHES)]


def _version_to_install(requires: str | None, date: datetime | None) -> str | None:
    """Return the minor version that would be chosen if all were installed, or None if none meets requires-python."""
    minors = allowed_minors(requires)
    if not minors:
        return None
    in_use = [minor for minor in minors if date is None or was_in_use(minor, date)]
    return f"3.{max(in_use, default=minors[0])}"


def _preferred(candidates: list[Interpreter]) -> Interpreter:
    """Return the interpreter that exf runs on, which is known to work, or else the newest final release."""
    own = _own_program()
    return max(candidates, key=lambda each: (each.path == own, not each.release.is_prerelease, each.release))


def _matching(candidates: list[Interpreter], version: str) -> list[Interpreter]:
    return [each for each in candidates if is_release_of(each.version, version)]


def _missing(wanted: str, installed: Sequence[Interpreter], to_install: str | None = None) -> CannotRun:
    versions = ", ".join(dict.fromkeys(each.version for each in installed)) or "none"
    hint = "name an interpreter with --python VERSION or --python PATH"
    if to_install:
        hint = f"install it with `{install_command(to_install)}`, or name an interpreter with --python PATH"
    return CannotRun("no-python", f"found no CPython {wanted} (installed: {versions})", hint)


def _own_program() -> Path:
    return Path(os.path.realpath(Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")))


def _program_folders() -> Iterator[tuple[str, Path]]:
    """Yield each folder in which to look for interpreters, after the name of what installed it."""
    home = Path(os.path.expanduser("~"))
    data = _folder_named_by("XDG_DATA_HOME", home / ".local/share")
    managed = {
        "pyenv": _children(_folder_named_by("PYENV_ROOT", home / ".pyenv") / "versions"),
        "uv": _children(_folder_named_by("UV_PYTHON_INSTALL_DIR", data / "uv/python")),
        "conda": _conda_prefixes(home, data),
        "runner": _tool_cache_prefixes(),
    }
    for origin, prefixes in managed.items():
        yield from ((origin, prefix / "bin") for prefix in prefixes)
    for folder in (str(_own_program().parent), *os.get_exec_path(), "/usr/local/bin", "/usr/bin"):
        if os.path.isabs(folder):  # a relative one would run whatever the project holds under that name
            yield "system", Path(folder)


def _conda_prefixes(home: Path, data: Path) -> list[Path]:
    """Return the usual folders of conda and its like, and the environments in them."""
    roots = [home / name for name in _CONDA_FOLDERS]
    roots += [Path("/opt", name) for name in _CONDA_FOLDERS]
    roots.append(data / "mamba")
    roots += [Path(os.environ.get(name, "")) for name in ("CONDA_PREFIX", "MAMBA_ROOT_PREFIX")]
    with suppress(OSError):
        roots += [Path(os.fsdecode(line)) for line in (home / ".conda/environments.txt").read_bytes().splitlines()]
    prefixes = []
    for root in roots:
        if root.is_absolute():
            prefixes += [root, *_children(root / "envs")]
    return prefixes


def _tool_cache_prefixes() -> list[Path]:
    """Return the Pythons that a GitHub Actions runner keeps off PATH, in `Python/VERSION/ARCHITECTURE`."""
    tool_cache = Path(os.environ.get("RUNNER_TOOL_CACHE", ""))
    if not tool_cache.is_absolute():
        return []
    prefixes = []
    for version in _children(tool_cache / "Python"):
        prefixes += _children(version)
    return prefixes


def _folder_named_by(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _children(folder: Path, start: str = "") -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if name.startswith(start)]
    except OSError:
        return []


def _programs_in(folder: Path) -> Iterator[Path]:
    for path in _children(folder, "python3."):
        name = _PROGRAM.fullmatch(path.name)
        if name and int(name[1]) >= OLDEST_MINOR and os.access(path, os.X_OK):
            yield Path(os.path.realpath(path))


def _describe(program: Path, origin: str) -> Interpreter | None:
    """Return the interpreter at a path, or None if the program is not a CPython in its own installation."""
    # Shims, copies in virtual environments and other implementations have no such standard library beside them.
    prefix = program.parent.parent
    if not any(os.path.isfile(prefix / lib / program.name.removesuffix("m") / "os.py") for lib in ("lib", "lib64")):
        return None
    with suppress(OSError):  # the header saves starting the program
        include = prefix / "include" / program.name
        if not include.is_dir():
            include = include.with_name(f"{program.name}m")  # as it is called before 3.8
        header = (include / "patchlevel.h").read_bytes()
        version = re.search(rb'#define PY_VERSION\s+"(3\.\d+\.\d+(?:(?:a|b|rc)\d+)?\+?)"', header)
        if version:
            return Interpreter(program, version[1].decode(), origin)
    try:
        return Interpreter(program, inspect(program).version, origin)
    except CannotRun:
        return None
