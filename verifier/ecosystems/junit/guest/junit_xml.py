"""Read JUnit XML in the dialects of surefire, CTest, GoogleTest, pytest and others (spec §27.3).

The format has no standard. So a test has passed only if nothing in its element says anything else.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, Literal
from xml.parsers import expat

MAX_REPORT_BYTES = 64 << 20
MAX_TESTS = 100_000
MAX_DEPTH = 64
_MAX_DETAIL_CHARACTERS = 50_000  # enough for the top of any stack trace

Outcome = Literal["passed", "skipped", "failed"]

_BEST_FIRST: tuple[Outcome, ...] = ("passed", "skipped", "failed")
_ROOTS = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
_EARLIER_FAILURES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_NEUTRAL = ("system-out", "system-err", "properties")
_PASSING_STATUSES = ("", "run", "passed", "pass", "success", "ok", "completed")
_PARAMETERS = re.compile(r"([^\[]+)(\[.*\])", re.DOTALL)
_FAILING_STATUSES = ("fail", "failed", "failure", "error")


class BadReport(Exception):
    """A file is not a report, or is past a limit."""


@dataclass
class Case:
    """One `testcase` element. `is_retried` marks a test that failed, and passed when the runner tried it again."""

    suite: str
    classname: str
    name: str
    status: str = ""
    outcome: Outcome = "passed"
    exception: str = ""
    message: str = ""
    detail: str = ""  # the text of its failure, which may be a stack trace
    is_retried: bool = False

    def worsen(self, outcome: Outcome) -> bool:
        """Take this outcome if it is worse than the present one, and return whether it was."""
        if not is_worse(outcome, self.outcome):
            return False
        self.outcome = outcome
        return True


@dataclass
class Report:
    """The tests of one file. `has_other_failures` says that it also tells of failures which belong to no test."""

    cases: list[Case] = field(default_factory=list)
    has_other_failures: bool = False


def is_worse(outcome: Outcome, other: Outcome) -> bool:
    """Return whether the first outcome is further from a pass than the second."""
    return _BEST_FIRST.index(outcome) > _BEST_FIRST.index(other)


def read_report(file: BinaryIO) -> Report:
    """Return what a report says. Raise BadReport if it is malformed, too large, or has a document type."""
    content = file.read(MAX_REPORT_BYTES + 1)
    if len(content) > MAX_REPORT_BYTES:
        raise BadReport(f"it is larger than {MAX_REPORT_BYTES >> 20} MiB")
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_document_type  # entities can be declared nowhere else
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise BadReport(f"it is not well-formed XML: {error}") from None
    return reader.finished()


def status_agrees(status: int, reports: Sequence[Report]) -> bool:
    """Return whether a runner's exit status is one that the results in its reports explain."""
    failed = [case for report in reports for case in report.cases if case.outcome == "failed"]
    if any(report.has_other_failures for report in reports):
        return False
    if status == 0:
        return all(case.is_retried for case in failed)
    return status > 0 and bool(failed)


def name_in_id(name: str) -> str:
    """Return a name as it stands in an id, where `::` would start another name and `[` the parameters."""
    with_parameters = _PARAMETERS.fullmatch(name)
    own_name, parameters = with_parameters.groups() if with_parameters else (name, "")
    own_name = re.sub(":{2,}", ".", own_name).strip(":").replace("[", "(")
    return own_name + re.sub(":{2,}", ".", parameters)


def _refuse_document_type(*declaration: object) -> None:
    raise BadReport("it declares a document type")


class _Reader:
    """Builds a report from the parser's calls."""

    def __init__(self) -> None:
        self._report = Report()
        self._open: list[str] = []
        self._suites: list[str] = []
        self._case: Case | None = None
        self._case_depth = 0
        self._has_failure = False  # whether an element within the open case has told of one
        self._keeps_text = False
        self._counts_failures = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in _ROOTS:
            raise BadReport(f"its root is <{tag[:40]}>, and not <testsuite> or <testsuites>")
        if len(self._open) >= MAX_DEPTH:
            raise BadReport(f"its elements are nested more than {MAX_DEPTH} deep")
        if self._case:
            if len(self._open) == self._case_depth + 1:
                self._start_part_of_case(self._case, tag, attributes)
        elif len(self._open) == len(self._suites):  # so not within printed output, or any other element
            self._start_part_of_suite(tag, attributes)
        self._open.append(tag)

    def end(self, tag: str) -> None:
        self._open.pop()
        if not self._case:
            if len(self._suites) > len(self._open):
                self._suites.pop()
        elif len(self._open) == self._case_depth:
            self._case = None
        elif len(self._open) == self._case_depth + 1:
            self._keeps_text = False

    def text(self, text: str) -> None:
        if self._case and self._keeps_text:
            room = _MAX_DETAIL_CHARACTERS - len(self._case.detail)
            self._case.detail += text[:room]

    def finished(self) -> Report:
        has_failed_case = any(case.outcome == "failed" for case in self._report.cases)
        if self._counts_failures and not has_failed_case:
            self._report.has_other_failures = True
        return self._report

    def _start_part_of_suite(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in _ROOTS:
            self._suites.append(attributes.get("name", ""))
            counts = [attributes.get("failures", ""), attributes.get("errors", "")]
            if any(count.strip("0 ") for count in counts):
                self._counts_failures = True
        elif tag in _FAILURES:
            self._report.has_other_failures = True
        elif tag == "testcase":
            self._start_case(attributes)

    def _start_case(self, attributes: dict[str, str]) -> None:
        if len(self._report.cases) >= MAX_TESTS:
            raise BadReport(f"it has more than {MAX_TESTS:,} tests")
        status = attributes.get("status", "")
        case = Case(self._suites[-1], attributes.get("classname", ""), attributes.get("name", ""), status)
        for word in (status.lower(), attributes.get("result", "").lower()):
            if word in _FAILING_STATUSES:
                case.worsen("failed")
            elif word not in _PASSING_STATUSES and case.worsen("skipped"):
                case.message = f"the report gives it as {word}"
        self._report.cases.append(case)
        self._case = case
        self._has_failure = False
        self._case_depth = len(self._open)

    def _start_part_of_case(self, case: Case, tag: str, attributes: dict[str, str]) -> None:
        if tag in _FAILURES or tag in _EARLIER_FAILURES:
            if not self._has_failure:
                self._has_failure = self._keeps_text = True
                case.outcome = "failed"
                case.exception = attributes.get("type", "")
                case.message = attributes.get("message", "")
                case.detail = ""
                case.is_retried = True
            if tag in _FAILURES:
                case.is_retried = False
        elif tag not in _NEUTRAL and case.outcome != "failed":
            case.worsen("skipped")
            case.message = attributes.get("message", "" if tag == "skipped" else f"the report marks it <{tag}>")
            self._keeps_text = True
