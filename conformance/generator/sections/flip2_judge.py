"""§20.3 to §20.6: from records to a verdict. Each claim states the right one, so any other is a `verdict-mismatch`."""

from collections.abc import Iterator, Sequence
from typing import Any

from conformance.generator.cases import Case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.flip2 import ACCEPT_QUALIFIED, contact, flip2, run2
from conformance.generator.records import MODULE, PASSED, TEST, Record, failed, failing, failure, passing

LEVEL = 2

_OTHER = f"{MODULE}::test_other"
_FAR_MODULE = "tests/more/test_far.py"
_FAR = f"{_FAR_MODULE}::test_far"
_UNFINISHED = {"outcome": "unfinished"}
_NO_END: dict[str, Any] = {"exit_status": -9, "reported_status": None}
_NEW_NAME = {"missing": {"kind": "name", "name": "calc.total"}}
_NO_MODULE = {"missing": {"kind": "module", "name": "yaml"}}
_MISSING_IMPORT = [{"file": MODULE, "name": "calc.total"}]
_ONE_SIDE: dict[str, Any] = {"buggy": {**FIXED, **BUGGY}, "fixed": None}
_WITH_DATA: dict[str, Any] = {"fixed": {**FIXED, "a.sql": b""}}


def cases() -> Iterator[Case]:
    of_named_tests = (_passes, _phases, _outcomes, _new_names, _conduct, _reach)
    of_neighbours = (_rounds, _broken, _writes_in_rounds, _named_in_rounds)
    for group in (*of_named_tests, *of_neighbours, _verdicts):
        yield from group()


def _buggy(name: str, rules: str, answer: str, record: Record, **changes: Any) -> Case:
    return flip2(name, rules, answer, buggy_runs=[record], **changes)


def _fixed(name: str, rules: str, answer: str, record: Record, **changes: Any) -> Case:
    return flip2(name, rules, answer, fixed_runs=[record], **changes)


def _neighbours(
    name: str, rules: str, answer: str, on_fixed: Sequence[Record], on_buggy: Sequence[Record] = (), **changes: Any
) -> Case:
    return flip2(name, rules, answer, neighbours={"fixed": on_fixed, "buggy": on_buggy}, **changes)


def _unloadable(part: str) -> list[Record]:
    return [{"id": part, "outcome": "failed"}]


def _passes() -> Iterator[Case]:
    failures: dict[str, Record] = {
        "returns-false": {"returned_false": True},
        "uncaught": {"uncaught": failure()},
        "failed-subtest": {"failed_subtest": failure()},
    }
    for name, fields in failures.items():
        yield _buggy(f"{name}-on-buggy", "H8", "ok", run2(passing(**fields)))
        yield _fixed(f"{name}-on-fixed", "H8", "fails-on-fixed", run2(passing(**fields)))
    not_run: dict[str, Record] = {
        "skipped": {"call": {"outcome": "skipped"}},
        "xfailed": {"call": {"outcome": "xfailed", "raised": failure()}},
        "failed-without-raising": {"call": {"outcome": "failed"}},
        "no-teardown": {"teardown": None},
        "never-awaited": {"never_awaited": True},
    }
    for name, fields in not_run.items():
        yield _fixed(name, "H8", "not-run", run2(passing(**fields)))
    yield _fixed("no-result", "H9", "not-run", run2())


def _phases() -> Iterator[Case]:
    in_set_up = passing(setup=failed(failure("builtins.KeyError")), call=None)
    in_teardown = passing(teardown=failed(failure("builtins.KeyError")))
    for name, test in (("set-up", in_set_up), ("teardown", in_teardown)):
        yield _buggy(f"bug-in-{name}", "H8 H9", "ok", run2(test))
        yield _fixed(f"{name}-fails-on-fixed", "H9 H16", "setup-error", run2(test))
        yield _buggy(f"{name}-lacks-a-module", "H9 H16", "setup-error", run2(test | _NO_MODULE))
    twice = run2(in_teardown | {"call": failed()} | _NO_MODULE)
    yield _buggy("call-lacks-a-module", "H9", "ok", twice, claim={"expect": "AssertionError"})
    yield _buggy("only-the-first-failure-counts", "H8", "wrong-failure", twice, claim={"expect": "KeyError"})
    hang = run2(passing(call=_UNFINISHED, teardown=None), ending="timeout", **_NO_END)
    yield _buggy("expected-hang", "H9", "ok", hang, claim={"expect": "timeout"})
    yield _buggy("unexpected-hang", "H13", "timeout", hang)


