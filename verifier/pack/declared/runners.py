"""The environments of tox and nox."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence

from exhibit_format import paths
from exhibit_format.trees import Tree
from verifier.pack.declared.model import DeclaredSet, Target, in_tree, normal
from verifier.pack.declared.reading import Table, parse_ini, read_ini, read_text, read_toml, string, strings, table
from verifier.pack.declared.requirement_files import parse_requirements
from verifier.pack.declared.setup_files import called_name
from verifier.syntax import parse_python

_REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")
_CONDITION = re.compile(r"([\w!{][\w.!{},\s-]*):\s+(.*)")
_CHOICES = re.compile(r"\{([^{}]*)\}")
_MAX_DEPTH = 3
_MAX_CHOICES = 256
_KEYS = ("deps", "extras", "dependency_groups")


def tox_sets(
    tree: Tree, folder: str, pyproject: Table, groups: Sequence[DeclaredSet], target: Target
) -> Iterator[DeclaredSet]:
    for name, listed in _tox_environments(tree, folder, table(pyproject, "tool", "tox"), target):
        found = parse_requirements(tree, folder, listed["deps"], "environment", name)
        extras, named = (re.findall(r"[\w.-]+", " ".join(listed[key])) for key in ("extras", "dependency_groups"))
        grouped = [each for group in groups if group.name in map(normal, named) for each in group.requirements]
        requirements = (*found.requirements, *grouped, *([in_tree(folder, extras)] if extras else []))
        if requirements:
            yield DeclaredSet("environment", name, requirements, found.constraints)


def nox_sets(tree: Tree, folder: str) -> Iterator[DeclaredSet]:
    for function in parse_python(read_text(tree, paths.join(folder, "noxfile.py")) or "").body:
        if isinstance(function, ast.FunctionDef):
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            lines = [line for call in calls if called_name(call) == "install" for line in _install_lines(call)]
            if lines:
                yield parse_requirements(tree, folder, lines, "environment", f"nox {function.name}")


def _install_lines(call: ast.Call) -> Iterator[str]:
    words = [str(word.value) if isinstance(word, ast.Constant) else "" for word in call.args]
    for before, word in zip(["", *words], words, strict=False):
        if before in ("-r", "-c", "-e"):
            yield f"{before} {word}"
        elif before not in ("--group", "--no-binary", "--only-binary", "-f", "-i"):
            yield word


def _tox_environments(
    tree: Tree, folder: str, native: Table, target: Target
) -> Iterator[tuple[str, dict[str, list[str]]]]:
    native = read_toml(tree, paths.join(folder, "tox.toml")) or native
    for name, settings in {"test": native.get("env_run_base"), **table(native, "env")}.items():
        yield f"tox {name}", {key: strings(table(settings).get(key)) for key in _KEYS}
    sections = (
        read_ini(tree, paths.join(folder, "tox.ini"))
        or parse_ini(string(native.get("legacy_tox_ini")) or "")
        or read_ini(tree, paths.join(folder, "setup.cfg"))
    )
    factors = {"py", "py3", f"py3{target.minor}", f"py3.{target.minor}", f"3.{target.minor}", "linux", "test", "tests"}
    for section, values in sections.items():
        kind, _, name = section.partition(":")
        if kind == "testenv":
            texts = {key: _substitute(values.get(key, ""), sections) for key in _KEYS}
            name = "test" if not name or _matches(name, factors) else name
            yield f"tox {name}", {key: _lines(text, factors, True) for key, text in texts.items()}
            yield "tox factors", {key: _lines(text, factors, False) for key, text in texts.items()}


def _substitute(text: str, sections: Mapping[str, Mapping[str, str]]) -> str:
    for _ in range(_MAX_DEPTH):
        text = _REFERENCE.sub(lambda found: sections.get(found[1], {}).get(found[2].lower(), ""), text, _MAX_CHOICES)
    return text.replace("{/}", "/")


def _lines(text: str, factors: set[str], applying: bool) -> list[str]:
    """The lines that apply to a plain run on this Python, or else the others."""
    lines = []
    for line in map(str.strip, text.splitlines()):
        conditional = _CONDITION.fullmatch(line)
        if (not conditional or _matches(conditional[1], factors)) == applying:
            lines.append(conditional[2] if conditional else line)
    return lines


def _matches(condition: str, factors: set[str]) -> bool:
    return any(
        all((factor.removeprefix("!") in factors) != factor.startswith("!") for factor in choice.strip().split("-"))
        for expanded in _expand(condition)
        for choice in expanded.split(",")
    )


def _expand(condition: str) -> list[str]:
    """`py{38,39}-a` is `py38-a` and `py39-a`."""
    expanded = [""]
    for place, part in enumerate(_CHOICES.split(condition)):
        choices = [choice.strip() for choice in part.split(",")] if place % 2 else [part]
        expanded = [start + choice for start in expanded for choice in choices][:_MAX_CHOICES]
    return expanded
