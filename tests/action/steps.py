"""Run the action's step as a runner would: its own `run` line, with the variables that its `env` lists."""

import subprocess
import sys
from types import SimpleNamespace

import yaml

from tests.helpers.cli import ROOT
from tests.helpers.repos import write_files

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
[STEP] = [step for step in ACTION["runs"]["steps"] if step.get("id") == "exf"]


def run_step(user, folder, workspace, inputs, **variables):
    """Run the step in `workspace`. The runner's own files are in `folder`, and RUNNER_TEMP is `temp` in that."""
    temporary = folder / "temp"
    write_files(folder, {"summary": "", "output": ""})
    write_files(temporary, {"exf-venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (temporary / "exf-venv/bin/python").chmod(0o755)
    given = {name: each["default"] for name, each in ACTION["inputs"].items()} | inputs
    assert given.keys() == ACTION["inputs"].keys()
    variables |= {name: given[text.split()[1].removeprefix("inputs.")] for name, text in STEP["env"].items()}
    variables |= {"RUNNER_TEMP": str(temporary), "GITHUB_ACTION_PATH": str(ROOT)}
    variables |= {"GITHUB_STEP_SUMMARY": str(folder / "summary"), "GITHUB_OUTPUT": str(folder / "output")}
    argv = ["bash", "-e", "-c", STEP["run"]]
    done = subprocess.run(argv, cwd=workspace, env=user.environment(**variables), capture_output=True, text=True)
    assert not done.stderr
    outputs = dict(line.split("=", 1) for line in (folder / "output").read_text().splitlines())
    assert outputs.keys() <= ACTION["outputs"].keys()
    summary = (folder / "summary").read_text()
    return SimpleNamespace(code=done.returncode, log=done.stdout, summary=summary, outputs=outputs)
