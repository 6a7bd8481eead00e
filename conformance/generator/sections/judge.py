"""§6.4 to §6.6: from records to a verdict. Each claim states the right one, so any other is a `verdict-mismatch`."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.git_objects import link
from conformance.generator.records import MODULE, PASSED, TEST, Record, failed, failing, failure, passing, run

LEVEL = 2

_OTHER = f"{MODULE}::test_other"
_UNFINISHED = {"outcome": "unfinished"}
_INTERRUPTED = passing(call=_UNFINISHED, teardown=None)
_IMPORT_ERROR = failure("builtins.ModuleNotFoundError", bases=["builtins.ImportError"])
_ONE_SIDE: dict[str, Any] = {"buggy": {**FIXED, **BUGGY}, "fixed": None}


def cases() -> Iterator[Case]:
    for group in (_changes, _endings, _statuses, _set_up, _not_run, _flaky, _failures, _reach, _order, _claims):
        yield from group()


def _buggy(name: str, rules: str, answer: str, *runs: Record, expect: str | None = None, **changes: Any) -> Case:
    claim = {"expect": expect, "reruns": len(runs)}
    return case(name, rules, answer, buggy_runs=runs, fixed_runs=[run(passing())] * len(runs), claim=claim, **changes)


def _fixed(name: str, rules: str, answer: str, *runs: Record, **changes: Any) -> Case:
    claim = {"reruns": len(runs)} | changes.pop("claim", {})
    return case(name, rules, answer, buggy_runs=[run(failing())] * len(runs), fixed_runs=runs, claim=claim, **changes)


def _cut_off(ending: str, *tests: Record) -> Record:
    return run(*tests, ending=ending, exit_status=-9, reported_status=None)


def _changes() -> Iterator[Case]:
    yield case("only-tests-differ", "V3", "no-change", buggy={"calc.py": FIXED["calc.py"], MODULE: b"old"})
    for name, path in {
        "source": "new.py",
        "bytecode": "a.pyc",
        "extension": "a.so",
        "test-data": "tests/a.txt",
    }.items():
        yield _fixed(f"run-changes-{name}", "V4", "tampered", run(passing(), changed=[path]))
    data = {**FIXED, "a.txt": b""}
    yield _fixed("run-changes-a-changed-path", "V4", "tampered", run(passing(), changed=["a.txt"]), fixed=data)
    yield _fixed("run-restores-source", "V4", "tampered", run(passing(), restored=["calc.py"]))
    yield _fixed("run-writes-data", "V4", "ok", run(passing(), changed=["a.txt"], restored=["b.txt"]))
    yield _fixed("run-restores-test-data", "V4", "tampered", run(passing(), restored=["tests/a.txt"]))
    relabelled = passing(_OTHER, teardown=PASSED | {"raised": failure()})
    yield _fixed("pass-that-raised", "V4", "tampered", run(passing(), relabelled))


def _endings() -> Iterator[Case]:
    hang, crash = _cut_off("timeout", _INTERRUPTED), _cut_off("exited", _INTERRUPTED)
    yield _buggy("hang", "V5", "timeout", hang)
    yield _buggy("expected-hang", "V1 V5", "ok", hang, expect="timeout")
    yield _buggy("hang-for-a-crash", "V5", "timeout", hang, expect="crash")
    in_setup = {"id": TEST, "setup": _UNFINISHED}
    yield _buggy("hang-in-set-up", "V5", "timeout", _cut_off("timeout", in_setup), expect="timeout")
    in_other = _cut_off("timeout", failing(), _INTERRUPTED | {"id": _OTHER})
    yield _buggy("hang-in-another-test", "V5", "timeout", in_other, expect="timeout")
    yield _buggy("hang-after-the-session", "V5", "timeout", hang | {"reported_status": 1}, expect="timeout")
    yield case("hang-on-both-sides", "V5", "timeout", buggy_runs=[hang], fixed_runs=[hang], claim={"expect": "timeout"})
    yield _buggy("crash", "V6", "crashed", crash)
    yield _buggy("expected-crash", "V1 V6", "ok", crash, expect="crash")
    yield _buggy("ceiling-is-no-crash", "V6", "crashed", _cut_off("stopped", _INTERRUPTED), expect="crash")
    yield _fixed("stopped", "V6", "crashed", run(passing(), ending="stopped"))
    yield _fixed("exit-0-without-a-session", "V6", "crashed", run(passing(), reported_status=None))
    yield _fixed("unfinished-phase", "V6", "crashed", run(passing(), passing(_OTHER, teardown=_UNFINISHED)))


def _statuses() -> Iterator[Case]:
    yield _fixed("statuses-differ", "V6", "crashed", run(passing(), reported_status=1))
    yield _fixed("status-1-without-a-failure", "V6", "crashed", run(passing(), status=1))
    yield _buggy("status-0-with-a-failure", "V6", "crashed", run(failing(), status=0))
    yield _fixed("status-0-with-a-collection-error", "V6", "crashed", run(collection=[{"id": "", "outcome": "failed"}]))
    yield _fixed("status-3-without-tests", "V6", "crashed", run(status=3))
    yield _fixed("another-test-fails", "V6", "ok", run(passing(), failing(test=_OTHER)))
    strict = passing(_OTHER, call={"outcome": "xfailed"})
    yield _fixed("status-1-with-an-xfail", "V6", "ok", run(passing(), strict, status=1))
    subtest = passing(failed_subtest=failure())
    yield _buggy("failed-subtest", "V1 V6", "ok", run(subtest, status=0), run(subtest, status=1))


def _set_up() -> Iterator[Case]:
    broken = [{"id": MODULE, "outcome": "failed", "raised": _IMPORT_ERROR}]
    yield _buggy("collection-fails", "V7", "setup-error", run(status=2, collection=broken))
    yield _buggy("plugin-fails-to-start", "V6 V7", "setup-error", run(status=3, collection=broken))
    yield _buggy("usage-error", "V7", "setup-error", run(status=4))
    yield _buggy("set-up-fails", "V1 V7", "setup-error", run({"id": TEST, "setup": failed(), "teardown": PASSED}))
    yield _buggy("teardown-fails", "V1 V7", "setup-error", run(failing() | {"teardown": failed()}))
    own = run(failing(_IMPORT_ERROR))
    yield _buggy("own-import", "V1 V7", "setup-error", own)
    yield _buggy("own-import-expected", "V1", "ok", own, expect="builtins.ImportError")
    yield _buggy("own-import-as-any-exception", "V1", "setup-error", own, expect="Exception")
    yield _buggy("products-import", "V1", "ok", run(failing(_IMPORT_ERROR | {"file": "calc.py"})))
    yield _fixed("import-on-the-fixed-side", "V1 V12", "fails-on-fixed", own)


def _not_run() -> Iterator[Case]:
    yield case("no-test-named", "V8", "not-run", claim={"tests": []})
    yield _fixed("nothing-collected", "V1 V8", "not-run", run(status=5))
    yield _fixed("module-skipped", "V1 V8", "not-run", run(collection=[{"id": MODULE, "outcome": "skipped"}]))
    yield _fixed("only-another-test-ran", "V1 V8", "not-run", run(passing(f"{TEST}[1]")))
    for outcome in ("skipped", "xfailed"):
        yield _fixed(outcome, "V1 V8", "not-run", run(passing(call={"outcome": outcome})))
    yield _fixed("no-teardown", "V1 V8", "not-run", run(passing(teardown=None)))
    yield _buggy("failed-without-raising", "V1 V8", "not-run", run(passing(call={"outcome": "failed"})))
    linked = {"calc.py": FIXED["calc.py"], "tests": link("checks"), "checks/test_calc.py": b""}
    yield case("module-behind-a-link", "V8", "not-run", fixed=linked)
    skipping = run(passing(skipped_subtests=1))
    yield _fixed("fix-skips-a-subtest", "V8", "not-run", run(passing()), skipping)
    before = [run(failing() | {"skipped_subtests": 1})]
    yield case("subtest-skipped-on-both", "V8", "ok", buggy_runs=before, fixed_runs=[skipping])
    yield case("too-few-runs", "V8", "not-run", claim={"reruns": 2}, buggy_runs=[run(failing())] * 2)
    yield case("too-many-runs", "V8", "not-run", buggy_runs=[run(failing())] * 2)
    two = {"tests": [_OTHER, TEST], "expect": "crash"}
    unfinished = _cut_off("exited", failing(test=_OTHER) | {"teardown": _UNFINISHED}, _INTERRUPTED)
    runs: dict[str, Any] = {"buggy_runs": [unfinished], "fixed_runs": [run(passing(_OTHER), passing())]}
    yield case("unfinished-in-an-admitted-run", "V1 V8", "not-run", claim=two, **runs)
    yield case("no-runs", "V8", "not-run", evidence=lambda files: {})


def _flaky() -> Iterator[Case]:
    first = run(failing())
    yield _buggy("buggy-passes-once", "V9", "flaky", first, first, run(passing()))
    yield _fixed("fixed-fails-once", "V9", "flaky", run(passing()), first)
    for field, value in {"exception": "builtins.KeyError", "file": "calc.py", "function": "add"}.items():
        yield _buggy(f"{field}-varies", "V9", "flaky", first, run(failing(failure() | {field: value})))
    yield _buggy("message-and-line-vary", "V9", "ok", first, run(failing(failure(message="0x7f", line=9))))


def _failures() -> Iterator[Case]:
    yield _buggy("passes-on-buggy", "V10", "passes-on-buggy", run(passing()))
    two: dict[str, Any] = {"claim": {"tests": [TEST, _OTHER]}, "fixed_runs": [run(passing(), passing(_OTHER))]}
    yield case("one-of-two-passes", "V10", "passes-on-buggy", buggy_runs=[run(failing(), passing(_OTHER))], **two)
    yield case("both-of-two-fail", "V14", "ok", buggy_runs=[run(failing(test=_OTHER), failing())], **two)
    raised = run(failing(failure("json.decoder.JSONDecodeError", bases=["builtins.ValueError"])))
    for name, expect, answer in (
        ("bare-name", "JSONDecodeError", "ok"),
        ("public-name", "json.JSONDecodeError", "ok"),
        ("base-class", "ValueError", "ok"),
        ("other-package", "simplejson.JSONDecodeError", "wrong-failure"),
        ("end-of-a-name", "DecodeError", "wrong-failure"),
        ("a-hang", "timeout", "wrong-failure"),
    ):
        yield _buggy(f"expects-{name}", "V11", answer, raised, expect=expect)
    both = run(failing(failure("builtins.KeyError")) | {"failed_subtest": failure()})
    yield _buggy("subtest-comes-first", "V1 V11", "wrong-failure", both, expect="KeyError")
    yield case("one-side-expects-nothing", "V11", "wrong-failure", **_ONE_SIDE)
    yield _fixed("fails-on-fixed", "V12", "fails-on-fixed", run(failing()))
    yield _fixed("subtest-fails-on-fixed", "V1 V12", "fails-on-fixed", run(passing(failed_subtest=failure())))


def _reach() -> Iterator[Case]:
    loaded = {"reach": "loaded"}
    yield case("no-trace", "V2 V13", "vacuous", traces={})
    yield case("only-tests-called", "V2 V13", "vacuous", traces={"buggy": {"called": {MODULE: ["test_add"]}}})
    yield case("called-on-the-fixed-side", "V2", "ok", traces={"fixed": {"called": {"calc.py": ["add"]}}})
    yield case("loaded", "V2", "ok", traces={"buggy": {"called": {"calc.py": []}, "loaded": ["calc.py"]}}, claim=loaded)
    native, trace = {**FIXED, "speed.c": b""}, {"buggy": {"loaded": ["speed.so"]}}
    differing, same = ({"buggy": {"speed.so": b"1"}, "fixed": {"speed.so": each}} for each in (b"2", b"1"))
    yield case("changed-extension", "V2", "ok", fixed=native, builds=differing, traces=trace, claim=loaded)
    yield case("unchanged-extension", "V2 V13", "vacuous", fixed=native, builds=same, traces=trace)
    yield case("extension-without-a-changed-source", "V2 V13", "vacuous", builds=differing, traces=trace)


def _order() -> Iterator[Case]:
    """The later reason is on the buggy side where it can be, so that a judge which goes run by run is found out."""
    fails, passes, skips = run(failing()), run(passing()), run(passing(call={"outcome": "skipped"}))
    hangs, crashes, refused = _cut_off("timeout"), _cut_off("exited"), run(status=4)
    tampers = run(passing(), changed=["calc.py"])
    yield case("no-change-before-tampered", "V3 V17", "no-change", buggy=FIXED, buggy_runs=[tampers])
    for first, second, buggy, fixed in (
        ("tampered", "timeout", [hangs], [tampers]),
        ("timeout", "crashed", [crashes], [hangs]),
        ("crashed", "setup-error", [refused], [crashes]),
        ("setup-error", "not-run", [skips], [refused]),
        ("not-run", "flaky", [fails, passes], [passes, skips]),
        ("flaky", "passes-on-buggy", [passes, passes], [passes, fails]),
    ):
        yield case(
            f"{first}-before-{second}", "V17", first, buggy_runs=buggy, fixed_runs=fixed, claim={"reruns": len(buggy)}
        )
    yield case("passes-before-wrong-failure", "V17", "passes-on-buggy", buggy_runs=[passes], **_ONE_SIDE)
    yield _fixed("wrong-failure-before-fails-on-fixed", "V17", "wrong-failure", fails, claim={"expect": "KeyError"})
    yield _fixed("fails-on-fixed-before-vacuous", "V17", "fails-on-fixed", fails, traces={})


def _claims() -> Iterator[Case]:
    partial, accept = {"expect": "AssertionError", "verdict": "PARTIAL"}, {"accept_partial": True}
    yield case("partial", "V14 N5", "partial", claim=partial, **_ONE_SIDE)
    yield case("partial-accepted", "V14 N5", "ok", claim=partial, policy=accept, **_ONE_SIDE)
    yield case("uncertain-is-never-accepted", "N5", "vacuous", traces={}, policy=accept)
    lie = "verdict-mismatch"
    yield case("one-side-claims-verified", "V15", lie, claim={"expect": "AssertionError"}, **_ONE_SIDE)
    yield _fixed("claims-more", "V15", lie, run(failing()))
    yield case("claims-less", "V15", lie, claim={"verdict": "UNCERTAIN", "reason": "flaky", "reach": None})
    yield case("claims-failed", "V14 V15", lie, claim={"verdict": "FAILED"})
    yield case("claims-other-reach", "V15", lie, claim={"reach": "loaded"})
    uncertain = {"verdict": "UNCERTAIN", "reason": "fails-on-fixed", "reach": None}
    yield _fixed("claims-other-reason", "V15", lie, run(failing()), claim=uncertain | {"reason": "flaky"})
    yield _fixed("claims-reach-when-uncertain", "V15", lie, run(failing()), claim=uncertain | {"reach": "called"})
    nothing = {"environment": {"kind": "none"}}
    yield case("verified-without-environment", "V16", "bad-statement", predicate=nothing)
    yield case("settled-without-environment", "V16", "no-change", buggy=FIXED, predicate=nothing, evidence=lambda _: {})
