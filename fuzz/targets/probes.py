"""Targets for the drivers of the other languages, which turn a probe's notes or a runner's report into events.

No input may crash a driver, and no test may be recorded as passed unless the input says so.
"""

import io
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from msgspec import Struct

from conformance.generator.edits import to_json
from exhibit_format.errors import Rejected
from fuzz.mutate import mutate_json, mutate_text
from fuzz.seeds import reports as seeds
from fuzz.seeds.builds import GO_LINES
from fuzz.target import Target
from fuzz.targets.files import decoded
from fuzz.targets.guests import Exited, RecordingDriver, guest_module, work_folder

_node_results = guest_module("node", "results")
_go_sessions = guest_module("go", "sessions")
_rust_tests = guest_module("rust", "run_tests")
_junit_xml = guest_module("junit", "junit_xml")
_junit_command = guest_module("junit", "command_tests")
_surefire_names = guest_module("junit", "surefire_names")

_WORK = str(work_folder())  # made before any fork, so that the first process removes it


class _NodeProcess(Struct):
    notes: list[Any]
    status: int


def node_probe(data: bytes) -> None:
    """Read the notes of the probe in Node.js. A pass needs a call of the test, and a result."""
    process = decoded(data, _NodeProcess)
    request = {"test_files": ["a.test.js"], "changed_names": ["add"], "differing": ["other.js"], "compiled": None}
    driver = RecordingDriver(_WORK, ["a.test.js"], **request)
    with _until_exit(), chdir(_WORK):
        results = _node_results.ModuleResults(driver, "a.test.js")
        for note in process.notes:
            results.take(to_json(note))
        if results.conclude(process.status, "output"):
            driver.end()
    for test in _passed_tests(driver, may_be_unreadable=True):
        assert {"note": "call", "id": test} in process.notes


class _GoProcess(Struct):
    messages: list[list[str]]
    status: int
    output: str


class _GoSessions(_go_sessions.Sessions):  # type: ignore[misc, name-defined]
    """Takes each process from the input, in place of starting the test binary."""

    processes: Iterator[_GoProcess]

    def _run_process(self, names: Sequence[str], session: Any, *, one_at_a_time: bool) -> tuple[int, str]:
        process = next(self.processes, None)
        if process is None:
            raise Exited
        for kind, *fields in filter(None, process.messages):
            line = " ".join([kind, *(field.encode().hex() for field in fields)])
            session.take(line.encode())
        return process.status, process.output


def go_probe(data: bytes) -> None:
    """Read the messages of the probe in a Go test binary. A pass needs a message that the test passed."""
    processes = decoded(data, list[_GoProcess])
    driver = RecordingDriver("/work", ["a_test.go"])
    functions = [
        _go_sessions.TestFunction("a_test.go", "TestAdd", {}),
        _go_sessions.TestFunction("a_test.go", "TestSuite", {"TestOne": "a_test.go"}),
    ]
    sessions = _GoSessions(driver, [], Path(), functions, 1)
    sessions.processes = iter(processes)
    with _until_exit(), suppress(_go_sessions.NotStarted):
        sessions.run()
        driver.end()
    starts = [message[:3] for process in processes for message in process.messages]
    if "a_test.go::TestAdd" in _passed_tests(driver):
        assert ["finish", "TestAdd", "passed"] in starts


class _GoLines(_go_sessions.Sessions):  # type: ignore[misc, name-defined]
    """Takes the lines of one process from the input, as they are."""

    lines: list[bytes]

    def _run_process(self, names: Sequence[str], session: Any, *, one_at_a_time: bool) -> tuple[int, str]:
        if not self.lines:
            raise Exited
        while self.lines:
            session.take(self.lines.pop(0))
        return int(session.has_failures), ""


def go_lines(data: bytes) -> None:
    """Read the bytes that the probe in a Go test binary sends. A pass needs a line that says so."""
    driver = RecordingDriver("/work", ["a_test.go"])
    sessions = _GoLines(driver, [], Path(), [_go_sessions.TestFunction("a_test.go", "TestAdd", {})], 1)
    sessions.lines = data.split(b"\n")
    with _until_exit(), suppress(_go_sessions.NotStarted):
        sessions.run()
        driver.end()
    if "a_test.go::TestAdd" in _passed_tests(driver):
        without_spaces = b"".join(data.lower().split())
        assert f"finish{b'TestAddpassed'.hex()}".encode() in without_spaces


