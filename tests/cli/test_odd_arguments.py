"""No path, date, number or surrounding gives exit 70, a wrong status, or anything but JSON under --json."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

from tests.cli.calls import CALLS, parameters_by_command, sound_call
from tests.helpers.cli import COMMAND, call
from verifier.cli.main import run
from verifier.support.errors import EXIT_CODES

PARAMETERS = parameters_by_command()
ODD_VALUES = {
    r"DATE|TIME": ["0001-01-01T00:00+23:00", "9999-12-31T23:59-23:00"],
    r"^(N|SECONDS|BYTES)$": ["1" + "0" * 400, "nan"],
    r"FILE|FOLDER|DIR|PATH|KEY|CERT|STATE|MANIFEST|PLACE|ROOT|EXHIBIT": ["loop/x", "x" * 300, "~no-such-user/\udcff"],
}
NAMES = [name for name in CALLS if name != "doctor"]  # which takes no value, and runs code


def json_option(name):
    return ["--json"] if any(each.name == "json" for each in PARAMETERS[name]) else []


def odd_calls(name):
    """Yield the sound call with one odd value at a time. An option that commands share is tried on the first."""
    earlier = {(each.name, each.help) for other in NAMES[: NAMES.index(name)] for each in PARAMETERS[other]}
    arguments = [each for each in PARAMETERS[name] if each.param_type_name == "argument"]
    for parameter in PARAMETERS[name]:
        if (parameter.name, parameter.help) in earlier and parameter not in arguments and parameter.name != "output":
            continue
        values = next((each for words, each in ODD_VALUES.items() if re.search(words, parameter.metavar or "")), [])
        for value in values:
            argv = sound_call(name)
            if parameter in arguments:
                argv[len(name.split()) + arguments.index(parameter)] = value
            else:
                argv += [parameter.opts[0], value]
            yield argv


def test_every_command_has_a_sound_call():
    assert set(CALLS) == set(PARAMETERS)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_an_odd_value_is_no_crash(desk, name):
    os.symlink("loop", "loop")
    for argv in [sound_call(name), *odd_calls(name)]:
        done = call(*argv, *json_option(name))  # which fails on exit 70
        if json_option(name):
            assert EXIT_CODES[done.data["status"]] == done.code, argv


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_deleted_current_folder_is_a_usage_error(desk, name):
    os.mkdir("gone")
    os.chdir("gone")
    os.rmdir(desk / "gone")
    assert call(*sound_call(name)).code == (2 if CALLS[name] else 0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_a_closed_pipe_gives_141(desk, name, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed, redirect_stdout(closed):
        monkeypatch.setattr(sys, "stderr", io.StringIO())  # typer replaces it
        assert run([*sound_call(name), *(json_option(name) or ["--help"])]) == 141


@pytest.mark.parametrize(
    ("stream", "argv"),
    [("stdout", ["--help"]), ("stderr", ["verify", "absent.exf"]), ("stderr", ["export", "bag", "set", "-o", "out"])],
)
@pytest.mark.slow
def test_a_closed_pipe_ends_the_process_quietly(desk, stream, argv):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | {stream: writer}
    done = subprocess.run([*COMMAND, *argv], **streams)
    os.close(writer)
    assert (done.returncode, done.stdout or done.stderr or b"") == (141, b"")


@pytest.mark.parametrize(
    "line", ["cache --json prune", "show fix.exf --json -o out.json", "show set --json -o out.json"]
)
def test_json_is_printed_wherever_the_option_stands_and_the_report_goes(desk, line):
    assert call(*line.split()).result == (0, "ok", None)
