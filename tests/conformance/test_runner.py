"""The runner passes exf, and is not taken in by a verifier that crashes, hangs or answers wrongly."""

import subprocess
import sys

import pytest

from conformance.generator.tables import SPEC
from conformance.run import main
from conformance.suite import load_vectors

EXF = [sys.executable, "-m", "conformance.exf_adapter"]
EMPTY = "container/empty-file"
REJECTS = """echo '{"status": "rejected", "reason": "not-an-exhibit"}'"""


def run(script, *options, only=EMPTY):
    return main(["--level", "1", "--only", only, *map(str, options), "--", "sh", "-c", script])


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.slow
def test_exf_gives_each_status_through_the_protocol(level):
    sample = {each.expect["status"]: each.name for each in load_vectors(timestamps=False) if each.level <= level}
    options = ["--level", str(level), *(f"--only={name}" for name in sample.values())]
    # Without site packages, since the runner promises to need none.
    command = [sys.executable, "-S", "-m", "conformance.run", *options, "--", *EXF]
    done = subprocess.run(command, cwd=SPEC.parent, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"level {level}: {4 + level} passed, 0 failed, 0 known failures\n")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("echo Traceback >&2; exit 3", "exit status 3 without one line of JSON: 'Traceback'"),
        (f"{REJECTS}; kill -KILL $$", "expected exit status 3, got -9"),
        (REJECTS, "expected exit status 3, got 0"),
        (f"{REJECTS}; {REJECTS}; exit 3", "without one line of JSON"),
        ("echo '[]'; exit 3", "without one line of JSON"),
        (f"{REJECTS.replace('not-an-exhibit', 'bad-container')}; exit 3", '"reason": "bad-container"'),
    ],
)
def test_only_the_right_line_with_the_right_exit_status_is_a_rejection(capsys, script, complaint):
    assert run(script) == 1
    assert complaint in capsys.readouterr().out


def test_a_hang_is_a_failure(capsys):
    assert run(f"{REJECTS}; exec sleep 600", "--timeout", 0.2) == 1
    assert "no answer within" in capsys.readouterr().out


def test_saying_ok_takes_the_exhibits_id():
    assert run("""echo '{"status": "ok", "reason": null, "id": "0"}'""", only="container/plain") == 1


@pytest.mark.parametrize(
    ("listed", "script", "status", "said"),
    [
        ("# later\ncontainer/empty-*  # why\n", "exit 1", 0, "0 failed, 1 known"),
        (EMPTY, f"{REJECTS}; exit 3", 1, "passes, but is listed"),
        ("container/no-such-vector", f"{REJECTS}; exit 3", 1, "matches no vector"),
    ],
)
def test_known_failures_are_strict(tmp_path, capsys, listed, script, status, said):
    (xfail := tmp_path / "xfail").write_text(listed)
    assert run(script, "--xfail", xfail) == status
    assert said in capsys.readouterr().out


def test_a_kept_command_runs_again(tmp_path):
    assert run(f'test -f "$1" && {REJECTS}; exit 3', "--keep", tmp_path) == 0
    again = subprocess.run(["sh", tmp_path / EMPTY / "command"], capture_output=True, text=True)
    assert (again.returncode, "not-an-exhibit" in again.stdout) == (3, True)


@pytest.mark.parametrize("arguments", [["--only", "nothing", "sh"], ["no-such-program"], ["--xfail", "absent", "sh"]])
def test_a_wrong_call_is_no_result(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["--level", "1", *arguments])
