"""First inputs for whatever reads a run's output: events, frames, the probes' notes and JUnit XML."""

from collections.abc import Iterator
from typing import Any

from conformance.generator.edits import to_json
from conformance.generator.records import MODULE, TEST, failure
from verifier.sandbox.guest import frames

JAVA_TEST = "src/test/java/shop/TaxTest.java"

_JAVA_TRACE = """java.lang.ClassNotFoundException: shop.Rate
\tat app//shop.Tax.rate(Tax.java:12)
\tat shop.TaxTest.setUp(TaxTest.java:7)
\tat junit.framework.TestCase.runBare(TestCase.java:140)
Caused by: java.lang.Error"""
_JUNIT_CASES = [
    '<testcase classname="shop.TaxTest" name="adds(int)[1]"/>',
    '<testcase classname="shop.TaxTest$Inner" name="adds">\n<failure message="1 &lt; 2" type="Wrong"/>\n</testcase>',
    f'<testcase classname="shop.TaxTest" name="rate">\n<error type="java.lang.ClassNotFoundException">{_JAVA_TRACE}'
    "</error>\n</testcase>",
    '<testcase name="later" status="notrun">\n<skipped message="why"/>\n<system-out>a::b</system-out>\n</testcase>',
    '<testcase name="twice" result="completed">\n<flakyFailure><![CDATA[once]]></flakyFailure>\n</testcase>',
    '<testcase classname="shop.TaxTest" name="" status="fail"/>\n<error/>',
]


def events() -> Iterator[bytes]:
    lines = [
        {"event": "collected", "ids": [TEST]},
        {"event": "collection", "id": MODULE, "outcome": "skipped", "note": "why"},
        {"event": "phase", "id": TEST, "phase": "call", "outcome": "failed", "raised": failure(line=2)},
        {"event": "subtest", "id": TEST, "raised": failure()},
        {"event": "called", "path": "link/calc.py", "detail": "add"},
        {"event": "read", "path": "loop", "detail": "calc.py"},
        {"event": "loaded", "path": "calc.py"},
        {"event": "end", "status": 1},
    ]
    yield from map(to_json, ([line] for line in lines))
    yield to_json(lines)


def frame_streams() -> Iterator[bytes]:
    sent = [
        frames.frame(frames.LOG, b"log") + frames.frame(frames.STDOUT, b"out") + frames.frame(frames.EVENTS, b"{}\n"),
        frames.frame(frames.TOUCHED, b"00 calc.py"),
        frames.frame(frames.FILE, b"fadded/a/b") + frames.frame(frames.DATA, b"data"),
        frames.frame(frames.FILE, b"ladded/a/c") + frames.frame(frames.FILE, b"xoutputs/c"),
        frames.frame(frames.EXIT, b'{"status":0,"timed_out":false}'),
    ]
    yield from [*sent, b"".join(sent)]


def later_events() -> Iterator[bytes]:
    """Yield the events that only records of the second version hold, each after those of a failed test."""
    lacking = failure(missing={"kind": "name", "name": "add"}, bases=["Exception"])
    failed = {"event": "phase", "id": TEST, "phase": "call", "outcome": "failed", "raised": lacking}
    lines = [
        {"event": "missing_import", "id": MODULE, "note": "calc.add"},
        {"event": "uncaught", "id": TEST, "raised": failure(line=3)},
        {"event": "returned_false", "id": TEST},
        {"event": "never_awaited", "id": TEST},
        {"event": "ceiling", "ceiling": "disk"},
    ]
    for line in lines:
        yield to_json([failed, line, {"event": "end", "status": 1}])


