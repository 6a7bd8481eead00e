"""Read what the sessions of a noxfile install, without running it."""

import ast
import itertools
import re
from collections.abc import Iterator

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import DeclaredSet
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.ecosystems.python.plan.declared.setup_files import called_name
from verifier.ecosystems.python.syntax import parse_python
from verifier.source.config_files import read_text

_OPTIONS_THAT_A_LIST_HAS = ("-r", "-c", "-e", "-f", "-i", "--find-links", "--index-url", "--extra-index-url")
_OTHER_OPTIONS_WITH_A_VALUE = ("--group", "--no-binary", "--only-binary")


def nox_sets(tree: Tree, folder: str) -> Iterator[DeclaredSet]:
    """Yield a set for each function of a noxfile that calls `install` with literal arguments."""
    reader = ListReader(tree, paths.join(folder, "noxfile.py"))
    for function in parse_python(read_text(tree, reader.file) or "").body:
        if not isinstance(function, ast.FunctionDef):
            continue
        lines: list[str] = []
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and called_name(node) == "install":
                lines += _install_lines(node)
        if lines:
            yield reader.read_set(lines, "environment", f"nox {function.name}")


def _install_lines(call: ast.Call) -> Iterator[str]:
    """Yield the arguments of a call of `install` as the lines of a requirements file."""
    words = [str(word.value) if isinstance(word, ast.Constant) else "" for word in call.args]
    for previous, word in itertools.pairwise(["", *words]):
        is_option = word.startswith("-") and not re.match(r"-[rce].", word)  # `-rfile` is a whole line
        if not word or is_option:  # an empty word is one that is computed at run time
            continue
        if previous in _OPTIONS_THAT_A_LIST_HAS:
            yield f"{previous} {word}"
        elif previous not in _OTHER_OPTIONS_WITH_A_VALUE:
            yield word
