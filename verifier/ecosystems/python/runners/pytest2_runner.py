"""pytest as a runner that gives the records of `flip/2` and `mission/2`."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING

from verifier.ecosystems.interfaces import Reached, RunnerReport, RunRequest
from verifier.ecosystems.python.runners.pytest_runner import PytestRunner

if TYPE_CHECKING:
    from verifier.sandbox.job_output import JobOutput


class Pytest2Runner(PytestRunner):
    """The `Runner` for runs of the kind `pytest/2`."""

    def record(self, output: "JobOutput") -> RunnerReport:
        from verifier.ecosystems.events2 import read_report2

        return read_report2(output.events)

    def trace(self, output: "JobOutput", request: RunRequest, is_test_file: Callable[[str], bool]) -> Reached:
        from verifier.ecosystems.python.runners.contacts import find_contacts
        from verifier.ecosystems.python.runners.trace_events import assertions_not_passed, read_trace_events

        events = read_trace_events(output.events)
        return dataclasses.replace(
            super().trace(output, request, is_test_file),
            contacts=find_contacts(events, request),
            assertions_not_passed=assertions_not_passed(events, request.tree.files),
        )