def node_notes() -> Iterator[bytes]:
    """Yield what the probe in Node.js says about one module, with the process's exit status."""
    test = "a.test.js::adds"
    begun: list[dict[str, Any]] = [
        {"note": "set-up", "files": ["setup.js"]},
        {"note": "collected", "ids": [test, "a.test.js::other"]},
        {"note": "start", "id": test},
        {"note": "call", "id": test},
    ]
    passed = {"note": "result", "id": test, "outcome": "passed", "reason": ""}
    yield to_json({"notes": [*begun, passed, {"note": "done"}], "status": 0})
    messages = [
        "\x1b[31m1 is not 2",
        "calc.add is not a function",
        "Cannot find module './calc'\nRequire stack:\n- a.test.js",
        "Cannot find package 'left' imported from a.test.js",
        "The requested module './calc.js' does not provide an export named 'add'",
    ]
    for message in messages:
        stack = f"{message}\n    at async adds (a.test.js:2:6)\n    at file://calc.js?1:1:1"
        error = {"classes": ["TypeError", "Error"], "message": message, "stack": stack}
        faults = [
            {"note": "error", "ids": [test], "error": error, "phase": "hook"},
            {"note": "subtest", "id": test, "error": error},
            {"note": "uncaught", "error": error},
            {"note": "not-loaded", "error": error},
        ]
        for fault in faults:
            yield to_json({"notes": [*begun, fault, passed | {"outcome": "failed"}, {"note": "done"}], "status": 1})


def go_processes() -> Iterator[bytes]:
    """Yield the processes of one test binary, each with its probe's messages, its exit status and its output."""

    def process(status: int, *messages: list[str], output: str = "") -> dict[str, Any]:
        begun = [["begin", "TestAdd", "TestSuite"], ["start", "TestAdd", ""]]
        return {"messages": [*begun, *messages], "status": status, "output": output}

    frame = ["/work/calc.go", "12", "example.org/calc.Add"]
    subtest = ["start", "TestAdd/small", "TestAdd"]
    suite = [["start", "TestSuite", ""], ["start", "TestSuite/TestOne", "TestSuite"], ["pause", "TestSuite/TestOne"]]
    suite += [["resume", "TestSuite/TestOne"], ["finish", "TestSuite/TestOne", "skipped", "why"]]
    passing = process(0, ["finish", "TestAdd", "passed", ""], *suite, ["finish", "TestSuite", "passed", ""], ["end"])
    failure_message = ["fail", "TestAdd", "Error Trace: a Error: 1 is not 2", *frame]
    traceback = "fatal error: all asleep\n\nexample.org/calc.Add(0x1)\n\t/work/calc.go:12 +0x1d\n"
    yield to_json([passing])
    yield to_json([process(1, failure_message, ["finish", "TestAdd", "failed", ""], ["end"])])
    yield to_json([process(2, subtest, ["panic", "TestAdd/small", "no", *frame]), passing])
    yield to_json([process(2, subtest, output=traceback), passing])
    yield to_json([process(2, *suite[:2], output=traceback), process(2, output=traceback), passing])
    yield to_json([process(3, ["missing", "Add"]), passing])


def rust_outputs() -> Iterator[bytes]:
    """Yield what a test program lists, and then its exit status, its log file and its output for one test."""
    panic = "thread 'tests::adds' (7) panicked at src/lib.rs:3:5:\n1 is not 2\nnote: run with a backtrace\n"
    endings = [
        (0, "ok", ""),
        (0, "ignored: slow", ""),
        (101, "failed", panic),
        (101, "failed", "Error: Empty\n"),
        (101, "failed: test did not panic as expected", ""),
    ]
    listing = "tests::adds: test\ntests::speed: benchmark\n"
    for status, result, output in endings:
        yield to_json({"listing": listing, "status": status, "log": f"{result} tests::adds\n", "output": output})
    yield to_json({"listing": listing, "status": 2, "log": "", "output": ""})


def junit_reports() -> Iterator[bytes]:
    for cases in (*_JUNIT_CASES, "\n".join(_JUNIT_CASES)):
        suite = f'<testsuite name="shop.TaxTest" failures="0">\n{cases}\n</testsuite>'
        yield suite.encode()
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites errors="1">\n{suite}\n</testsuites>'.encode()
