"""What both modes of the action need: reading inputs, running exf, and speaking to the runner."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Mapping
from typing import Any


class SetupError(Exception):
    """The workflow or the checkout is not set up as the action needs."""


def action_input(name: str) -> str:
    return os.environ.get(f"EXF_ACTION_{name}", "").strip()


def is_true(name: str) -> bool:
    """Return the value of an input that takes true or false."""
    value = action_input(name).lower() or "false"
    if value not in ("true", "false"):
        raise SetupError(f"the input `{name.lower().replace('_', '-')}` takes true or false")
    return value == "true"


def further_arguments() -> list[str]:
    """Return the words of the input `arguments`."""
    try:
        return shlex.split(action_input("ARGUMENTS"))
    except ValueError as error:
        raise SetupError(f"the input `arguments` cannot be split: {error}") from None


def common_options() -> list[str]:
    """Return exf's options for the inputs `arguments`, `strict` and `sandbox`. The last two override the first."""
    sandbox = action_input("SANDBOX") or "auto"
    if sandbox not in ("auto", "bwrap", "docker"):
        raise SetupError("the input `sandbox` takes auto, bwrap or docker")
    options = further_arguments()
    if is_true("STRICT"):
        options.append("--strict")
    return [*options, f"--sandbox={sandbox}"]


def exf(*arguments: str, variables: Mapping[str, str] = {}, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run exf. Its log can quote a stranger, so the runner is told to look for no commands in it."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        return subprocess.run(
            [sys.executable, "-I", "-m", "verifier", *arguments],
            env={**os.environ, **variables},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=sys.stdout,  # one stream keeps the log between the two markers
            encoding="utf-8",
        )
    finally:
        print(f"::{token}::", flush=True)


def exf_results(
    command: str, *arguments: str, variables: Mapping[str, str] = {}, stdin: str = ""
) -> list[dict[str, Any]]:
    """Run a command of exf, and return the JSON objects that it prints. There is at least one."""
    done = exf(command, "--json", *arguments, variables=variables, stdin=stdin)
    try:
        return [dict(json.loads(line)) for line in done.stdout.strip().split("\n")]
    except ValueError:
        raise SetupError(f"exf {command} ended with status {done.returncode} and no result; see the log") from None


def annotate(level: str, message: str) -> None:
    """Print a workflow command that shows the message on the run's page."""
    text = message.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    print(f"::{level} title=exf::{text}")


def set_outputs(values: dict[str, str]) -> None:
    """Set the step's outputs. They need no escaping, since none holds a stranger's text."""
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