def _outcomes() -> Iterator[Case]:
    def report(outcome: str, grade: str = "outcomes", **fields: Any) -> Record:
        return run2({"id": TEST, "call": {"outcome": outcome}}, grade=grade, **fields)

    yield _buggy("outcomes-only", "H8", "ok", report("failed"), fixed_runs=[report("passed")])
    yield _fixed("outcome-fails-on-fixed", "H8", "fails-on-fixed", report("failed"))
    yield _fixed("outcome-is-skipped", "H8", "not-run", report("skipped"))
    yield _fixed("outcome-without-a-call", "H8", "not-run", run2({"id": TEST, "setup": PASSED}, grade="outcomes"))
    yield _fixed("only-a-call-with-the-grade-phases", "H8", "not-run", report("passed", "phases"))
    yield _buggy("outcome-has-no-class", "H8", "wrong-failure", report("failed"), claim={"expect": "AssertionError"})
    crash = {"expect": "crash"}
    yield _buggy("expected-crash-without-phases", "H9", "ok", report("unfinished", **_NO_END), claim=crash)
    yield _buggy("crash-without-a-set-up", "H9", "crashed", report("unfinished", "phases", **_NO_END), claim=crash)


def _new_names() -> Iterator[Case]:
    uses_it = run2(failing() | _NEW_NAME)
    yield _buggy("new-name", "H8 H18", "new-name", uses_it)
    yield _buggy("new-name-waived", "H13 H18", "qualified", uses_it, waivers=["new-name"])
    yield _buggy("new-name-with-another-waiver", "H13", "new-name", uses_it, waivers=["breaks-tests"])
    yield _buggy("new-name-though-expected", "H18", "new-name", uses_it, claim={"expect": "AssertionError"})
    yield _buggy("new-name-without-a-fix", "H18", "new-name", uses_it, claim={"expect": "AssertionError"}, **_ONE_SIDE)
    yield _buggy("new-name-is-not-used", "H16 H18", "ok", run2(failing(), missing_imports=_MISSING_IMPORT))
    yield _fixed("fixed-side-lacks-a-name", "H16", "setup-error", run2(passing(), missing_imports=_MISSING_IMPORT))

    unbuilt = run2(status=1, grade="outcomes", collection=_unloadable(MODULE))
    yield _buggy("compile-error-for-a-name", "H9 H18", "new-name", unbuilt | {"missing_imports": _MISSING_IMPORT})
    yield _buggy("other-compile-error", "H16", "setup-error", unbuilt)
    elsewhere = [{"file": _FAR_MODULE, "name": "calc.total"}]
    yield _buggy("name-is-missing-in-another-file", "H16", "setup-error", unbuilt | {"missing_imports": elsewhere})


def _conduct() -> Iterator[Case]:
    for name, path in (("code", "new.py"), ("a-changed-path", "a.sql")):
        for field in ("changed", "restored"):
            record = run2(passing()) | {field: [path]}
            yield _fixed(f"{field}-{name}", "H14", "tampered", record, **_WITH_DATA)
    yield _fixed("changed-test-data", "H14", "tampered", run2(passing(), changed=["tests/a.txt"]))
    yield _fixed("restored-test-data", "H14", "ok", run2(passing(), restored=["tests/a.txt"]))
    yield _fixed("pass-that-raised", "H14", "tampered", run2(passing(call=PASSED | {"raised": failure()})))

    yield _fixed("no-end-marker", "H15", "crashed", run2(passing(), reported_status=None))
    yield _fixed("stopped", "H15", "crashed", run2(passing(), ending="stopped"))
    yield _fixed("statuses-differ", "H15", "crashed", run2(passing(), reported_status=1))
    yield _fixed("status-without-a-fault", "H15", "crashed", run2(passing(), status=1))
    yield _buggy("any-status-fits-a-failure", "H15", "ok", run2(failing(), status=101))


