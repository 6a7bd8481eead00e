"""§6.3: where the records lie, and what each has to be about."""

from collections.abc import Callable, Iterator
from typing import Any

from conformance.generator.cases import Case, case
from conformance.generator.draft import BUGGY
from conformance.generator.edits import Edit, padded, swap
from conformance.generator.git_objects import Node, Store
from conformance.generator.records import failing, passing, run
from conformance.generator.sections.encodings import FAULTS
from conformance.generator.tables import LIMIT

LEVEL = 2

_FIRST, _TRACE = "runs/buggy/1.json", "traces/buggy.json"
_Evidence = Callable[[dict[str, Any]], dict[str, Any]]


def cases() -> Iterator[Case]:
    yield from _limits()
    yield from _places()
    yield from _shapes()
    yield from _subjects()


def _limits() -> Iterator[Case]:
    for name, more, answer in (("at-the-limit", 0, "ok"), ("past-the-limit", 1, "limit-exceeded")):
        large = _editing(_FIRST, padded(LIMIT["MAX_RECORD_BYTES"] + more))
        yield case(f"record-{name}", "R1 MAX_RECORD_BYTES", answer, evidence=large)
        filled = _filling(LIMIT["MAX_RECORD_TOTAL_BYTES"] + more)
        yield case(f"total-{name}", "R1 MAX_RECORD_TOTAL_BYTES", answer, evidence=filled)
        most = LIMIT["MAX_RERUNS"]
        runs: dict[str, Any] = {"buggy_runs": [run(failing())] * (most + more), "fixed_runs": [run(passing())] * most}
        yield case(f"runs-{name}", "R2 MAX_RERUNS", answer, claim={"reruns": most}, **runs)


def _places() -> Iterator[Case]:
    for name, path in {"gap": "3.json", "leading-zero": "02.json", "nested-record": "old/2.json"}.items():
        yield case(name, "R2", "bad-record", evidence=_copying(_FIRST, f"runs/buggy/{path}"))
    others = dict.fromkeys(["runs/buggy/1.log", "runs/other/1.json", "traces/other.json", "notes.json"], b"\xff")
    yield case("other-files", "R2", "ok", evidence=lambda files: files | others)
    yield case("record-is-a-link", "R3", "bad-record", evidence=_editing(_FIRST, lambda text: Node("120000", text)))
    yield case("record-is-executable", "R3", "ok", evidence=_editing(_FIRST, lambda text: Node("100755", text)))
    yield case("unsafe-name", "T2", "unsafe-path", evidence=lambda files: files | {"../log": b""})


def _shapes() -> Iterator[Case]:
    for name, (rules, edit) in FAULTS.items():
        yield case(name, f"R3 {rules}", "bad-record", evidence=_editing(_FIRST, edit))
    for name, edit in {
        "no-reported-status": swap(b'"reported_status":1,', b""),
        "unknown-ending": swap(b'"exited"', b'"killed"'),
        "unknown-outcome": swap(b'"failed"', b'"error"'),
        "failure-without-exception": swap(b'"exception"', b'"class"'),
    }.items():
        yield case(name, "R3 J6", "bad-record", evidence=_editing(_FIRST, edit))
    yield case("malformed-trace", "R3", "bad-record", traces={"buggy": {"called": ["calc.py"]}})
    yield case("malformed-also", "R3", "bad-record", evidence=lambda files: files | {"also/fixed.json": b"{}"})
    yield case("unknown-fields", "J7", "ok", fixed_runs=[run(passing(later=1), later=[None])])
    yield case("test-twice", "R6", "bad-record", fixed_runs=[run(passing(), passing())])


def _subjects() -> Iterator[Case]:
    yield case("other-side", "R4", "record-mismatch", buggy_runs=[run(failing(), side="fixed")])
    yield case("tree-of-the-state", "R4", "record-mismatch", buggy_runs=[run(failing(), tree=Store().tree(BUGGY))])
    yield case("trace-of-other-side", "R4", "record-mismatch", evidence=_copying(_TRACE, "traces/fixed.json"))
    yield case("also-of-other-side", "R4", "record-mismatch", evidence=_copying(_FIRST, "also/fixed.json"))
    yield case("other-seed", "R5", "record-mismatch", fixed_runs=[run(passing(), hash_seed=0)])
    twice: dict[str, Any] = {"claim": {"reruns": 2}, "fixed_runs": [run(passing())] * 2}
    yield case("run-copied", "R5", "record-mismatch", evidence=_copying(_FIRST, "runs/buggy/2.json"), **twice)

    def failing_also(files: dict[str, Any]) -> dict[str, Any]:
        record = swap(b'"exited"', b'"timeout"')(swap(b'"hash_seed":1', b'"hash_seed":7')(files["runs/fixed/1.json"]))
        return files | {"also/fixed.json": record}

    yield case("also-is-not-judged", "R5", "ok", evidence=failing_also)


def _editing(path: str, edit: Edit | Callable[[bytes], Node]) -> _Evidence:
    return lambda files: files | {path: edit(files[path])}


def _copying(path: str, to: str) -> _Evidence:
    return lambda files: files | {to: files[path]}


def _filling(total: int) -> _Evidence:
    def fill(files: dict[str, Any]) -> dict[str, Any]:
        count, rest = divmod(total - sum(map(len, files.values())), 1 << 20)
        return files | {f"x/{number}.json": bytes(1 << 20) for number in range(count)} | {"x.json": bytes(rest)}

    return fill
