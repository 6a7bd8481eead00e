"""§5.5: withheld files."""

from collections.abc import Iterator, Sequence
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY, FIXED
from conformance.generator.flip2 import flip2, run2
from conformance.generator.git_objects import Files, Node
from conformance.generator.records import MODULE, failing, failure

LEVEL = 2

# Entries with a bare id, whose blobs are in no pack.
_ABSENT = Node("100644", "a" * 40)
_ANOTHER = Node("100644", "b" * 40)
_SIDES = {"buggy": {**FIXED, **BUGGY}, "fixed": FIXED}


def cases() -> Iterator[Case]:
    yield from _listing()
    yield from _what_may_be_withheld()
    yield from _failures()


def _predicate(listed: Sequence[str]) -> dict[str, Any]:
    return {"source.withheld": list(listed), "requires": ["withheld-files"]}


def _with(
    name: str,
    rules: str,
    answer: str,
    on_buggy: Files,
    on_fixed: Files | None = None,
    *,
    listed: Sequence[str] | None = None,
    **changes: Any,
) -> Case:
    """Return a case whose states have these further files, and whose sides do not. By default, all are listed."""
    on_fixed = on_buggy if on_fixed is None else on_fixed
    predicate = _predicate(listed or sorted({*on_buggy, *on_fixed}))
    states: dict[str, Any] = {"buggy": {**BUGGY, **on_buggy}, "fixed": {**FIXED, **on_fixed}, "sides": _SIDES}
    fields: dict[str, Any] = states | {"predicate": predicate} | changes
    return flip2(name, rules, answer, **fields)


def _listing() -> Iterator[Case]:
    secret = {".env": _ABSENT}
    in_folder = {"data/a.bin": _ABSENT, "data/more/b.bin": Node("100755", "b" * 40)}
    yield _with("file", "T4 T9", "ok", secret)
    yield _with("folder", "T4 T9", "ok", in_folder, listed=["data"])
    yield _with("unsafe-path", "S16", "unsafe-path", secret, listed=[".env", "../x"])
    yield _with("not-listed", "T4", "missing-object", secret | in_folder, listed=[".env"])
    yield _with("beside-the-listed-folder", "T4", "missing-object", in_folder, listed=["data/more"])
    yield _with("link", "T4", "missing-object", {"link": Node("120000", "a" * 40)})
    yield _with("listed-but-in-no-state", "T9", "bad-statement", secret, listed=[".env", "other"])
    yield _with("listed-but-present", "T9", "bad-statement", secret, listed=[".env", "calc.py"])
    with_it = _SIDES | {"fixed": {**FIXED, "a.json": b"{}"}}
    yield _with("on-one-side", "T10", "bad-statement", {"a.json": _ABSENT}, {"a.json": b"{}"}, sides=with_it)
    in_the_sides = {side: {**files, **secret} for side, files in _SIDES.items()}
    yield _with("records-of-sides-that-have-it", "T4", "record-mismatch", secret, sides=in_the_sides)


def _what_may_be_withheld() -> Iterator[Case]:
    states: dict[str, Any] = {"buggy": {**BUGGY, ".env": _ABSENT}, "fixed": {**FIXED, ".env": _ABSENT}}
    yield case("under-flip-1", "T11", "bad-statement", predicate=_predicate([".env"]), sides=_SIDES, **states)

    yield _with("changed-data", "T12", "ok", {"a.bin": _ABSENT}, {"a.bin": _ANOTHER})
    yield _with("deleted-data", "T12", "ok", {".env": _ABSENT}, {})
    yield _with("unchanged-code", "T12", "ok", {"keys.py": _ABSENT})
    yield _with("changed-code", "T12", "bad-statement", {"keys.py": _ABSENT}, {"keys.py": _ANOTHER})
    yield _with("deleted-code", "T12", "bad-statement", {"keys.py": _ABSENT}, {})
    yield _with("added-code", "T12", "bad-statement", {}, {"keys.py": _ABSENT})

    loaded = {"conftest": "conftest.py", "package-of-tests": "tests/__init__.py", "configuration": "pytest.ini"}
    for name, path in loaded.items():
        yield _with(name, "T13", "bad-statement", {path: _ABSENT})
    yield _with("conftest-of-other-tests", "T13", "ok", {"tests/slow/conftest.py": _ABSENT})
    conftest = {"conftest.py": _ABSENT}
    in_go = _predicate(["conftest.py"]) | {"run.kind": "go-test"}
    yield _with("conftest-under-another-runner", "T13", "ok", conftest, ecosystem="go", predicate=in_go)
    without_tests = {"buggy": BUGGY, "fixed": {"calc.py": FIXED["calc.py"]}}
    not_run = {"verdict": "UNCERTAIN", "reason": "not-run", "reach": None}
    yield _with("named-module", "T13", "bad-statement", {MODULE: _ABSENT}, sides=without_tests, claim=not_run)


def _failures() -> Iterator[Case]:
    data = {"etc/rates.json": _ABSENT}
    for name, answer, message in (
        ("names-the-file", "setup-error", "No such file or directory: '/work/etc/rates.json'"),
        ("names-another-file", "ok", "No such file or directory: 'old-rates.json'"),
    ):
        record = run2(failing(failure("builtins.FileNotFoundError", message=message)))
        yield _with(f"failure-{name}", "T14", answer, data, buggy_runs=[record])

    for name, answer, path in (
        ("module", "setup-error", "lib/fast.py"),
        ("package", "setup-error", "lib/fast/__init__.py"),
        ("other-module", "ok", "lib/slow.py"),
        ("data-of-that-name", "ok", "lib/fast.txt"),
    ):
        record = run2(failing() | {"missing": {"kind": "module", "name": "lib.fast"}})
        yield _with(f"missing-{name}", "T14", answer, {path: _ABSENT}, buggy_runs=[record])