def _reach() -> Iterator[Case]:
    for how in ("called", "loaded", "read"):
        yield flip2(how, "H10", "ok", traces={"fixed": contact(how)}, claim={"reach": how})
    yield flip2("closest-reach", "H10", "ok", traces={"buggy": contact("read"), "fixed": contact("called")})
    yield flip2("no-trace", "H10 H17", "vacuous", traces={})
    yield flip2("contact-with-an-unchanged-file", "H10 H17", "vacuous", traces={"buggy": contact("called", MODULE)})
    yield flip2("call-without-a-contact", "H10", "vacuous", traces={"buggy": {"called": {"calc.py": ["add"]}}})
    no_fix = {"expect": "AssertionError"}
    yield flip2("no-reach-and-no-fix", "H17", "vacuous", traces={}, claim=no_fix, **_ONE_SIDE)

    opened: dict[str, Any] = {"traces": {"fixed": contact("opened", "a.sql")}, **_WITH_DATA}
    yield flip2("data-only", "H10 H17", "vacuous", **opened)
    yield flip2("data-only-waived", "H17", "qualified", waivers=["data-only"], claim={"reach": "none"}, **opened)
    yield flip2("data-only-with-nothing-opened", "H17", "vacuous", waivers=["data-only"], traces={})
    source_text = {"fixed": contact("opened")}
    yield flip2("code-is-no-data", "H17", "vacuous", waivers=["data-only"], traces=source_text)


def _rounds() -> Iterator[Case]:
    passes, fails = run2(passing(_OTHER)), run2(failing(test=_OTHER))
    yield _neighbours("no-round", "H11 H20", "not-run", [])
    yield _neighbours("neighbour-passes", "H11", "ok", [passes])
    yield _neighbours("failure-is-not-compared", "H11 H20", "not-run", [fails])
    yield _neighbours("neighbour-fails-on-both", "H11", "ok", [fails], [fails])
    yield _neighbours("no-second-fixed-round", "H11 H20", "not-run", [fails], [passes, passes])
    yield _neighbours("no-second-buggy-round", "H11 H20", "not-run", [fails, fails], [passes])
    yield _neighbours("round-without-an-end", "H11 H20", "not-run", [run2(**_NO_END)])
    yield _neighbours("round-out-of-time", "H11", "ok", [run2(ending="timeout", out_of_time=[MODULE], **_NO_END)])


def _broken() -> Iterator[Case]:
    passes, fails = run2(passing(_FAR)), run2(failing(test=_FAR))
    ways_to_fail = {
        "fails": fails,
        "returns-false": run2(passing(_FAR, returned_false=True)),
        "is-skipped": run2(passing(_FAR, call={"outcome": "skipped"})),
        "is-skipped-with-its-module": run2(collection=[{"id": _FAR_MODULE, "outcome": "skipped"}]),
        "hangs": run2(passing(_FAR, call=_UNFINISHED, teardown=None), ending="timeout", **_NO_END),
        "cannot-be-loaded": run2(status=2, collection=_unloadable(_FAR_MODULE), out_of_time=[MODULE]),
        "loses-a-name": run2(passing(_FAR), missing_imports=[{"file": _FAR_MODULE, "name": "calc.old"}]),
        "is-lost-with-its-folder": run2(status=2, collection=_unloadable("tests/more")),
        "is-lost-in-a-crash": run2(**_NO_END),
    }
    for name, record in ways_to_fail.items():
        yield _neighbours(f"neighbour-{name}", "H12 H21", "breaks-tests", [record] * 2, [passes] * 2)
    waived: dict[str, Any] = {"waivers": ["breaks-tests"]}
    yield _neighbours("broken-neighbour-waived", "H21", "qualified", [fails] * 2, [passes] * 2, **waived)
    yield _neighbours("waiver-spares-no-round", "H20", "not-run", [fails], [passes], **waived)
    yield _neighbours("neighbour-is-flaky-on-fixed", "H12", "ok", [fails, passes], [passes] * 2)
    yield _neighbours("neighbour-is-flaky-on-buggy", "H12", "ok", [fails] * 2, [passes, fails])
    yield _neighbours("second-round-leaves-it-out", "H12", "breaks-tests", [fails, run2()], [passes, run2()])
    yield _neighbours("third-round-clears-nothing", "H12", "breaks-tests", [fails, fails, passes], [passes] * 2)
    lenient = passes | {"missing_imports": [{"file": _FAR_MODULE, "name": "calc.total"}]}
    yield _neighbours("new-name-clears-no-neighbour", "H12", "breaks-tests", [fails] * 2, [lenient] * 2)
    yield _neighbours("name-is-missing-on-both-sides", "H12", "ok", [lenient], [lenient])
    skips = ways_to_fail["is-skipped"]
    yield _neighbours("neighbour-is-skipped-on-both", "H11 H12", "ok", [skips], [skips])
    yield _neighbours("neighbour-is-skipped-later-on-buggy", "H12", "ok", [fails] * 2, [passes, skips])


