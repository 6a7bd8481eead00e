"""Tell whether a failure shows only that test code asked the product for a name that it lacks.

Python before 3.10 gives the missing name only in the exception's message, so that is what this module reads.
"""

import inspect
import os
import re
import sys
from types import FrameType, ModuleType
from typing import NamedTuple

from .channel import Channel, plain
from .failures import frames_of
from .old_python import instructions_up_to

_MAX_LENGTH = 400
_MAX_WRAPPING = 20
_NO_IMPORTED_NAME = re.compile(r"cannot import name '(\w+)'(?: from '([\w.]+)'|$)")  # 3.6 does not name the module
_NO_MODULE_ATTRIBUTE = re.compile(r"module '([\w.]+)' has no attribute '(\w+)'")
_NO_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'")
_NO_VARIABLE = re.compile(r"name '(\w+)' is not defined")
# The functions that look up a patch's target, by file, each with its variable that holds the name.
_PATCH_LOOKUPS = {
    ("mock.py", "get_original"): "name",
    ("mock.py", "_importer"): "target",
    ("pkgutil.py", "resolve_name"): "name",
    ("monkeypatch.py", "derive_importpath"): "import_path",
    ("monkeypatch.py", "setattr"): "name",
    ("monkeypatch.py", "delattr"): "name",
}


class Missing(NamedTuple):
    """What is absent. `kind` is `name` for one of the product, and `module` for any other module."""

    kind: str
    name: str


class MissingNames:
    """Reads failures, knowing which files are tests and what lenient imports have left out of them."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.test_files = frozenset(channel.request["test_files"])
        self._absent_modules = channel.request["absent_modules"]
        # By test file and variable, the missing name because of which the variable is unbound.
        self.unbound: dict[tuple[str, str], str] = {}
        self.unbound_in_classes: dict[str, str] = {}
        self.files_with_star_imports: set[str] = set()

    def behind(self, error: BaseException) -> "Missing | None":
        """Return what is missing, if that is all that the error shows. It may be wrapped by test code or a library."""
        for _ in range(_MAX_WRAPPING):
            missing = self._shown_by(error)
            if missing or self._raised_in_product(frames_of(error)):
                return missing
            wrapped = _wrapped_by(error)
            if wrapped is None:
                break
            error = wrapped
        return None

    def _shown_by(self, error: BaseException) -> "Missing | None":
        name = self._product_name(error)
        if name:
            return Missing("name", plain(name, _MAX_LENGTH))
        if isinstance(error, ModuleNotFoundError):
            return Missing("module", plain(error.name or "", _MAX_LENGTH))
        return None

    def _product_name(self, error: BaseException) -> "str | None":
        frames = frames_of(error)
        if not frames or not isinstance(error, (ImportError, AttributeError, NameError)):
            return None
        message = plain(error, _MAX_LENGTH)
        if isinstance(error, AttributeError):
            found = _NO_ATTRIBUTE.search(message)
            if found and found[1] in self.unbound_in_classes:
                return self.unbound_in_classes[found[1]]
            if _is_module_getattr(frames[-1]) and not self._raised_in_product(frames[:-1]):
                asked = frames[-1].f_locals.get(frames[-1].f_code.co_varnames[0])
                return self._member(frames[-1].f_globals.get("__name__", ""), str(asked))
        if self._raised_in_product(frames):
            return None
        if isinstance(error, ModuleNotFoundError):
            return error.name if error.name and self._is_own_module(error.name) else None
        if isinstance(error, ImportError):
            found = _NO_IMPORTED_NAME.match(message)
            return self._member(found[2] or _module_being_imported(error), found[1]) if found else None
        if isinstance(error, NameError):
            found = _NO_VARIABLE.match(message)
            return self._variable(frames[-1], found[1]) if found else None
        found = _NO_MODULE_ATTRIBUTE.match(message)
        return self._member(found[1], found[2]) if found else _patch_target(frames)

    def _raised_in_product(self, frames: "list[FrameType]") -> bool:
        """Return whether the innermost of these frames that lies in the tree is product code.

        A `mock.patch` decorator counts as lying where the function does that it decorates.
        """
        for frame in reversed(frames):
            if _is_doctest(frame):
                return False
            path = self._channel.in_tree(_file_responsible_for(frame))
            if path:
                return path not in self.test_files
        return False

    def _member(self, module: str, member: str) -> "str | None":
        """Return the product's name that is missing when a loaded module lacks a member."""
        path = self._path_of(module)
        if path and path in self.test_files:
            return self.unbound.get((path, member))
        return None if path is None else f"{module}.{member}"

    def _variable(self, frame: FrameType, variable: str) -> "str | None":
        """Return the product's name that is missing when test code finds a variable undefined."""
        if _is_doctest(frame):  # its variables are those of its module
            return variable
        path = self._channel.in_tree(frame.f_code.co_filename) or ""
        if (path, variable) in self.unbound:
            return self.unbound[path, variable]
        return variable if path in self.files_with_star_imports else None

    def _is_own_module(self, module: str) -> bool:
        """Return whether a module that was not found belongs in one of the tree's packages, or another side has it."""
        package = module.rpartition(".")[0]
        if package:
            path = self._path_of(package)
            return path is not None and path not in self.test_files
        for folder in sys.path:
            path = self._channel.in_tree(os.path.join(os.path.abspath(folder), module))
            if path and any(absent.startswith((f"{path}.", f"{path}/")) for absent in self._absent_modules):
                return True
        return False

    def _path_of(self, name: str) -> "str | None":
        """Return the path in the tree of a loaded module's file, or of a namespace package's folder."""
        module = sys.modules.get(name)
        if not isinstance(module, ModuleType):
            return None
        file = vars(module).get("__file__")
        for place in [file] if file else vars(module).get("__path__", ()):
            path = self._channel.in_tree(str(place))
            if path:
                return path
        return None


