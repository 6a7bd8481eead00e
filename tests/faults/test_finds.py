"""Inputs that once ended in a traceback or an invalid record, found by fuzzing or by reading the code it drives."""

import pytest

from exhibit_format.errors import CannotRun, UsageError
from fuzz import targets
from tests.format.helpers import refused
from verifier.ecosystems.python.runners.events import read_session
from verifier.sandbox.guest import frames

ED25519, ED448 = "2b6570", "2b6571"


def pkcs8(algorithm):
    return bytes.fromhex(f"302e02010030050603{algorithm}04220420") + bytes(32)


def test_a_pem_key_of_the_wrong_length_for_its_algorithm_is_damaged():
    targets.key_file(b"\1" + pkcs8(ED25519))
    with refused("bad-key", UsageError):
        targets.key_file(b"\1" + pkcs8(ED448))


@pytest.mark.parametrize("names", [(b"a", b"a/b"), (b"a/b", b"a")])
def test_a_sandbox_cannot_send_one_path_as_a_file_and_as_a_folder(names):
    with refused("sandbox-failed", CannotRun):
        targets.frame_stream(b"".join(frames.frame(frames.FILE, b"fadded/" + name) for name in names))


def test_a_sandbox_cannot_send_an_ending_that_is_nested_without_end():
    with refused("sandbox-failed", CannotRun):
        targets.frame_stream(frames.frame(frames.EXIT, b'{"x":' + b"[" * 100_000))


@pytest.mark.parametrize(("line", "status"), [(2**53 - 1, 1), (2**53, None), (-(2**64), None)])
def test_a_line_number_that_no_record_can_hold_makes_the_session_unfinished(line, status):
    lines = b'{"event":"phase","raised":{"exception":"E","line":%d}}\n{"event":"end","status":1}\n' % line
    targets.events(lines)
    assert read_session(lines).status == status