class _RustProgram(Struct):
    listing: str
    status: int
    log: str
    output: str


class _RustDriver(RecordingDriver):
    """Answers for a test program from the input, in place of starting it."""

    program: _RustProgram

    def run(self, argv: Sequence[str], **options: Any) -> "subprocess.CompletedProcess[bytes]":
        if "--list" in argv:
            options["stdout"].write(self.program.listing.encode())
            return subprocess.CompletedProcess(argv, 0)
        options["stdout"].write(self.program.output.encode())
        Path(argv[argv.index("--logfile") + 1]).write_bytes(self.program.log.encode())
        return subprocess.CompletedProcess(argv, self.program.status)


def rust_output(data: bytes) -> None:
    """Read what a Rust test program lists, logs and prints. A pass needs the status 0 and an `ok` in the log."""
    driver = _RustDriver(_WORK, ["src/lib.rs"], outputs=f"{_WORK}/outputs")
    program = driver.program = decoded(data, _RustProgram)
    target = {"program": "test", "package": "", "workspace": "", "variables": {}, "files": ["src/lib.rs"]}
    outcome_of_build = {"failure": None, "missing_names": [], "name_by_status": {"2": "add"}}
    with _until_exit():
        for test in _rust_tests._load(driver, target | outcome_of_build | {"modules": {"": "src/lib.rs"}}):
            _rust_tests._run(driver, test)
        driver.end()
    if _passed_tests(driver):
        assert program.status == 0 and program.log.startswith("ok ")


def junit_xml(data: bytes) -> None:
    """Read a report as a command's and as surefire's. Another parser has to find a test with no fault for each pass."""
    try:
        report = _junit_xml.read_report(io.BytesIO(data))
    except _junit_xml.BadReport as error:
        raise Rejected("bad-report", str(error)) from None
    java_files = {"java_files": ["src/main/java/shop/Tax.java"], "test_files": [seeds.JAVA_TEST]}
    driver = RecordingDriver("/work", [seeds.JAVA_TEST, "command"], **java_files)
    results = _junit_command.Results(driver)
    for case in report.cases:
        results.add(_junit_command._id_of(case, "command"), case)
        results.add(_surefire_names.id_of(case, seeds.JAVA_TEST), case)
    with _until_exit():
        results.send()
        driver.end()
    passed = [test for test in _passed_tests(driver) if test.startswith("command::")]
    with suppress(ElementTree.ParseError):  # unlike exf's reader, this parser minds namespaces
        elements = ElementTree.fromstring(data).iterfind(".//{*}testcase")
        faultless = [each for each in elements if {"failure", "error", "skipped"}.isdisjoint(part.tag for part in each)]
        assert len(passed) <= len(faultless)


def _passed_tests(driver: RecordingDriver, *, may_be_unreadable: bool = False) -> list[str]:
    """Return the tests that a finished run passed. Raise `Rejected` if the run counts as unfinished."""
    report = driver.report()
    if report.status is None:
        assert may_be_unreadable or not driver.has_ended(), "the host cannot read the driver's own events"
        raise Rejected("crashed", "the run did not finish")
    return [test.id for test in report.tests if test.call and test.call.outcome == "passed"]


@contextmanager
def _until_exit() -> Iterator[None]:
    """Run a driver's code until it would exit, and drop what it prints."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), suppress(Exited):
        yield


TARGETS = {
    "node-probe": Target(node_probe, seeds.node_notes, 20_000, mutate_json),
    "go-probe": Target(go_probe, seeds.go_processes, 20_000, mutate_json),
    "go-lines": Target(go_lines, GO_LINES.copy, 20_000, mutate_text),
    "rust-output": Target(rust_output, seeds.rust_outputs, 10_000, mutate_json),
    "junit-xml": Target(junit_xml, seeds.junit_reports, 20_000, mutate_text),
}