def _wrapped_by(error: BaseException) -> "BaseException | None":
    """Return the exception that this one reports, or during whose handling it was raised."""
    kind = type(error).__name__
    if kind == "UnexpectedException":  # of a doctest
        inner = getattr(error, "exc_info", (None, None))[1]
    elif kind == "MultipleDoctestFailures":
        inner = next(iter(getattr(error, "failures", ())), None)
    elif kind.endswith("ExceptionGroup"):
        inner = next(iter(getattr(error, "exceptions", ())), None)
    else:
        inner = error.__context__ if error.__cause__ is None else error.__cause__
    return inner if isinstance(inner, BaseException) else None


def _module_being_imported(error: BaseException) -> str:
    """Return the module of the `from ... import` statement that raised, or an empty string if none did."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    if step is None:
        return ""
    instructions = [
        each for each in instructions_up_to(step.tb_frame.f_code, step.tb_lasti) if each.opname != "EXTENDED_ARG"
    ]
    if instructions[0].opname != "IMPORT_FROM":
        return ""
    # The statement loads its number of dots, then its names, and then imports the module.
    position = [each.opname for each in instructions].index("IMPORT_NAME")
    module: str = instructions[position].argval
    dots = instructions[position + 2].argval
    if not dots:
        return module
    package = (step.tb_frame.f_globals.get("__package__") or "").rsplit(".", dots - 1)[0]
    return f"{package}.{module}" if module else package


def _patch_target(frames: "list[FrameType]") -> "str | None":
    """Return the name that `mock.patch` or `monkeypatch` was looking up in the last of these frames, if it was."""
    for frame in reversed(frames):
        file = frame.f_code.co_filename.rpartition("/")[2]
        variable = _PATCH_LOOKUPS.get((file, frame.f_code.co_name))
        if variable:
            return str(frame.f_locals.get(variable))
    return None


def _file_responsible_for(frame: FrameType) -> str:
    """Return the file of a frame's code or, for the wrapper that `mock.patch` makes, that of the wrapped function."""
    code = frame.f_code
    if code.co_name == "patched" and code.co_filename.endswith("/mock.py"):
        decorated = inspect.unwrap(frame.f_locals["func"]) if "func" in frame.f_locals else None
        code = getattr(decorated, "__code__", code)
    return code.co_filename


def _is_doctest(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<doctest ")


def _is_module_getattr(frame: FrameType) -> bool:
    """Return whether the frame is a module's `__getattr__`, which unlike a class's takes one argument."""
    return frame.f_code.co_name == "__getattr__" and frame.f_code.co_argcount == 1
