"""Read the environments of tox, from its TOML and ini formats."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, in_tree, requirements_of_groups
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.ecosystems.python.plan.target_python import TargetPython
from verifier.source.config_files import Table, items, parse_ini, read_ini, read_toml, string, strings, table

_REFERENCE = re.compile(r"\{\[([^\]]+)\]([\w-]+)\}")
_CONDITION = re.compile(r"([\w!{][\w.!{},\s-]*):\s+(.*)")
_CHOICES = re.compile(r"\{([^{}]*)\}")
_MAX_DEPTH = 3
_MAX_CHOICES = 256
_MAX_REPLACEMENTS = 1000  # references may form a circle, or multiply
_KEYS = ("deps", "constraints", "extras", "dependency_groups")


class _ToxEnvironment(NamedTuple):
    file: str
    name: str
    settings: dict[str, list[str]]  # the lines of each of `_KEYS`


def tox_sets(
    tree: Tree, folder: str, pyproject: Table, groups: Sequence[DeclaredSet], target: TargetPython
) -> Iterator[DeclaredSet]:
    """Yield a set for each environment of tox that installs or constrains something."""
    for file, name, settings in _tox_environments(tree, folder, pyproject, target):
        constraints = [line if line.startswith("-") else f"-c {line}" for line in settings["constraints"] if line]
        reader = ListReader(tree, paths.join(folder, file))
        declared = reader.read_set(settings["deps"] + constraints, "environment", name)
        requirements = [*declared.requirements, *requirements_of_groups(groups, _names(settings["dependency_groups"]))]
        extras = _names(settings["extras"])
        if extras:
            requirements.append(in_tree(folder, extras))
        if requirements or declared.constraints or declared.notices:
            yield dataclasses.replace(declared, requirements=tuple(requirements))


def _names(lines: list[str]) -> list[str]:
    return re.findall(r"[\w.-]+", " ".join(lines))


def _tox_environments(tree: Tree, folder: str, pyproject: Table, target: TargetPython) -> Iterator[_ToxEnvironment]:
    """Yield the environments that are written in TOML, then those of the first ini file that has anything."""
    tox_toml = read_toml(tree, paths.join(folder, "tox.toml"))
    toml_file = "tox.toml" if tox_toml else "pyproject.toml"
    native = tox_toml or table(pyproject, "tool", "tox")
    environments = [
        ("test", native.get("env_run_base")),
        *table(native, "env_base").items(),
        *table(native, "env").items(),
    ]
    for name, written in environments:
        settings = {key: _toml_lines(table(written).get(key), native) for key in _KEYS}
        yield _ToxEnvironment(toml_file, f"tox {name}", settings)

    ini_files = {
        "tox.ini": read_ini(tree, paths.join(folder, "tox.ini")),
        toml_file: parse_ini(string(native.get("legacy_tox_ini")) or ""),
        "setup.cfg": read_ini(tree, paths.join(folder, "setup.cfg")),
    }
    for file, sections in ini_files.items():
        if sections:
            yield from _ini_environments(file, sections, target)
            return


def _ini_environments(
    file: str, sections: Mapping[str, Mapping[str, str]], target: TargetPython
) -> Iterator[_ToxEnvironment]:
    """Yield two environments for each section: its lines for a plain run on the target, and all its other lines."""
    factors = {"py", "py3", f"py3{target.minor}", f"py3.{target.minor}", f"3.{target.minor}", "linux", "test", "tests"}
    for section, values in sections.items():
        kind, _, name = section.partition(":")
        if kind != "testenv":
            continue
        if not name or _matches(name, factors):
            name = "test"
        applying = {}
        others = {}
        for key in _KEYS:
            text = _substitute(values.get(key, ""), sections)
            applying[key], others[key] = _split_by_condition(text, factors)
        yield _ToxEnvironment(file, f"tox {name}", applying)
        yield _ToxEnvironment(file, "tox factors", others)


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
    """Return the text with each reference such as `{[base]deps}` replaced by its value."""

    def value_of(reference: re.Match[str]) -> str:
        section, key = reference.groups()
        return sections.get(section, {}).get(key.lower(), "")

    for _ in range(_MAX_DEPTH):
        text = _REFERENCE.sub(value_of, text, count=_MAX_CHOICES)
    return text.replace("{/}", "/")


def _split_by_condition(text: str, factors: set[str]) -> tuple[list[str], list[str]]:
    """Return the lines that apply with these factors, and the others, all without their conditions."""
    applying = []
    others = []
    for line in map(str.strip, text.splitlines()):
        conditional = _CONDITION.fullmatch(line)
        if conditional is None:
            applying.append(line)
        elif _matches(conditional[1], factors):
            applying.append(conditional[2])
        else:
            others.append(conditional[2])
    return applying, others


def _matches(condition: str, factors: set[str]) -> bool:
    """Return whether a condition holds. In it, a comma means "or", a dash "and", and `!` "not"."""
    for alternative in ",".join(_expand(condition)).split(","):
        if all(_factor_holds(factor, factors) for factor in alternative.strip().split("-")):
            return True
    return False


def _factor_holds(factor: str, factors: set[str]) -> bool:
    if factor.startswith("!"):
        return factor[1:] not in factors
    return factor in factors


def _expand(condition: str) -> list[str]:
    """Return the condition with its braces expanded: `py{38,39}-a` gives `py38-a` and `py39-a`."""
    expanded = [""]
    for position, part in enumerate(_CHOICES.split(condition)):
        was_in_braces = position % 2 == 1
        choices = [choice.strip() for choice in part.split(",")] if was_in_braces else [part]
        combined = [start + choice for start, choice in itertools.product(expanded, choices)]
        expanded = combined[:_MAX_CHOICES]
    return expanded
