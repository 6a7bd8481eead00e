import pytest

from verifier.pack.advice import missing_program


@pytest.mark.parametrize(
    ("message", "log", "program"),
    [
        ("[Errno 2] No such file or directory: '/bin/bash'", "subprocess.py:1950", "bash"),
        ("[Errno 2] No such file or directory: 'data.txt'", "test_it.py:3", None),
        ("exit status 127", "/bin/sh: 1: bash: not found", "bash"),
        ("assert 127 == 0", "./run.sh: line 4: git: command not found", "git"),
        (
            "assert 127 == 0",
            "/usr/bin/env: \N{LEFT SINGLE QUOTATION MARK}node\N{RIGHT SINGLE QUOTATION MARK}: No such",
            "node",
        ),
        ("assert 404 == 200", "GET page: not found", None),
    ],
)
def test_a_missing_program_is_named_however_it_was_started(message, log, program):
    assert missing_program(message, log.encode()) == program