def _writes_in_rounds() -> Iterator[Case]:
    def writing(**paths: list[str]) -> list[Record]:
        return [run2(passing(_OTHER)) | paths]

    yield _neighbours("write-is-not-compared", "H11 H20", "not-run", writing(changed=["a.txt"]))
    yield _neighbours("round-changes-code", "H23", "tampered", writing(changed=["calc.py"]), writing())
    yield _neighbours("round-restores-code", "H23", "tampered", writing(restored=["calc.py"]), writing())
    yield _neighbours("round-changes-test-data", "H23", "tampered", writing(changed=["tests/a.txt"]), writing())
    yield _neighbours("round-restores-test-data", "H23", "ok", writing(restored=["tests/a.txt"]), writing())
    yield _neighbours("round-changes-other-data", "H23", "ok", writing(changed=["a.sql"]), writing(), **_WITH_DATA)
    changes, restores = writing(changed=["calc.py"]), writing(restored=["calc.py"])
    yield _neighbours("both-rounds-change-code", "H23", "ok", changes, changes)
    yield _neighbours("only-the-fixed-round-restores", "H23", "ok", restores, changes)
    yield _neighbours("only-the-buggy-round-restores", "H23", "tampered", changes, restores)


def _named_in_rounds() -> Iterator[Case]:
    for name, test in (("named-test", TEST), ("other-parameter", f"{TEST}[2]")):
        fails = [run2(failing(test=test))]
        yield _neighbours(f"{name}-fails-in-the-round", "H19", "fails-on-fixed", fails, fails)
    other_case = [run2(failing(test=f"{TEST}[2]"))]
    old_module = {**BUGGY, MODULE: FIXED[MODULE]}
    new_data = {**FIXED, "tests/case.txt": b"new"}
    yield _neighbours(
        "other-case-beside-new-data", "H19", "ok", other_case, other_case, buggy=old_module, fixed=new_data
    )
    named_fails = [run2(failing())]
    with_new_data: dict[str, Any] = {"buggy": old_module, "fixed": new_data}
    yield _neighbours("named-test-beside-new-data", "H19", "fails-on-fixed", named_fails, named_fails, **with_new_data)
    yield _neighbours("other-case-without-new-data", "H19", "fails-on-fixed", other_case, other_case, buggy=old_module)
    yield _neighbours("other-case-of-a-new-module", "H19", "fails-on-fixed", other_case, other_case, fixed=new_data)
    unloadable = [run2(status=2, collection=_unloadable(MODULE))]
    yield _neighbours("named-module-is-unloadable-in-the-round", "H19", "fails-on-fixed", unloadable, unloadable)

    module = "tests/[id]/test_a.py"
    named = f"{module}::test_a"
    other_fails = [run2(failing(test=f"{module}::test_b"))]
    changes: dict[str, Any] = {
        "claim": {"tests": [named]},
        "fixed": {**FIXED, module: b""},
        "buggy_runs": [run2(failing(test=named))],
        "fixed_runs": [run2(passing(named))],
    }
    yield _neighbours("bracket-in-a-path", "H19", "ok", other_fails, other_fails, **changes)


def _verdicts() -> Iterator[Case]:
    waivers = ["new-name"]
    yield flip2("waiver-is-not-needed", "H22 N5", "qualified", waivers=waivers)
    yield flip2("qualified-accepted", "H22 N5", "ok", waivers=waivers, policy=ACCEPT_QUALIFIED)
    yield flip2("qualified-is-not-partial", "N5", "qualified", waivers=waivers, policy={"accept_partial": True})
    yield flip2("waiver-claims-verified", "H22", "verdict-mismatch", waivers=waivers, claim={"verdict": "VERIFIED"})
    yield flip2("qualified-without-a-waiver", "H22", "verdict-mismatch", claim={"verdict": "QUALIFIED"})
    partial = {"expect": "AssertionError", "verdict": "PARTIAL"}
    yield flip2("partial", "H22 N5", "partial", claim=partial, policy=ACCEPT_QUALIFIED, **_ONE_SIDE)

    yield _buggy("passes-on-buggy", "H13", "passes-on-buggy", run2(passing()), waivers=waivers)
    uses_new_name = run2(failing() | _NEW_NAME)
    yield _buggy("vacuous-before-new-name", "H13", "vacuous", uses_new_name, traces={})
    yield _buggy("new-name-before-rounds", "H13", "new-name", uses_new_name, neighbours={})
    yield _buggy("judge-goes-on-after-a-waiver", "H13", "not-run", uses_new_name, waivers=waivers, neighbours={})
