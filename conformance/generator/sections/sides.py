"""§6.1 and §6.2: the claim and its test files. Records name their side's id, so a wrong side is a `record-mismatch`."""

from collections.abc import Iterator, Sequence
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.git_objects import Node, Store, link
from conformance.generator.records import MODULE, TEST, failing, passing, run

LEVEL = 2

_OLD = {**FIXED, **BUGGY}


def cases() -> Iterator[Case]:
    yield from _claims()
    yield from _places()
    yield from _options()
    yield from _overlays()


def _claims() -> Iterator[Case]:
    state = {"tree": Store().tree(FIXED)}
    for name, states in {"fixed-alone": ["fixed"], "third-state": ["buggy", "fixed", "other"]}.items():
        yield case(name, "F1", "bad-statement", predicate={"source.states": dict.fromkeys(states, state)})
    yield case("test-named-twice", "F2", "bad-statement", claim={"tests": [TEST, TEST]})
    yield case("module-outside", "F3", "unsafe-path", claim={"tests": ["../test_x.py::test"]})
    yield case("no-module", "F3", "unsafe-path", claim={"tests": ["::test"]})
    yield case("added-root", "F3", "unsafe-path", claim={"added_test_files": [""]})
    yield case("removed-outside", "F3", "unsafe-path", claim={"removed_test_files": ["/x"]})
    yield case("config-of-other-name", "F4", "bad-statement", predicate={"run.config": "calc.py"})
    yield case("config-is-empty-text", "F4", "bad-statement", predicate={"run.config": ""})
    config = {"run.config": "tox.ini"}
    yield case("config-only-on-buggy", "F4", "bad-statement", buggy={**BUGGY, "tox.ini": b""}, predicate=config)
    yield case("config-is-a-link", "F4", "bad-statement", fixed={**FIXED, "tox.ini": link("calc.py")}, predicate=config)
    yield _sorted("parameter-is-no-path", "F3", test=f"{MODULE}::test_add[../a::b]")


def _places() -> Iterator[Case]:
    yield _sorted("tests-and-test", "F5", tests=["tests/a.txt", "a/test/b/x_test.py", "a/test/c", "b/tests/tests.py"])
    yield _sorted("folder-without-a-test", "F5", product=["django/test/client.py", "a/tests/test_x.txt", "test_x.py"])
    outside = ["testing/test_x.py", "a/test_y/test_.py", "tests_y/_test.py", "y_tests/tests.py"]
    yield _sorted("other-folder-names", "F5", tests=outside, product=["__init__.py", "Tests/test_x.py"])
    inside = ["np/__init__.py", "np/testing/utils.py", "src/a/testing/test_x.py"]
    yield _sorted("testing-in-a-package", "F5", tests=["np/testing/tests/test_x.py"], product=inside)
    yield _sorted("folder-of-a-named-module", "F5", tests=["test/check.py", "test/a.txt"], test="test/check.py::t")
    yield _sorted(
        "module-and-conftest", "F6", tests=["a/check.py", "b/conftest.py"], product=["a/b.py"], test="a/check.py::t"
    )
    snapshots = ["a/t.py", "a/t/x.yml", "a/__snapshots__/t.ambr", "a/snapshots/snap_t.py", "a/cassettes/t/x.yaml"]
    yield _sorted("snapshots", "F7", tests=snapshots, product=["a/snapshots/u.py", "snapshots/t.txt"], test="a/t.py::t")
    yield _sorted("module-without-a-stem", "F7", tests=["a/.py", "a/snapshots/x"], product=["a/b.py"], test="a/.py::t")
    yield _sorted("package-is-no-snapshot", "F7", tests=["t.py"], product=["t/__init__.py", "t/x"], test="t.py::t")
    yield _sorted(
        "own-config", "F8", tests=["pytest.ini"], product=[".pytest.ini"], predicate={"run.config": "pytest.ini"}
    )
    gone = {**BUGGY, "a/tests/test_x.py": b"", "a/tests/x": b"old"}
    yield case("test-module-only-on-buggy", "F5 F12", "ok", buggy=gone, test_places=["tests", "a/tests"])


def _options() -> Iterator[Case]:
    added = {"added_test_files": ["data", "a.txt"]}
    yield _sorted("added", "F9", tests=["data/x/y", "a.txt"], product=["data2/x"], claim=added)
    removed = {
        "removed_test_files": ["tests/lib", "conftest.py"],
        "added_test_files": ["tests/lib/data", "conftest.py"],
    }
    product = ["tests/lib/x.py", "conftest.py"]
    yield _sorted("nearest-decides", "F10", tests=["tests/lib/data/x", "tests/y"], product=product, claim=removed)
    yield _sorted("named-module-stays", "F10", product=["tests/y"], claim={"removed_test_files": [MODULE, "tests"]})


def _overlays() -> Iterator[Case]:
    config, new = {"run.config": "a/tox.ini"}, {"a/tox.ini": b"new"}
    yield case("shared-config-the-same", "F11", "ok", buggy={**BUGGY, **new}, fixed={**FIXED, **new}, predicate=config)
    copy = {"a/.exf.tox.ini": b"new"}
    olds: dict[str, dict[str, Any]] = {
        "differs": {"a/tox.ini": b"old"},
        "new": {},
        "mode": {"a/tox.ini": Node("100755", b"new")},
    }
    for name, old in olds.items():
        sides = {"buggy": _OLD | old | copy, "fixed": {**FIXED, **new, **copy}}
        yield case(
            f"shared-config-{name}",
            "F11",
            "ok",
            buggy={**BUGGY, **old},
            fixed={**FIXED, **new},
            sides=sides,
            predicate=config,
        )
    plain = {"buggy": _OLD, "fixed": FIXED}
    cached = {"__pycache__/calc.pyc": b"", "tests/__pycache__/x.pyc": b"", "a/__pycache__": b""}
    yield case("bytecode-is-dropped", "F12", "ok", buggy={**BUGGY, **cached}, fixed={**FIXED, **cached}, sides=plain)
    given = {"a/conftest.py": b""}
    sides = {"buggy": _OLD | given, "fixed": {**FIXED, **given}}
    yield case(
        "given-file-replaces-a-link", "F12", "ok", buggy={**BUGGY, "a": link("/")}, fixed=sides["fixed"], sides=sides
    )
    own = {"buggy": {**BUGGY, MODULE: b"assert False"}, "fixed": FIXED}
    yield case("each-side-with-its-own-test", "F11 F12 R4", "record-mismatch", buggy=own["buggy"], sides=own)


def _sorted(
    name: str, rules: str, *, tests: Sequence[str] = (), product: Sequence[str] = (), test: str = TEST, **changes: Any
) -> Case:
    """Every path differs between the states, so the buggy side's id shows which were taken for test files."""
    paths = [*tests, *product]
    return case(
        name,
        rules,
        "ok",
        buggy={**BUGGY, **dict.fromkeys(paths, b"old")},
        fixed={**FIXED, **dict.fromkeys(paths, b"new")},
        test_places=[MODULE, *tests],
        buggy_runs=[run(failing(test=test))],
        fixed_runs=[run(passing(test))],
        claim={"tests": [test]} | changes.pop("claim", {}),
        **changes,
    )
