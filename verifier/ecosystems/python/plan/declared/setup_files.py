"""Read setup.cfg, and as much of setup.py as can be read without running it. The build tells the rest."""

import ast
import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping

from packaging.requirements import Requirement

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from verifier.ecosystems.python.plan.declared.model import DeclaredSet, Metadata, Notice, is_marker, normal, only_if
from verifier.ecosystems.python.plan.declared.requirement_files import ListReader
from verifier.ecosystems.python.syntax import parse_python
from verifier.source.config_files import Table, line_of, read_ini, read_text, string, strings, table

_MAX_ITEMS = 10_000  # `a = a + a`, repeated, would otherwise fill the memory


def setup_metadata(tree: Tree, folder: str) -> Metadata | None:
    """Return what setup.py and setup.cfg say of a project, or None if they declare none."""
    arguments = _setup_arguments(tree, folder)
    if arguments is None:
        return None
    reader = _reader(tree, folder)
    runtime = reader.read_list(_lines(arguments.get("install_requires")))
    extras: dict[str, tuple[Requirement, ...]] = {}
    for key, lines in table(arguments, "extras_require").items():
        name, _, condition = key.partition(":")
        if condition and not is_marker(condition):
            reader.note(key, "has a marker that cannot be evaluated")
            continue
        found = tuple(only_if(each, condition) for each in reader.read_list(_lines(lines)))
        if name:
            extras[normal(name)] = extras.get(normal(name), ()) + found
        else:
            runtime += found
    version = string(arguments.get("version"))
    is_literal_version = version and ":" not in version  # unlike setup.cfg's `attr: ...` and `file: ...`
    return Metadata(
        name=string(arguments.get("name")),
        version=version if is_literal_version else None,
        python=string(arguments.get("python_requires")),
        runtime=runtime,
        extras=extras,
        notices=tuple(_locate_notices(tree, folder, reader.notices)),
    )


def setup_sets(tree: Tree, folder: str) -> Iterator[DeclaredSet]:
    """Yield `tests_require` as a set, if the project has it."""
    arguments = _setup_arguments(tree, folder) or {}
    lines = _lines(arguments.get("tests_require"))
    if lines:
        declared = _reader(tree, folder).read_set(lines, "environment", "tests_require")
        yield dataclasses.replace(declared, notices=tuple(_locate_notices(tree, folder, declared.notices)))


def called_name(call: ast.Call) -> str:
    """Return the name of the function that a call calls, without any module or object before it."""
    return last_name(call.func)


def last_name(node: ast.expr) -> str:
    """Return `b` for the expressions `a.b` and `b`, and the empty string for any other."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _setup_arguments(tree: Tree, folder: str) -> Table | None:
    """Return the arguments of `setup()` from both files, or None if the folder has no such project."""
    config = read_ini(tree, paths.join(folder, "setup.cfg"))
    script = read_text(tree, paths.join(folder, "setup.py")) or ""
    # A module that merely has this name, as one that sets up an application may, makes no project.
    has_script = bool(re.search(r"\b(setuptools|distutils|skbuild)\b", script))
    if not has_script and "name" not in config.get("metadata", {}):
        return None
    listed = {**config.get("metadata", {}), **config.get("options", {})}
    arguments: dict[str, object] = {key.replace("-", "_"): value for key, value in listed.items()}
    arguments["extras_require"] = config.get("options.extras_require") or config.get("extras")
    return arguments | _script_arguments(parse_python(script))


def _script_arguments(module: ast.Module) -> dict[str, object]:
    """Return the arguments of the `setup()` calls in a script, as far as they can be evaluated."""
    variables: dict[str, object] = {}  # the first value of each that can be evaluated
    for node in ast.walk(module):
        if not (isinstance(node, ast.Assign | ast.AnnAssign) and node.value):
            continue
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        for target in targets:
            if isinstance(target, ast.Name) and variables.get(target.id) is None:
                variables[target.id] = _evaluate(node.value, variables)
    arguments: dict[str, object] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and called_name(node) == "setup":
            arguments |= _keywords(node, variables)
    return {key: value for key, value in arguments.items() if value is not None}


def _keywords(call: ast.Call, variables: Mapping[str, object]) -> dict[str, object]:
    """Return the keyword arguments of a call, including those passed with `**`."""
    found: dict[str, object] = {}
    for keyword in call.keywords:
        value = _evaluate(keyword.value, variables)
        found |= {keyword.arg: value} if keyword.arg else table(value)
    return found


def _evaluate(node: ast.expr | None, variables: Mapping[str, object]) -> object:
    """Return the value of an expression made of strings, lists, dicts and known variables, or else None."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return variables.get(name)
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return _concatenate(strings(_evaluate(part, variables)) for part in parts)
        case ast.Starred(value=inner):
            return _evaluate(inner, variables)
        case ast.Dict(keys=keys, values=values):
            pairs = (
                (_evaluate(key, variables), _evaluate(value, variables))
                for key, value in zip(keys, values, strict=True)
            )
            return {key: value for key, value in pairs if isinstance(key, str)}
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            operands = (_evaluate(left, variables), _evaluate(right, variables))
            return _concatenate(operand for operand in operands if isinstance(operand, list)) or None
        case ast.Call() if called_name(node) == "dict":
            return _keywords(node, variables)
    return None


def _concatenate(lists: Iterable[list[str]]) -> list[str]:
    return list(itertools.chain.from_iterable(lists))[:_MAX_ITEMS]


def _lines(value: object) -> list[str]:
    """Return a setting's requirement lines. setup.cfg's `file: a, b` becomes an include line for each file."""
    if isinstance(value, str) and value.strip().startswith("file:"):
        return [f"-r {path.strip()}" for path in value.strip().removeprefix("file:").split(",")]
    return strings(value)


def _reader(tree: Tree, folder: str) -> ListReader:
    return ListReader(tree, paths.join(folder, "setup.py"))


def _locate_notices(tree: Tree, folder: str, notices: Iterable[Notice]) -> Iterator[Notice]:
    """Yield the notices, placing in setup.cfg those whose entry setup.py does not have."""
    config = paths.join(folder, "setup.cfg")
    for notice in notices:
        if notice.line is None and config in tree.files:
            yield dataclasses.replace(notice, file=config, line=line_of(tree, config, notice.text))
        else:
            yield notice
