"""A file that a download cut is called incomplete, and one that never was an exhibit is not."""

import io
from pathlib import Path

import pytest

from exhibit_format.envelope.container import read_members
from exhibit_format.errors import Rejected

EXAMPLE = (Path(__file__).parents[2] / "spec" / "example.exf").read_bytes()


def refusal(data):
    with pytest.raises(Rejected) as caught:
        read_members(io.BytesIO(data))
    return caught.value


def test_a_file_cut_anywhere_is_incomplete():
    messages = {refusal(EXAMPLE[:length]).message for length in range(1, len(EXAMPLE))}
    assert messages == {"the file is incomplete: its end is missing"}
    assert refusal(b"").message == "the file is empty"


@pytest.mark.parametrize("data", [b"notes", b"<!doctype html>" * 9, b"PK\3\4" + bytes(90)])
def test_a_wrong_file_is_not_sent_for_again(data):
    error = refusal(data)
    assert (error.reason, error.hint.split(";")[0]) == ("not-an-exhibit", "check that you named the right file")
