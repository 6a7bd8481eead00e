"""Step 9: what the statement refers to, and paths as text (§2.2)."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.tables import LIMIT

LEVEL = 2

_WHEEL = "dep-1.0-py3-none-any.whl"
_BUILDS = {"buggy": {"_version.py": b"1"}, "fixed": {"_version.py": b"2"}}


def cases() -> Iterator[Case]:
    yield from _paths()
    yield from _blobs()
    yield from _crates()


def _paths() -> Iterator[Case]:
    longest, deepest = LIMIT["MAX_PATH_BYTES"], LIMIT["MAX_PATH_DEPTH"]
    for name, rules, answer, path in (
        ("longest", "P1 MAX_PATH_BYTES", "ok", "\0e9" + "a" * (longest - 1)),
        ("too-long", "P1 MAX_PATH_BYTES", "limit-exceeded", "\u00e9" + "a" * (longest - 1)),
        ("deepest", "P1 MAX_PATH_DEPTH", "ok", "/".join("a" * deepest)),
        ("too-deep", "P1 MAX_PATH_DEPTH", "limit-exceeded", "/".join("a" * (deepest + 1))),
        ("absolute", "P2", "unsafe-path", "/etc"),
        ("final-slash", "P2", "unsafe-path", "a/"),
        ("dot", "P2", "unsafe-path", "./a"),
        ("dot-dot", "P2", "unsafe-path", "a/../b"),
        ("dot-git", "P2", "unsafe-path", "a/.GiT"),
        ("nul", "P2", "unsafe-path", "a\0"),
        ("odd-names", "P2", "ok", ".../.github/a\\b/ /-rf"),
        ("escaped-utf-8", "P3", "unsafe-path", "caf\0c3\0a9"),
        ("escaped-ascii", "P3", "unsafe-path", "a\x002fb"),
        ("uppercase-escape", "P3", "unsafe-path", "caf\0E9"),
    ):
        yield case(f"path-{name}", f"{rules} S16", answer, predicate={"run.directory": path})
    yield case("unsafe-submodule", "S16", "unsafe-path", predicate={"source.submodules": ["../x"]})
    yield case("unsafe-project", "S16", "unsafe-path", predicate={"environment.projects": [{"path": ".."}]})
    yield case("absolute-interpreter", "S16", "unsafe-path", predicate={"environment.runtime.python": "/bin/python"})
    yield case("empty-interpreter", "S16", "unsafe-path", predicate={"environment.runtime.python": ""})
    stray = {"caf\udce9.py": b"1"}
    traces = {"fixed": {"called": {"caf\0e9.py": ["f"]}}}
    yield case("stray-byte-in-a-tree", "P3", "ok", buggy=BUGGY, fixed={**FIXED, **stray}, traces=traces)


def _blobs() -> Iterator[Case]:
    nowhere = "0" * 64
    yield case("runtime-not-listed", "S17", "bad-statement", predicate={"environment.runtime.pack": nowhere})
    yield case("source-listed-as-wheel", "S17", "bad-statement", pin={"format": "wheel"})
    unlisted = [{"filename": _WHEEL, "sha256": nowhere}]
    yield case("wheel-not-listed", "S17", "bad-statement", predicate={"environment.wheels": unlisted})
    yield case("build-wheel-not-listed", "S17", "bad-statement", predicate={"environment.build_wheels": unlisted})
    as_packs = {"blobs": lambda pins: [pin | {"format": pin["format"].replace("wheel", "sha1")} for pin in pins]}
    yield case("wheel-listed-as-pack", "S17", "bad-statement", wheels={_WHEEL: b"wheel"}, predicate=as_packs)
    yield case("unused-blob", "S17", "ok", wheels={_WHEEL: b"wheel"}, predicate={"environment.wheels": []})
    for role in ("source", "evidence", "builds"):
        yield case(f"{role}-left-out", "S18 S9", "missing-member", builds=_BUILDS, left_out=[role])


def _crates() -> Iterator[Case]:
    """Yield cases about the reference to crates. Their tree is read only to build, so the runtime's pack will do."""

    def with_crates(environment: dict[str, Any]) -> dict[str, Any]:
        return environment | {"crates": {key: environment["runtime"][key] for key in ("pack", "tree")}}

    yield case("crates", "D1 S10 S17", "ok", predicate={"environment": with_crates, "requires": ["crates"]})
    unlisted = {"environment.crates": {"pack": "0" * 64, "tree": "0" * 64}, "requires": ["crates"]}
    yield case("crates-not-listed", "S17", "bad-statement", predicate=unlisted)
