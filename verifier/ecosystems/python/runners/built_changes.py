"""Find the changed sources behind build products that differ between the sides."""

import re
from collections.abc import Collection

from exhibit_format.git import paths
from verifier.ecosystems.file_meaning import is_native_source
from verifier.ecosystems.python.runners.python_files import PROJECT_FILES

_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_ELF_START = b"\x7fELF"
_BUILD_FILES = (
    *(*PROJECT_FILES, "Makefile", "build.py"),
    *("meson.build", "meson.options", "meson_options.txt", "CMakeLists.txt", "Cargo.toml", "Cargo.lock"),
)
_TEMPLATE_SUFFIXES = (".in", ".tp", ".src", ".tmpl")
_SCRIPT_GROUPS = ("console_scripts", "gui_scripts")


def is_library(path: str) -> bool:
    """Return whether a file is an extension module or another shared library."""
    return bool(_LIBRARY.search(path))


def is_compiler_input(path: str) -> bool:
    """Return whether a file is native source, a template of some source, or says how a project is built."""
    return is_native_source(path) or path.endswith(_TEMPLATE_SUFFIXES) or _is_build_file(path)


def sources_of(built: str, content: bytes, changed: Collection[str]) -> list[str]:
    """Return those of the changed files from which a build product may have been made.

    Compilers do not always give the same bytes twice, so a library or a compiled program that differs proves nothing
    by itself. It needs a changed native source, template or build file. Any other product comes from a file with the
    same stem, if one has changed, and otherwise from any of them.
    """
    if is_library(built) or content.startswith(_ELF_START):
        inputs = list(filter(is_compiler_input, changed))
        return [path for path in inputs if not _is_build_file(path)] or inputs
    return [path for path in changed if _stem(path) == _stem(built)] or list(changed)


def entry_points(text: bytes) -> set[tuple[str, str, str]]:
    """Return the group, the name and the target of each entry in an `entry_points.txt`."""
    entries = set()
    group = ""
    for line in map(str.strip, text.decode(errors="replace").splitlines()):
        name, equals, target = line.partition("=")
        if line.startswith("["):
            group = line.strip("[]")
        elif equals:
            entries.add((group, name.strip(), target.replace(" ", "")))
    return entries


def is_script(group: str) -> bool:
    """Return whether the entry points of a group become commands."""
    return group in _SCRIPT_GROUPS


def _is_build_file(path: str) -> bool:
    return paths.name(path) in _BUILD_FILES or path.endswith(".cmake")


def _stem(path: str) -> str:
    return paths.name(path).partition(".")[0]
