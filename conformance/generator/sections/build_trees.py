"""§19.4: what building may add to a side."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.git_objects import Files, Node, link
from conformance.generator.tables import LIMIT

LEVEL = 2

_TRACKED: Files = {
    "src/pkg/__init__.py": b"",
    "src/pkg/core.py": b"",
    "lib/util.py": b"",
    "data/a.txt": b"",
    "out": link("src"),
}
_WHEELS = {"my_dep-1.0-py3-none-any.whl": b"wheel"}
_REFUSED: dict[str, tuple[str, str]] = {
    "replaces-a-file": ("B3", "data/a.txt"),
    "replaces-a-folder": ("B3", "data"),
    "below-a-link": ("B3", "out/a.txt"),
    "pyc": ("B5", "extra.pyc"),
    "pyo": ("B5", "extra.pyo"),
    "pycache": ("B5", "src/pkg/__pycache__/a.txt"),
    "pth": ("B6", "extra.pth"),
    "sitecustomize": ("B6", "sitecustomize.abi3.so"),
    "usercustomize-package": ("B6", "usercustomize/a.txt"),
    "conftest": ("B7", "data/conftest.py"),
    "conftest-extension": ("B7", "conftest.so"),
    "configuration": ("B7", "data/tox.ini"),
    "test-file": ("B8", "tests/expected.txt"),
    "wheels-metadata": ("B9", "My.Dep-2.0.DIST-INFO/METADATA"),
    "wheels-egg-info": ("B9", "src/my_dep.egg-info"),
    "extension-over-a-module": ("B10", "calc.cpython-311-x86_64-linux-gnu.so"),
    "package-over-a-module": ("B10", "calc/__init__.py"),
    "module-over-a-namespace": ("B10", "lib.py"),
    "copy-of-a-package-off-the-path": ("B10", "pkg/__init__.py"),
    "copy-in-a-possible-root": ("B10", "lib/calc.py"),
    "copy-of-a-test-module": ("B10", "test_calc.py"),
    "root-made-a-package": ("B10", "__init__.py"),
}


def cases() -> Iterator[Case]:
    usual = (
        "src/pkg/_version.py",
        "src/pkg/_speed.abi3.so",
        "src/pkg/calc.py",
        "data/calc.py",
        "pkg-1.dist-info/METADATA",
    )
    yield _built("usual-products", "B1 B3 B4 B9 B10", "ok", {"run": Node("100755", b"")} | dict.fromkeys(usual, b""))
    kelvin = {"buggy": {"\u212a.dist-info/METADATA": b""}, "fixed": {}}
    yield case("kelvin-sign", "B9", "bad-build-tree", builds=kelvin, wheels={"k-1-py3-none-any.whl": b"wheel"})
    yield case("one-side-only", "B1", "bad-statement", builds={"fixed": {}})
    yield case("unknown-side", "B1", "bad-statement", builds={"buggy": {}, "fixed": {}, "other": {}})
    yield _built("unsafe-name", "B1 T2", "unsafe-path", {"../x": b""})
    for name, folder in {
        "outside": "../x",
        "too-long": "a" * 5000,
        "is-a-link": "out",
        "below-a-link": "out/pkg",
    }.items():
        yield _built(f"import-path-{name}", "B2", "bad-build-tree", None, import_paths=["", folder])
    yield _built("package-folder-is-a-file", "B2", "bad-build-tree", None, package_folders={"p": "calc.py"})
    yield _built("link", "B4", "bad-build-tree", {"extra": link("calc.py")})
    yield _built("submodule", "B4", "bad-build-tree", {"extra": Node("160000", "1" * 64)})
    for name, (rules, path) in _REFUSED.items():
        yield _built(name, rules, "bad-build-tree", {path: b"built"})
    yield _built("copy-of-a-module-on-the-path", "B10", "bad-build-tree", {"util.py": b""}, import_paths=["lib"])
    yield _built("copy-of-an-alias", "B10", "bad-build-tree", {"p/util.py": b""}, package_folders={"p": "lib"})
    dotted = {"n.p": "lib"}
    yield _built("package-in-a-namespace", "B2", "ok", {"lib/new.py": b""}, package_folders=dotted)
    yield _built("copy-of-a-dotted-alias", "B10", "bad-build-tree", {"n/p/util.py": b""}, package_folders=dotted)
    yield _built("package-inside-another", "B2", "bad-build-tree", None, package_folders={"n": "lib", **dotted})
    yield case("on-the-fixed-side", "B3", "bad-build-tree", builds={"buggy": {}, "fixed": {"calc.py": b""}})
    yield _many_names("names-at-the-limit", "ok", LIMIT["MAX_MODULE_NAMES"])
    yield _many_names("names-past-the-limit", "limit-exceeded", LIMIT["MAX_MODULE_NAMES"] + 1)


def _many_names(name: str, answer: str, count: int) -> Case:
    """Each module in `x` has a name from the root and one from each alias. Plain build products make up the rest."""
    aliases = 999
    count -= 5  # `calc.py`, the folders `tests` and `x`, and the test module from both of its roots
    count -= aliases + 2  # `x/built.py`, for which `x` is a possible root
    modules, rest = divmod(count, aliases + 1)
    return case(
        name,
        "B12 MAX_MODULE_NAMES",
        answer,
        buggy={**BUGGY, **{f"x/m{number}.py": b"" for number in range(modules)}},
        builds={"buggy": {"x/built.py": b"", **{f"b{number}.py": b"" for number in range(rest)}}, "fixed": {}},
        predicate={"environment.package_folders": {f"p{number}": "x" for number in range(aliases)}},
    )


def _built(name: str, rules: str, answer: str, build: Files | None, **environment: Any) -> Case:
    return case(
        name,
        rules,
        answer,
        buggy={**BUGGY, **_TRACKED},
        fixed={**FIXED, **_TRACKED},
        wheels=_WHEELS,
        builds={"buggy": build, "fixed": {}} if build else {},
        predicate={f"environment.{field}": value for field, value in environment.items()},
    )
