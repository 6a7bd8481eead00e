"""A job is any command: events, the clock and the report on its files do not depend on a language."""

from dataclasses import replace

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import EXECUTABLE, FILE, Entry, Tree
from verifier.sandbox.base import Program
from verifier.sandbox.job import Collect, Command, ExtraFile, Job, Pipes, run_job


def tree_of(**texts):
    objects = ObjectStore()
    return Tree(objects, {name: Entry(FILE, objects.add("blob", text.encode())) for name, text in texts.items()})


def shell_job(system, script, **options):
    """Return a job that runs a shell script, given as an extra file, on a system that names no Python to test."""

    def command(instance):
        path = f"{instance.places.tools}/script"
        variables = {"PATH": instance.variables["PATH"], "EVENTS": instance.places.events}
        return Command([path], variables, [ExtraFile(path, f"#!/bin/sh\n{script}\n".encode(), EXECUTABLE)])

    trees = [tree_of(kept="1\n", edited="2\n", restored="3\n"), tree_of(removed="4\n")]
    return Job(replace(system, main_program=Program("bin/sh", "1")), trees, command, **options)


def test_a_shell_command_reports_events_and_its_tampering_is_seen(any_sandbox, system):
    script = 'echo one > "$EVENTS"; echo x > edited; echo 3 > restored; rm removed; echo "$VIRTUAL_ENV"done; exit 3'
    output = run_job(any_sandbox, shell_job(system, script, events=True))
    assert (output.status, output.stopped, output.log, output.events) == (3, None, b"done\n", b"one\n")
    assert sorted(output.changed) == ["edited", "removed"]
    assert sorted(output.touched) == ["edited", "removed", "restored"]


@pytest.mark.parametrize(("events", "stopped"), [(True, None), (False, "time")])
def test_only_events_restart_the_clock(sandbox, system, events, stopped):
    script = 'for step in 1 2 3 4 5 6 7 8 9 10; do echo $step > "$EVENTS"; sleep 0.5; done'
    output = run_job(sandbox, shell_job(system, script, events=events, seconds=3))
    assert output.stopped == stopped
    assert len(output.events.split()) == (10 if events else 0)


def test_pipes_and_snapshots_go_together_with_events_and_the_report_on_files(sandbox, system):
    stdout, stderr = bytearray(), bytearray()
    script = 'cat; echo "$NOTE" >&2; echo one > "$EVENTS"; echo x > edited'
    pipes = Pipes(b"typed", stdout.extend, stderr.extend)
    job = shell_job(system, script, events=True, streams=pipes, collect=Collect.SNAPSHOTS)
    output = run_job(sandbox, job.with_variables({"NOTE": "aside"}))
    assert (stdout, stderr, output.events) == (b"typed", b"aside\n", b"one\n")
    assert output.touched == ("edited",)
    assert output.snapshots["work"].read("edited") == b"x\n"


def test_the_supervisor_is_not_compiled_again_by_the_python_that_exf_runs_on(sandbox, system, monkeypatch):
    monkeypatch.setattr("verifier.sandbox.job.supervisor_sources", lambda modules: [b"no source"] * len(modules))
    job = replace(shell_job(system, "echo done"), system=system)
    assert run_job(sandbox, job).log == b"done\n"


def test_the_supervisors_source_counts_if_its_bytecode_is_for_another_python(sandbox, system, monkeypatch):
    monkeypatch.setattr("verifier.sandbox.job.bytecode_of", lambda *_: b"\x00\x00\r\n" + bytes(40))
    assert run_job(sandbox, shell_job(system, "echo done")).log == b"done\n"
