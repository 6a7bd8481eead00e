"""Finds the files that a command will read among its arguments, so that no output can replace one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from verifier.support.files import real_path
from verifier.support.protected_files import Inputs

# An argument can name a file if its placeholder in --help has one of these words.
_FILE_WORDS = {"FILE", "FOLDER", "DIR", "PATH", "KEY", "STATE", "MANIFEST", "PLACE"}
_OUTPUTS = ("output", "save_delta", "report")
_CODE_STATES = ("buggy", "fixed", "revision")


def inputs_among(arguments: Mapping[str, Any], placeholders: Mapping[str, str]) -> Inputs:
    """Return what these arguments name. Both mappings are by the name of the command's parameter."""
    names = [os.environ.get("EXF_KEY", "")]
    for parameter, value in arguments.items():
        words = set(re.findall("[A-Z]+", placeholders[parameter]))
        if parameter in _OUTPUTS:
            continue
        if words & _FILE_WORDS:
            names += _texts(value)
        elif "COMMAND" in words:  # an agent's program and its script
            names += [word.strip("'\"") for text in _texts(value) for word in re.split(r"[\s=]", text)]
    if key := arguments.get("key"):
        names += [key.removesuffix(".pub"), f"{key}.pub"]
    names = ["/dev/stdin" if name == "-" else name for name in names if name and "\0" not in name]

    code_folders = [_path(text) for parameter in _CODE_STATES for text in _texts(arguments.get(parameter))]
    if arguments.get("worktree"):
        code_folders.append(_work_tree(_path(arguments.get("repo") or os.curdir)))
    return Inputs(paths=tuple(map(_path, names)), code_folders=tuple(filter(os.path.isdir, code_folders)))


def _texts(value: object) -> Iterator[str]:
    for each in value if isinstance(value, list | tuple) else [value]:
        if isinstance(each, str | Path) and each:
            yield str(each)


def _path(name: str) -> Path:
    return Path(os.path.expanduser(name))


def _work_tree(folder: Path) -> Path:
    """Return the top of the git work tree that holds the folder."""
    real = real_path(folder)
    return next((place for place in (real, *real.parents) if os.path.lexists(place / ".git")), real)
