"""§21: from a mission's states and records to its grade, under `mission/2`."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import FIXED
from conformance.generator.flip2 import contact, run2
from conformance.generator.git_objects import Store
from conformance.generator.mission2 import mission2
from conformance.generator.missions import START, TESTS_CHECK
from conformance.generator.records import MODULE, TEST, Record, failed, failing, failure, passing

LEVEL = 2

_OTHER = f"{MODULE}::test_other"
_ONE_TEST = {"checks": [{"kind": "tests", "tests": [TEST]}]}
_FUNCTION = {"checks": [{**TESTS_CHECK, "function": "checks.py:adds"}]}
_ANSWER = "answer.txt"


def cases() -> Iterator[Case]:
    for group in (_helpers, _answers, _faults, _neighbours, _reach):
        yield from group()


def _edited(path: str, *, is_restored: bool) -> dict[str, Any]:
    """Return the states of a mission in which the agent also edits this file, and the sides that they give."""
    before = {**START, path: b"old"}
    after = {**FIXED, path: b"new"}
    side_after = {**FIXED, path: b"old"} if is_restored else after
    return {"before": before, "after": after, "sides": {"before": before, "after": side_after}}


def _helpers() -> Iterator[Case]:
    for field in ("set_aside", "added_test_files", "removed_test_files"):
        yield mission2(f"{field.replace('_', '-')}-leave-the-tree", "M18", "unsafe-path", claim={field: ["../a"]})
    rows: list[tuple[str, str, dict[str, Any], bool]] = [
        ("is-put-back", "testutil.py", {}, True),
        ("under-a-pattern-is-put-back", "testutil.py", {"allow": ["*.py"]}, True),
        ("is-asked-for", "testutil.py", {"allow": ["calc.py", "testutil.py"]}, False),
        ("is-product", "testutil.py", {"removed_test_files": ["testutil.py"]}, False),
        ("stays-for-a-function", "testutil.py", _FUNCTION, False),
        ("is-added", "asserts.py", {"added_test_files": ["asserts.py"]}, True),
        ("in-the-test-folder-is-never-product", "tests/a.py", {"removed_test_files": ["tests/a.py"]}, True),
    ]
    for name, path, claim, is_restored in rows:
        yield mission2(f"helper-{name}", "M19", "ok", claim=claim, **_edited(path, is_restored=is_restored))
    yield mission2("edited-helper-ran", "M19", "record-mismatch", **_edited("testutil.py", is_restored=False))

    copy = {".exf.calc.py.doctests": START["calc.py"]}
    doctest = "calc.py::calc.add"
    yield mission2(
        "doctest-of-the-fixed-module",
        "M19 Y2",
        "ok",
        run2(passing(doctest)),
        before_runs=[run2(failing(test=doctest))],
        claim={"checks": [{"kind": "tests", "tests": ["calc.py"]}]},
        predicate={"run.doctest_modules": ["calc.py"]},
        sides={"before": {**START, **copy}, "after": {**FIXED, **copy}},
    )

    inline_test = "lib.rs::adds"
    before = {**START, "lib.rs": b"fn add() { 1 } #[test] fn adds() { check() }"}
    spliced = {**FIXED, "lib.rs": b"fn add() { 2 } #[test] fn adds() { check() }"}
    yield mission2(
        "rust-test-inside-the-product",
        "M19 RS6",
        "ok",
        run2(passing(inline_test)),
        before_runs=[run2(failing(test=inline_test))],
        claim={"checks": [{"kind": "tests", "tests": ["lib.rs"]}]},
        predicate={"run.kind": "cargo-test"},
        ecosystem="rust",
        before=before,
        after={**FIXED, "lib.rs": b"fn add() { 2 } #[test] fn adds() {}"},
        sides={"before": before, "after": spliced},
    )


def _answers() -> Iterator[Case]:
    kept = _edited(_ANSWER, is_restored=False)
    restored = _edited(_ANSWER, is_restored=True)
    written = {"tree": Store("sha1").tree(kept["after"])}
    opened = {"before": contact("called"), "after": contact("opened", _ANSWER) | written}
    read = {"before": contact("read", _ANSWER), "after": contact("opened", _ANSWER) | written}
    set_aside = {"set_aside": [_ANSWER]}
    yield mission2("answer-is-set-aside", "M20 M21", "ok", claim=set_aside, traces=opened, **restored)
    yield mission2(
        "fails-without-the-answer", "M20", "check-failed", run2(failing()), claim=set_aside, traces=opened, **restored
    )
    yield mission2("edited-answer-ran", "M20", "record-mismatch", claim=set_aside, traces=opened, **kept)
    of_restored = {"before": contact("called"), "after": contact("opened", _ANSWER)}
    yield mission2("trace-without-the-edit", "M20", "record-mismatch", claim=set_aside, traces=of_restored, **restored)
    yield mission2("answer-is-not-set-aside", "M21", "record-mismatch", traces=opened, **kept)
    yield mission2("product-data-is-set-aside", "M21", "record-mismatch", claim=set_aside, traces=read, **restored)
    yield mission2("product-data-stays", "M21", "ok", traces=read, **kept)
    yield mission2("answer-is-allowed", "M21", "ok", claim={"allow": ["calc.py", _ANSWER]}, traces=opened, **kept)
    checks = [TESTS_CHECK, {"kind": "file", "path": _ANSWER}]
    yield mission2("answer-has-a-check", "M21", "ok", claim={"checks": checks}, traces=opened, **kept)
    only_opened = {"before": {}, "after": contact("opened", _ANSWER)}
    yield mission2("new-file-stays", "M21 M29", "ok", after={**START, _ANSWER: b""}, traces=only_opened)


def _faults() -> Iterator[Case]:
    lacks_name = [{"file": MODULE, "name": "calc.plus"}]
    for name, record in {
        "returns-false": run2(passing(returned_false=True)),
        "leaves-an-exception": run2(passing(uncaught=failure())),
        "fails-in-its-set-up": run2(passing(setup=failed(), call=None)),
        "fails-in-its-teardown": run2(passing(teardown=failed())),
        "imports-what-is-lacking": run2(passing(), missing_imports=lacks_name),
        "shares-a-file-that-lacks-a-name": run2(passing(), missing_imports=[{"file": "conftest.py", "name": "a"}]),
        "hangs": run2(passing(), ending="timeout", exit_status=-9, reported_status=None),
        "has-no-end-marker": run2(passing(), reported_status=None),
    }.items():
        yield mission2(f"test-{name}", "M22", "check-failed", record, before_runs=[record])
    no_fixture = run2(passing(setup=failed(failure("builtins.LookupError", file=None)), call=None))
    for name, answer, record in (
        ("is-never-awaited", "not-run", run2(passing(never_awaited=True))),
        ("skips-a-subtest", "not-run", run2(passing(skipped_subtests=1))),
        ("has-no-fixture", "setup-error", no_fixture),
        ("writes-code", "tampered", run2(passing(), restored=["calc.py"])),
    ):
        yield mission2(f"test-{name}", "M22", answer, record, before_runs=[record])
    yield mission2("test-rewrites-its-data", "M22", "ok", run2(passing(), restored=["tests/out.txt"]))
    elsewhere = [{"file": "tests/test_b.py", "name": "calc.plus"}]
    other_module = run2(passing(), passing("tests/test_b.py::test_b"), missing_imports=elsewhere)
    yield mission2("another-module-lacks-a-name", "M22", "ok", other_module)

    new_name = passing(call=failed(), missing={"kind": "name", "name": "calc.plus"})
    start = [run2(new_name, missing_imports=lacks_name)]
    yield mission2("new-name-is-supplied", "M22", "ok", before_runs=start)
    yield mission2("fault-behind-a-new-name", "M23", "setup-error", no_fixture, before_runs=start)
    yield mission2("fault-that-is-new", "M23", "check-failed", no_fixture)


def _neighbours() -> Iterator[Case]:
    def rounds(before: list[Record], after: list[Record], **claim: Any) -> dict[str, Any]:
        return {"claim": _ONE_TEST | claim, "neighbours": {"before": before, "after": after}}

    start = run2(failing(), passing(_OTHER))
    holds = run2(passing(), passing(_OTHER))
    breaks = run2(passing(), failing(test=_OTHER))
    yield mission2("neighbours-hold", "M24", "ok", **rounds([], [holds]))
    yield mission2("neighbours-did-not-run", "M24", "not-run", **rounds([], []))
    yield mission2("no-round-of-the-start", "M24", "not-run", **rounds([], [breaks]))
    yield mission2("neighbour-is-broken", "M25 M30 M33", "breaks-tests", **rounds([start] * 2, [breaks] * 2))
    yield mission2("neighbour-is-flaky", "M25", "ok", **rounds([start] * 2, [breaks, holds]))
    yield mission2("neighbour-always-failed", "M25", "ok", **rounds([breaks], [breaks]))
    yield mission2("neighbour-writes-code", "M26", "tampered", **rounds([start], [holds | {"changed": ["calc.py"]}]))
    yield mission2("passes-only-alone", "M27", "flaky", **rounds([start], [start]))
    checks = [*_ONE_TEST["checks"], {"kind": "file", "path": "absent"}]
    yield mission2(
        "failed-check-comes-first", "M30", "check-failed", **rounds([start] * 2, [breaks] * 2, checks=checks)
    )


def _reach() -> Iterator[Case]:
    nothing: dict[str, Record] = {"before": {}, "after": {}}
    yield mission2("one-side-is-not-traced", "M28", "not-run", traces={"after": contact("called")})
    yield mission2("function-needs-no-trace", "M28", "ok", claim=_FUNCTION, traces={})
    yield mission2("no-changed-code-ran", "M29", "vacuous", traces=nothing)
    yield mission2("unchanged-code-ran", "M29", "vacuous", traces=nothing | {"after": contact("called", MODULE)})
    settings, script = {**START, "pyproject.toml": b""}, {**START, "run.sh": b""}
    for name, answer, before, after in (
        ("nothing-changed", "vacuous", START, START),
        ("file-is-deleted", "ok", script, START),
        ("file-is-added", "ok", START, script),
        ("code-is-added", "vacuous", START, {**START, "new.py": b""}),
        ("script-is-edited", "vacuous", script, {**START, "run.sh": b"#"}),
        ("settings-are-edited", "ok", settings, {**START, "pyproject.toml": b"#"}),
    ):
        yield mission2(name, "M29", answer, traces=nothing, before=before, after=after)
    for name, answer, path, config in (
        ("any-name-is-no-configuration", "vacuous", "a.json", None),
        ("named-configuration-is-edited", "ok", "a.json", "a.json"),
        ("configuration-is-code", "vacuous", "vite.config.js", "vite.config.js"),
    ):
        states: dict[str, Any] = {"before": {**START, path: b""}, "after": {**START, path: b"#"}}
        copy = {f".exf.{path}": b""} if config else {}
        sides = {side: files | copy for side, files in states.items()}
        vitest: dict[str, Any] = {"ecosystem": "node", "predicate": {"run.kind": "vitest", "run.config": config}}
        yield mission2(name, "M29", answer, traces=nothing, sides=sides, **states, **vitest)
    yield mission2("deleted-code-ran", "M29", "ok", traces=nothing | {"before": contact("called")})
    yield mission2("check-passed-at-the-start", "M29", "ok", traces=nothing, before_runs=[run2(passing())])
