"""A runner for shell tests, added through the interfaces and the tables alone, takes part in a real trial."""

import msgspec
import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import read_tree
from exhibit_format.model import records
from exhibit_format.model.flip import FlipClaim
from exhibit_format.rules import kinds
from exhibit_format.rules.flip1.case import flip_sides
from exhibit_format.writer import add_files
from tests.helpers.trials import story_of, verdict_of
from verifier.ecosystems import registry
from verifier.ecosystems.interfaces import Reached, RunnerReport
from verifier.sandbox.job import Command, Job
from verifier.support.progress import SILENT
from verifier.trial.flip_runs import run_trial
from verifier.trial.harness import Harness

# Calls each test function in a subshell. A test file loads the code under test with `use FILE`.
DRIVER = """
events=$1; shift
use() { echo "loaded $1" > "$events"; . "./$1"; }
status=0
for id in "$@"; do
    if (. "./${id%%::*}"; "${id##*::}"); then outcome=passed; else outcome=failed; status=1; fi
    echo "$outcome $id" > "$events"
done
echo "end $status" > "$events"
exit $status
"""

TEST_FILE = "tests/test_pages.sh"
TEST = f"{TEST_FILE}::test_count"
CHECK = 'use pages.sh\ntest_count() { [ "$(count 11)" = 2 ]; }\n'
ROUNDS_DOWN = "count() { echo $(($1 / 10)); }\n"
ROUNDS_UP = "count() { echo $((($1 + 9) / 10)); }\n"


class ShellRun(msgspec.Struct, frozen=True, tag_field="kind", tag="shell"):
    directory: str = ""
    config: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout_seconds: int = 120


class ShellRunner:
    """The part of a `Runner` that a trial uses."""

    name = "sh"

    def job(self, request, *, trace=False):
        def command(instance):
            return Command(["sh", "-c", DRIVER, "sh", instance.places.events, *request.tests], instance.variables)

        seconds = request.settings.timeout_seconds
        return Job(request.installation.system, [request.tree], command, seconds=seconds, events=True)

    def record(self, output):
        status, tests = None, []
        for kind, subject in events_in(output):
            if kind == "end":
                status = int(subject)
            elif kind in ("passed", "failed"):
                raised = records.Failure(exception="sh.ExitStatus") if kind == "failed" else None
                call, passed = records.Phase(outcome=kind, raised=raised), records.Phase(outcome="passed")
                tests.append(records.TestRecord(id=subject, setup=passed, call=call, teardown=passed))
        return RunnerReport(status=status, tests=tests)

    def trace(self, output, request, is_test_file):
        return Reached(called={}, loaded=tuple(path for kind, path in events_in(output) if kind == "loaded"))


def events_in(output):
    return [line.split(" ", 1) for line in output.events.decode().splitlines()]


@pytest.fixture
def shell_trial(lab, sandbox, monkeypatch):
    """Register the runner, and return a function that tries a fix of `pages.sh` with it."""
    rule = kinds.RUN_KINDS["pytest"].test_file_rule  # it counts all of `tests/` as test files
    monkeypatch.setitem(kinds.RUN_KINDS, "shell", kinds.RunKind(ShellRun, rule))
    monkeypatch.setitem(registry.RUNNERS, "shell", ShellRunner)

    def run(fixed_code, check=CHECK):
        objects = ObjectStore()
        buggy = add_files(objects, {"pages.sh": ROUNDS_DOWN.encode()})
        fixed = add_files(objects, {"pages.sh": fixed_code.encode(), TEST_FILE: check.encode()})
        states = {"buggy": read_tree(objects, buggy), "fixed": read_tree(objects, fixed)}
        claim, settings = FlipClaim(text="", tests=(TEST,), reruns=2, verdict="UNCERTAIN"), ShellRun()
        sides = flip_sides(claim, settings, states)
        harness = Harness(sandbox, lab.installation, registry.runner_for(settings), settings, sides, {})
        return run_trial(harness, claim, SILENT)

    return run


@pytest.mark.parametrize(
    ("fixed_code", "check", "expected"),
    [
        pytest.param(ROUNDS_UP, CHECK, "VERIFIED loaded", id="a fix"),
        pytest.param(f"# rounds up\n{ROUNDS_DOWN}", CHECK, "fails-on-fixed", id="no fix"),
        pytest.param(ROUNDS_UP, "test_count() { grep -q 9 pages.sh; }\n", "vacuous", id="a test that reads the fix"),
        pytest.param(ROUNDS_UP, f"{CHECK}echo >> pages.sh\n", "tampered", id="a test that writes to the code"),
    ],
)
def test_a_runner_that_is_only_registered_gets_the_verdicts_of_the_rules(shell_trial, fixed_code, check, expected):
    trial = shell_trial(fixed_code, check)
    assert verdict_of(trial) == expected, story_of(trial)
