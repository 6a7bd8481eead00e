"""Whatever a sandbox sends back is refused with a reason, or makes a valid record."""

import pytest

from exhibit_format.errors import CannotRun
from fuzz.targets import reports
from tests.helpers.format import refused
from verifier.ecosystems.events import read_report
from verifier.sandbox.guest import frames


@pytest.mark.parametrize("names", [(b"a", b"a/b"), (b"a/b", b"a")])
def test_a_sandbox_cannot_send_one_path_as_a_file_and_as_a_folder(names):
    with refused("sandbox-failed", CannotRun):
        reports.frame_stream(b"".join(frames.frame(frames.FILE, b"fadded/" + name) for name in names))


def test_a_sandbox_cannot_send_an_ending_that_is_nested_without_end():
    with refused("sandbox-failed", CannotRun):
        reports.frame_stream(frames.frame(frames.EXIT, b'{"x":' + b"[" * 100_000))


@pytest.mark.parametrize(("line", "status"), [(2**53 - 1, 1), (2**53, None), (-(2**64), None)])
def test_a_line_number_that_no_record_can_hold_makes_the_session_unfinished(line, status):
    lines = b'{"event":"phase","raised":{"exception":"E","line":%d}}\n{"event":"end","status":1}\n' % line
    reports.events(lines)
    assert read_report(lines).status == status
