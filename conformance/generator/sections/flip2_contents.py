"""§20.1, §20.2 and the sides of `pytest/2`: what a `flip/2` exhibit has to hold before it is judged."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.edits import to_json
from conformance.generator.flip2 import ACCEPT_QUALIFIED, changed_file, flip2, run2
from conformance.generator.records import failing, passing, run

LEVEL = 2

_PER_SIDE = {"environment.kind": "cpython-per-side", "environment.buggy_wheels": []}
_ROUND = "neighbours/fixed/1.json"

Evidence = dict[str, Any]


def cases() -> Iterator[Case]:
    for group in (_waivers, _records, _helpers, _doctests):
        yield from group()


def _waivers() -> Iterator[Case]:
    yield flip2("waivers-in-order", "H2", "qualified", waivers=["breaks-tests", "new-name"])
    yield flip2("waivers-out-of-order", "H2", "bad-statement", waivers=["new-name", "breaks-tests"])
    yield flip2("waiver-twice", "H2", "bad-statement", waivers=["new-name", "new-name"])
    one_side: dict[str, Any] = {"buggy": {**FIXED, **BUGGY}, "fixed": None, "claim": {"expect": "AssertionError"}}
    yield flip2("waiver-without-a-fix", "H3", "bad-statement", waivers=["new-name"], **one_side)

    waived: dict[str, Any] = {"waivers": ["dependency-change"], "traces": {}, "claim": {"reach": "none"}}
    yield flip2("own-dependencies", "H4 H17 Y3", "ok", predicate=_PER_SIDE, policy=ACCEPT_QUALIFIED, **waived)
    yield flip2("dependency-waiver-with-shared-dependencies", "H4", "bad-statement", **waived)
    yield flip2("own-dependencies-without-the-waiver", "H4", "bad-statement", predicate=_PER_SIDE)
    yield case("own-dependencies-under-flip-1", "H4", "bad-statement", predicate=_PER_SIDE)
    unlisted = _PER_SIDE | {"environment.buggy_wheels": [{"filename": "a-1-py3-none-any.whl", "sha256": "0" * 64}]}
    yield flip2("buggy-wheel-is-not-listed", "Y3 S17", "bad-statement", predicate=unlisted, **waived)


def _with_file(path: str, data: bytes) -> Callable[[Evidence], Evidence]:
    return lambda files: files | {path: data}


def _with_round(**fields: Any) -> Callable[[Evidence], Evidence]:
    return lambda files: files | {_ROUND: to_json(json.loads(files[_ROUND]) | fields)}


def _records() -> Iterator[Case]:
    yield flip2("record-without-a-grade", "H5", "bad-record", fixed_runs=[run(passing())])
    yield flip2("unknown-grade", "H5", "bad-record", fixed_runs=[run2(passing(), grade="log")])
    guessed = {"buggy": {"contacts": [{"path": "calc.py", "how": "guessed"}]}}
    yield flip2("unknown-contact", "H5", "bad-record", traces=guessed)
    yield flip2("also-is-ignored", "H5", "ok", evidence=_with_file("also/fixed.json", b"not JSON"))

    yield flip2("round-of-the-other-side", "H6", "record-mismatch", evidence=_with_round(side="buggy"))
    yield flip2("round-of-another-tree", "H6", "record-mismatch", evidence=_with_round(tree="0" * 40))
    yield flip2("round-with-another-seed", "H6", "record-mismatch", evidence=_with_round(hash_seed=2))
    yield flip2("round-with-a-test-twice", "H6", "bad-record", evidence=_with_round(tests=[passing(), passing()]))
    yield flip2("gap-in-the-rounds", "H6", "bad-record", evidence=_with_file("neighbours/fixed/3.json", b"{}"))

    failed_run = to_json(run2(failing()) | {"side": "fixed", "tree": "0" * 40, "hash_seed": 1})
    for name in ("old-tests", "old-tests-before", "alone"):
        path = f"observations/{name}.json"
        yield flip2(f"{name}-is-not-judged", "H7", "ok", evidence=_with_file(path, failed_run))
        yield flip2(f"{name}-is-malformed", "H7", "bad-record", evidence=_with_file(path, b"{}"))
    yield flip2("other-observation-is-ignored", "H7", "ok", evidence=_with_file("observations/later.json", b"{}"))


def _helpers() -> Iterator[Case]:
    helpers = ["test_data.py", "_tests_common.py", "lib/io_test.py", "lib/tests.py", "lib/testutil.py"]
    helpers += ["lib/my_testing_helpers.py", "lib/testsupport/fakes.py"]
    for number, path in enumerate(helpers, 1):
        yield changed_file(f"helper-{number}", "Y1", path, is_test=True)
    products = ["lib/testing.py", "lib/contest_utils.py", "lib/testutil.txt", "lib/testsupport/deep/fakes.py"]
    for number, path in enumerate(products, 1):
        yield changed_file(f"no-helper-{number}", "Y1", path, is_test=False)
    for name, removed in (("helper-removed", "lib/testutil.py"), ("helper-in-a-removed-folder", "lib")):
        yield changed_file(name, "Y1", "lib/testutil.py", is_test=False, claim={"removed_test_files": [removed]})


def _doctests() -> Iterator[Case]:
    test = "calc.py::calc.add"
    copy = {".exf.calc.py.doctests": FIXED["calc.py"]}
    fixed = {"calc.py": FIXED["calc.py"]}
    yield flip2(
        "doctest-of-the-fixed-module",
        "Y2",
        "ok",
        claim={"tests": [test]},
        predicate={"run.doctest_modules": ["calc.py"]},
        fixed=fixed,
        sides={"buggy": {**BUGGY, **copy}, "fixed": fixed | copy},
        buggy_runs=[run2(failing(test=test))],
        fixed_runs=[run2(passing(test))],
    )
    yield flip2("doctest-module-is-absent", "Y2", "bad-statement", predicate={"run.doctest_modules": ["absent.py"]})
