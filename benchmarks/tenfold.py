"""`pack` and `verify` on generated projects, with the usual number of tests, modules or dependencies and ten times."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import Cost
from benchmarks.results import GROWTH, Growth, Result
from benchmarks.workplace import Workplace
from tests.helpers.index import make_wheel

_TESTS_PER_MODULE = 50  # pytest parses a test's whole module again for each failure
_MODULES_PER_WHEEL = 20
_PASSES = 'stock({"chair": 1}, "chair") == 1'
_FLIPS = 'stock({}, "chair") == 0'
_PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "shop"
version = "1.0"
dependencies = {dependencies}

[tool.setuptools]
py-modules = ["shop"]
packages = ["parts"]
"""


def write_many_tests(folder: Path, count: int) -> None:
    """Write a project with `count` tests. Half are new and flip, and half are neighbours that pass on both sides."""
    old_modules = {}
    new_modules = {}
    for start in range(0, count, _TESTS_PER_MODULE):
        half = min(_TESTS_PER_MODULE, count - start) // 2
        path = f"checks/test_stock_{start}.py"
        old_modules[path] = _test_module([_PASSES] * half)
        new_modules[path] = _test_module([_PASSES] * half + [_FLIPS] * max(half, 1))
    _write_project(folder, old_modules, new_modules)


def write_many_modules(folder: Path, count: int) -> None:
    """Write a project with `count` modules that import one another. Its test loads all of them."""
    files = {"parts/part_0.py": "def value():\n    return 0\n"}
    for number in range(1, count):
        other = f"part_{number // 2}"
        files[f"parts/part_{number}.py"] = f"from parts import {other}\n\ndef value():\n    return {other}.value()\n"
    imports = [f"parts.part_{number}" for number in range(count)]
    _write_project(folder, files, {inputs.TEST: _test_module([_FLIPS], imports)})


def write_many_dependencies(folder: Path, count: int) -> None:
    """Write a project that requires `count` wheels, which require one another. Its test loads all of them."""
    names = [f"exf_benchmark_{number}_of_{count}" for number in range(count)]
    for number, name in enumerate(names):
        files = {f"{name}/module_{each}.py": f"VALUE = {each}\n" for each in range(_MODULES_PER_WHEEL)}
        files[f"{name}/__init__.py"] = ""
        make_wheel(folder / "wheels", name, requires=[names[number // 2]] if number else [], files=files)
    _write_project(folder, {}, {inputs.TEST: _test_module([_FLIPS], names)}, dependencies=names)


# What a project has many of, the usual number, and how to write such a project.
_DIMENSIONS = (
    ("tests", 200, write_many_tests),
    ("modules", 100, write_many_modules),
    ("dependencies", 10, write_many_dependencies),
)


def tenfold(place: Workplace) -> Iterator[Result]:
    """Yield the growth of both commands. The cache has the interpreter and pytest, but nothing of each project."""
    home = place.emptied("tenfold-home")

    def measure(name: str, count: int, write: Callable[[Path, int], None]) -> tuple[Cost, Cost]:
        project = place.kept(f"tenfold-{name}-{count}", partial(write, count=count))
        return _pack_and_verify(place, project, home)

    measure("warm-up", 1, write_many_modules)
    for name, usual, write in _DIMENSIONS:
        count = place.scaled(usual)
        few_packed, few_verified = measure(name, count, write)
        many_packed, many_verified = measure(name, GROWTH * count, write)
        yield Growth(f"`pack --reruns 1`, {count:,} {name}", few_packed, many_packed)
        yield Growth(f"`verify --reruns 1`, {count:,} {name}", few_verified, many_verified)


def _pack_and_verify(place: Workplace, project: Path, home: Path) -> tuple[Cost, Cost]:
    exhibit = home / f"{project.name}.exf"
    sides = ("--buggy", project / "buggy", "--fixed", project / "fixed")
    pack = place.exf("pack", *sides, "--python", sys.executable, "--reruns", 1, "--output", exhibit, home=home)
    pack = replace(pack, env={**pack.env, "UV_FIND_LINKS": str(project / "wheels")})
    verify = place.exf("verify", exhibit, "--signer", home / "key.pub", "--reruns", 1, home=home)
    return pack.run(), verify.run()


def _test_module(assertions: Sequence[str], imports: Sequence[str] = ()) -> str:
    """Return the source of a module with one test for each assertion."""
    lines = [f"import {name}" for name in imports]
    lines.append("from shop import stock\n")
    lines += [f"def test_{number}():\n    assert {assertion}\n" for number, assertion in enumerate(assertions)]
    return "\n".join(lines)


def _write_project(
    folder: Path, files: Mapping[str, str], new_tests: Mapping[str, str], dependencies: Sequence[str] = ()
) -> None:
    """Write both sides with these files. The fixed side has `new_tests` laid over them."""
    inputs.add_the_fix(folder)
    (folder / "wheels").mkdir(exist_ok=True)
    project = {"pyproject.toml": _PYPROJECT.format(dependencies=json.dumps(dependencies)), "parts/__init__.py": ""}
    shared = {**project, inputs.TEST: "", **files}
    for side, texts in zip(inputs.SIDES, (shared, {**shared, **new_tests}), strict=True):
        inputs.write_files(folder / side, {path: text.encode() for path, text in texts.items()})
