"""Bytecode for exf's own guest modules, which every job would otherwise compile again.

It comes from the Python that exf runs on, so it serves only a runtime of the same minor version.
"""

import marshal
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path
from types import CodeType

_CHECKED_HASH = (0b11).to_bytes(4, "little")  # PEP 552: the importer compares it with the source beside it


def bytecode_files(sources: Sequence[Path], python_version: str) -> dict[str, bytes]:
    """Return the `.pyc` files that this version can use, by their paths from the folder that holds the sources."""
    if not _serves(python_version):
        return {}
    return {f"__pycache__/{path.stem}.{sys.implementation.cache_tag}.pyc": _bytecode(path) for path in sources}


def bytecode_of(source: Path, python_version: str) -> bytes:
    """Return the content of one module's `.pyc` file, or nothing if this version could not use it."""
    return _bytecode(source) if _serves(python_version) else b""


def _serves(python_version: str) -> bool:
    own_minor = f"{sys.version_info.major}.{sys.version_info.minor}."
    return python_version.startswith(own_minor) and not sys.flags.optimize


@cache
def _bytecode(path: Path) -> bytes:
    code = SourceFileLoader(path.stem, str(path)).get_code(path.stem)  # from exf's own `__pycache__`, as a rule
    assert code is not None
    return MAGIC_NUMBER + _CHECKED_HASH + source_hash(path.read_bytes()) + marshal.dumps(_renamed(code, path.name))


def _renamed(code: CodeType, filename: str) -> CodeType:
    """Return the code with another file name, so that no job learns where exf is installed."""
    constants = [_renamed(each, filename) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.replace(co_filename=filename, co_consts=tuple(constants))
