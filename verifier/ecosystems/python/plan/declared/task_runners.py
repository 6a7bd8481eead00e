"""The environments of tox and nox."""

import ast
import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, in_tree, normal
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.ecosystems.python.plan.declared.setup_files import called_name
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.ecosystems.python.syntax import parse_python
from verifier.source.config_files import Table, items, parse_ini, read_ini, read_text, read_toml, string, strings, table

_REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")
_CONDITION = re.compile(r"([\w!{][\w.!{},\s-]*):\s+(.*)")
_CHOICES = re.compile(r"\{([^{}]*)\}")
_MAX_DEPTH = 3
_MAX_CHOICES = 256
_MAX_REPLACEMENTS = 1000  # references may form a circle, or multiply
_KEYS = ("deps", "constraints", "extras", "dependency_groups")


def tox_sets(
    tree: Tree, folder: str, pyproject: Table, groups: Sequence[DeclaredSet], target: TargetPython
) -> Iterator[DeclaredSet]:
    for file, name, listed in _tox_environments(tree, folder, pyproject, target):
        constraints = [line if line.startswith("-") else f"-c {line}" for line in listed["constraints"] if line]
        found = ListReader(tree, paths.join(folder, file)).read_set(listed["deps"] + constraints, "environment", name)
        extras, named = (re.findall(r"[\w.-]+", " ".join(listed[key])) for key in ("extras", "dependency_groups"))
        grouped = [each for group in groups if group.name in map(normal, named) for each in group.requirements]
        requirements = (*found.requirements, *grouped, *([in_tree(folder, extras)] if extras else []))
        if requirements or found.constraints or found.notices:
            yield dataclasses.replace(found, requirements=requirements)


def nox_sets(tree: Tree, folder: str) -> Iterator[DeclaredSet]:
    reader = ListReader(tree, paths.join(folder, "noxfile.py"))
    for function in parse_python(read_text(tree, reader.file) or "").body:
        if isinstance(function, ast.FunctionDef):
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            lines = [line for call in calls if called_name(call) == "install" for line in _install_lines(call)]
            if lines:
                yield reader.read_set(lines, "environment", f"nox {function.name}")


def _install_lines(call: ast.Call) -> Iterator[str]:
    words = [str(word.value) if isinstance(word, ast.Constant) else "" for word in call.args]
    for before, word in zip(["", *words], words, strict=False):
        is_option = word.startswith("-") and not re.match(r"-[rce].", word)
        if not word or is_option:  # an empty word is one that is computed at run time
            continue
        if before in ("-r", "-c", "-e", "-f", "-i", "--find-links", "--index-url", "--extra-index-url"):
            yield f"{before} {word}"
        elif before not in ("--group", "--no-binary", "--only-binary"):
            yield word


def _tox_environments(
    tree: Tree, folder: str, pyproject: Table, target: TargetPython
) -> Iterator[tuple[str, str, dict[str, list[str]]]]:
    """Yield the file, the name and the lists of each environment."""
    own_file = read_toml(tree, paths.join(folder, "tox.toml"))
    toml_file = "tox.toml" if own_file else "pyproject.toml"
    native = own_file or table(pyproject, "tool", "tox")
    environments = [
        ("test", native.get("env_run_base")),
        *table(native, "env_base").items(),
        *table(native, "env").items(),
    ]
    for name, settings in environments:
        yield toml_file, f"tox {name}", {key: _toml_lines(table(settings).get(key), native) for key in _KEYS}
    candidates = {
        "tox.ini": read_ini(tree, paths.join(folder, "tox.ini")),
        toml_file: parse_ini(string(native.get("legacy_tox_ini")) or ""),
        "setup.cfg": read_ini(tree, paths.join(folder, "setup.cfg")),
    }
    file = next((name for name, sections in candidates.items() if sections), "tox.ini")
    sections = candidates[file]
    factors = {"py", "py3", f"py3{target.minor}", f"py3.{target.minor}", f"3.{target.minor}", "linux", "test", "tests"}
    for section, values in sections.items():
        kind, _, name = section.partition(":")
        if kind == "testenv":
            texts = {key: _substitute(values.get(key, ""), sections) for key in _KEYS}
            name = "test" if not name or _matches(name, factors) else name
            yield file, f"tox {name}", {key: _lines(text, factors, True) for key, text in texts.items()}
            yield file, "tox factors", {key: _lines(text, factors, False) for key, text in texts.items()}


def _toml_lines(value: object, native: Table) -> list[str]:
    """Return the strings of a list in tox's TOML, with its references followed and both branches of each `if`."""
    lines = []
    waiting = items(value)
    replacements = 0
    while waiting and replacements < _MAX_REPLACEMENTS:
        entry = waiting.pop(0)
        if isinstance(entry, str):
            lines.append(entry)
        else:
            replacements += 1
            waiting[:0] = _replacement(entry, native)
    return lines


def _replacement(entry: object, native: Table) -> list[object]:
    """Return what an entry that is not a string stands for."""
    match entry:
        case list():
            return entry
        case {"replace": "if", **branches}:
            return [*items(branches.get("then")), *items(branches.get("else"))]
        case {"replace": "ref", "env": str(name), "key": str(key)}:
            return items(table(native, "env", name).get(key, table(native, "env_run_base").get(key)))
        case {"replace": "ref", "of": [*path, str(key)]}:
            within = path[2:] if path[:2] == ["tool", "tox"] else path
            return items(table(native, *strings(within)).get(key))
        case {"replace": "env" | "posargs", **rest}:
            return items(rest.get("default"))
    return [str(entry)]  # no requirement, so it gets a notice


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
