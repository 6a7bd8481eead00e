"""Tell which files are Python source, and which describe a Python project."""

import re

PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")

_SUFFIXES = (".py", ".pyw", ".wsgi", ".tac")
_SHEBANG = re.compile(rb"#![^\n]*\bpython")


def is_python(path: str, content: bytes) -> bool:
    """Return whether a file is Python source, by its name or its first line."""
    return path.endswith(_SUFFIXES) or bool(_SHEBANG.match(content))
