"""Recognise a missing module that the project itself is meant to supply, although no tree has its Python source.

Whoever owns the same name on an index is a stranger, so the author is never advised to install it.
"""

import re
from collections.abc import Iterator, Mapping

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree

_MAX_FILE_BYTES = 2_000_000
_SETTINGS_VARIABLE = "DJANGO_SETTINGS_MODULE"
_NAMED_AS_SETTINGS = re.compile(r"((local|dev|test|testing|ci|secret)_)?settings(_\w+)?")
_FILES_THAT_NAME_SETTINGS = (
    *("manage.py", "runtests.py", "conftest.py"),
    *("tox.ini", "pytest.ini", "setup.cfg", "pyproject.toml"),
)

_NATIVE_ENDINGS = (".c", ".cc", ".cpp", ".cxx", ".rs", ".f", ".f90", ".pyf", ".i")
# How native source defines a module, and how each kind of build file declares one. {name} is the module.
_IN_NATIVE_SOURCE = (
    r"\bPyInit_{name}\b|\b(PYBIND11|NB|BOOST_PYTHON)_MODULE\(\s*{name}\b"
    r'|#\[pymodule\b[^{{]{{0,300}}?(\b(fn|mod)\s+{name}\b|name\s*=\s*"{name}")'
)
_IN_BUILD_FILE = {
    "setup.py": r"""Extension\(\s*(name\s*=\s*)?["']{name}["'.]""",
    "pyproject.toml": r"""module-name\s*=\s*["']{name}["'.]""",
    "Cargo.toml": r"""\[lib\][^\[]*?\bname\s*=\s*["']{name}["']""",
    "meson.build": r"extension_module\(\s*'{name}'",
    "CMakeLists.txt": r"(?i:_add_(module|library))\(\s*{name}\s",
}


def advice_on_own_name(module: str, tree: Tree, variables: Mapping[str, str]) -> str | None:
    """Return what to do about a missing module if it is the project's own. `variables` are those of the tests."""
    name = module.partition(".")[0]
    if _is_settings_module(name, tree, variables):
        return (
            f"the tests look for their settings in {module}, which is not in the commit: commit that module, "
            "or have the tests use settings that are committed"
        )
    source = _source_of_extension(name, tree)
    if source:
        return f"{name} is the project's own extension module (see {source}), and no build made it"
    ignore_file = _file_that_ignores(name, tree)
    if ignore_file:
        return f"{ignore_file} keeps {name}.py out of the commit, so no side has it: commit it, or have a build make it"
    return None


def _is_settings_module(name: str, tree: Tree, variables: Mapping[str, str]) -> bool:
    if _NAMED_AS_SETTINGS.fullmatch(name) or variables.get(_SETTINGS_VARIABLE, "").partition(".")[0] == name:
        return True
    assignment = re.compile(rf"""{_SETTINGS_VARIABLE}["'\]]*\s*[,=]\s*["']?{re.escape(name)}\b""")
    candidates = [path for path in tree.files if paths.name(path) in _FILES_THAT_NAME_SETTINGS]
    return any(assignment.search(text) for _, text in _texts(tree, candidates))


def _source_of_extension(name: str, tree: Tree) -> str | None:
    """Return a file that defines or declares an extension module of this name, or native source named after it."""
    build_files = [path for path in tree.files if paths.name(path) in _IN_BUILD_FILE]
    for path, text in _texts(tree, build_files):
        if re.search(_IN_BUILD_FILE[paths.name(path)].format(name=re.escape(name)), text):
            return path
    definition = re.compile(_IN_NATIVE_SOURCE.format(name=re.escape(name)))
    for path, text in _texts(tree, [path for path in tree.files if path.endswith(_NATIVE_ENDINGS)]):
        if paths.name(path).partition(".")[0] == name or definition.search(text):
            return path
    return None


def _file_that_ignores(name: str, tree: Tree) -> str | None:
    """Return a `.gitignore` that names the module's file."""
    for path, text in _texts(tree, [path for path in tree.files if paths.name(path) == ".gitignore"]):
        if any(paths.name(line.strip()) == f"{name}.py" for line in text.splitlines()):
            return path
    return None


def _texts(tree: Tree, among: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each of these that is a regular file of a usual size."""
    for path in among:
        if tree.is_file(path) and tree.size(path) <= _MAX_FILE_BYTES:
            yield path, tree.read(path).decode(errors="replace")
