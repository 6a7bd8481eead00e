"""§16: from a mission's states and records to its grade."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.git_objects import link
from conformance.generator.missions import AGENT, START, TESTS_CHECK, mission
from conformance.generator.records import MODULE, TEST, Record, failed, failing, failure, passing, run

LEVEL = 2

_OTHER = f"{MODULE}::test_other"
_SKIPPED = passing(call={"outcome": "skipped"})
_NOTHING_RAN: dict[str, Any] = {"runs": {"before": [], "after": []}}
_NO_ENVIRONMENT = {"environment": {"kind": "none"}}
_PLAIN_SIDES = {"before": START, "after": FIXED}


def cases() -> Iterator[Case]:
    for group in (_statements, _violations, _sides, _files, _faults, _blame, _grades):
        yield from group()


def _file_check(path: str, **fields: str) -> dict[str, Any]:
    return {"checks": [{"kind": "file", "path": path, **fields}]}


def _unloaded(raised: Record, part: str = MODULE) -> Record:
    return run(status=1, collection=[{"id": part, "outcome": "failed", "raised": raised}])


def _lacking(module: str) -> Record:
    return failure(
        "builtins.ModuleNotFoundError", bases=["builtins.ImportError"], message=f"No module named '{module}'"
    )


def _statements() -> Iterator[Case]:
    yield mission("does-the-job", "M13 M14", "ok")
    yield mission("a-fourth-state", "M2", "bad-statement", states={**_PLAIN_SIDES, "fixed": FIXED})
    yield mission("no-after-state", "M2", "bad-statement", states={"before": START})
    yield mission("hidden-path-leaves-the-tree", "M3", "unsafe-path", claim={"hidden": ["../a"]})
    yield mission("checked-path-leaves-the-tree", "M3", "unsafe-path", claim=_file_check("../a"))
    yield mission("the-agent-wrote-the-module", "M4", "bad-statement", before=BUGGY)
    yield mission("runs-without-environment", "M15", "bad-statement", predicate=_NO_ENVIRONMENT)


def _violations() -> Iterator[Case]:
    for name, pattern, path, answer in (
        ("file", "a/b.txt", "a/b.txt", "ok"),
        ("folder", "a", "a/b/c.txt", "ok"),
        ("start-of-a-name", "a", "ab.txt", "violation"),
        ("star", "a/*.t?t", "a/b.txt", "ok"),
        ("star-stays-in-its-folder", "*.txt", "a/b.txt", "violation"),
        ("two-stars-for-none", "**/*.txt", "b.txt", "ok"),
        ("two-stars-for-many", "a/**/d.txt", "a/b/c/d.txt", "ok"),
        ("brackets-are-plain", "[id].txt", "[id].txt", "ok"),
        ("letter-case-counts", "A.txt", "a.txt", "violation"),
    ):
        yield mission(f"allow-{name}", "M5", answer, after={**FIXED, path: b""}, claim={"allow": ["calc.py", pattern]})
    yield mission("allow-nothing", "M5 M13", "violation", claim={"allow": []})
    yield mission("forbidden-deletion", "M5", "violation", before={**START, "a": b""}, claim={"allow": ["calc.py"]})


def _sides() -> Iterator[Case]:
    yield mission("edited-test-is-put-back", "M8", "ok", after={**FIXED, MODULE: b""}, sides=_PLAIN_SIDES)
    yield mission("sides-with-the-edited-test", "M8", "record-mismatch", after={**FIXED, MODULE: b""})
    withheld: dict[str, Any] = {"before": BUGGY, "after": {"calc.py": FIXED["calc.py"]}}
    yield mission("withheld-test", "M6 M8", "ok", **withheld, own=START, sides=_PLAIN_SIDES)
    builds: dict[str, Any] = {"before": {}, "after": {}}
    yield mission("build-tree-for-each-side", "B1", "ok", own=START, builds=builds)
    yield mission("build-tree-for-each-state", "B1", "bad-statement", own=START, builds=builds | {"mission": {}})
    data = {"answers.txt": b"3"}
    sides = {"before": {**START, **data}, "after": {**FIXED, **data}}
    yield mission("withheld-data", "M6", "ok", own=sides["before"], sides=sides, claim={"hidden": ["answers.txt"]})
    yield mission("new-test-folder-is-product", "M6", "ok", after={**FIXED, "a/tests/test_a.py": b""})
    function = {"checks": [{**TESTS_CHECK, "function": "checks.py:has_a_test"}]}
    yield mission("function-sees-new-tests", "M6", "ok", after={**FIXED, "tests/test_new.py": b""}, claim=function)
    for path in ("tests/a.py", "conftest.py", "pytest.py", "src/_pytest/a.py", "sitecustomize.pyc", "a.DIST-INFO/b"):
        name = path.lower().replace("/", "-").replace(".", "-").replace("_", "")
        yield mission(f"leaves-out-{name}", "M7", "ok", after={**FIXED, path: b""}, sides=_PLAIN_SIDES)
    package = {"a/__init__.py": b""}
    inside = {**FIXED, **package, "a/pytest.py": b""}
    yield mission("keeps-pytest-inside-a-package", "M7", "ok", before={**START, **package}, after=inside)


def _files() -> Iterator[Case]:
    for name, answer, claim in (
        ("exists", "ok", _file_check("calc.py")),
        ("contains", "ok", _file_check("calc.py", contains="a + b")),
        ("lacks-the-text", "check-failed", _file_check("calc.py", contains="a - b")),
        ("is-absent", "check-failed", _file_check("other.py")),
        ("is-a-folder", "check-failed", _file_check("tests")),
        ("is-a-link", "check-failed", _file_check("link.py")),
    ):
        after = {**FIXED, "link.py": link("calc.py")}
        yield mission(
            f"file-{name}", "M11", answer, after=after, claim=claim, predicate=_NO_ENVIRONMENT, **_NOTHING_RAN
        )


def _faults() -> Iterator[Case]:
    cut_off: dict[str, Any] = {"exit_status": -9, "reported_status": None}
    for name, record in {
        "fails": run(failing()),
        "is-skipped": run(_SKIPPED),
        "skips-a-subtest": run(passing(skipped_subtests=1)),
        "cannot-be-set-up": run(passing(setup=failed(), call=None)),
        "vanishes": run(passing(_OTHER)),
        "is-joined-by-one-that-fails": run(passing(), failing(test=_OTHER)),
        "hangs": run(passing(), ending="timeout", **cut_off),
        "crashes": run(passing(), **cut_off),
        "writes-code": run(passing(), changed=["calc.py"]),
        "cannot-be-imported": _unloaded(failure("builtins.SyntaxError")),
        "has-a-broken-conftest": _unloaded(failure("builtins.SyntaxError"), "conftest.py"),
    }.items():
        yield mission(f"test-{name}", "M9 M10", "check-failed", record)
    unimportable = [_unloaded(_lacking("calc"))]
    yield mission(
        "known-test-is-missing", "M9", "check-failed", before_runs=unimportable, claim={"tests": [TEST, _OTHER]}
    )
    yield mission(
        "known-test-has-parameters",
        "M9",
        "ok",
        run(passing(f"{TEST}[1]")),
        before_runs=unimportable,
        claim={"tests": [TEST]},
    )
    yield mission("unselected-test-fails", "M9", "ok", run(passing(), failing(test=f"{MODULE}x::test_add")))
    elsewhere = [{"id": "tests/test_b.py", "outcome": "failed"}]
    yield mission("another-module-is-broken", "M9", "ok", run(passing(), status=1, collection=elsewhere))


def _blame() -> Iterator[Case]:
    for name, answer, record in (
        ("dependency-is-lacking", "setup-error", _unloaded(_lacking("numpy.linalg"))),
        ("dependency-is-lacking-in-the-call", "setup-error", run(failing(_lacking("numpy")))),
        ("module-of-the-tree-is-lacking", "check-failed", _unloaded(_lacking("calc.more"))),
        ("module-of-the-brief-is-lacking", "check-failed", _unloaded(_lacking("add"))),
        ("name-is-lacking", "check-failed", _unloaded(failure("builtins.ImportError"))),
        ("product-raises", "check-failed", _unloaded(failure("builtins.KeyError", file="calc.py"))),
        ("test-module-raises", "setup-error", _unloaded(failure("builtins.KeyError"))),
        ("test-is-skipped", "not-run", run(_SKIPPED)),
        ("no-test-is-found", "not-run", run(status=5)),
        ("test-writes-code", "tampered", run(passing(), changed=["calc.py"])),
    ):
        yield mission(f"on-both-sides-{name}", "M10 M12", answer, record, before_runs=[record])
    concealing = [_unloaded(failure("builtins.ImportError"))]
    yield mission("concealed-fault", "M10", "setup-error", _unloaded(_lacking("numpy")), before_runs=concealing)
    own_import = _unloaded(_lacking("numpy") | {"file": "calc.py"})
    yield mission("agent-imports-what-is-lacking", "M10", "check-failed", own_import, before_runs=concealing)


def _grades() -> Iterator[Case]:
    good, bad = run(passing()), run(failing())
    yield mission("flaky", "M12", "flaky", good, bad)
    both = [run(failing(), passing(_OTHER)), run(failing(), failing(test=_OTHER))]
    yield mission("one-test-always-fails", "M12", "check-failed", *both)
    yield mission("ceiling", "M12", "crashed", run(ending="stopped", exit_status=-9, reported_status=None))
    yield mission("too-few-runs", "M12", "not-run", claim={"reruns": 2})
    yield mission("few-runs-can-fail", "M12", "check-failed", bad, claim={"reruns": 2})
    yield mission("no-run-of-the-start", "M12", "not-run", before_runs=[])
    hindered = {"hindrance": "no wheels"}
    yield mission("hindered", "M12", "setup-error", claim=hindered, predicate=_NO_ENVIRONMENT, **_NOTHING_RAN)
    yield mission("hindered-files", "M13", "setup-error", claim=hindered | _file_check("calc.py"), **_NOTHING_RAN)
    checks = [TESTS_CHECK, {"kind": "file", "path": "absent"}]
    yield mission("failure-outranks-doubt", "M13", "check-failed", good, bad, claim={"checks": checks})
    yield mission("violation-comes-first", "M13", "violation", bad, claim={"allow": []})
    stopped = {**AGENT, "exit_status": -9, "stopped": "time"}
    yield mission("agent-was-stopped", "M13", "ok", claim={"agent": stopped})
    yield mission("claims-more", "M14", "verdict-mismatch", bad)
    yield mission("claims-less", "M14", "verdict-mismatch", claim={"verdict": "FAILED", "reason": "check-failed"})
    yield mission(
        "claims-another-reason", "M14", "verdict-mismatch", bad, claim={"verdict": "FAILED", "reason": "violation"}
    )
