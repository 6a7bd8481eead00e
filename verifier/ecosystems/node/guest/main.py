"""Run each wanted test module in a Node.js of its own, under the probe for its runner."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
    from verifier.ecosystems.layered.guest.relaying import relay
else:
    from .driver import Driver
    from .relaying import relay

from .building import build
from .commands import CannotStart, Start, start_for
from .results import ModuleResults

_KEPT_OUTPUT_BYTES = 4000


def main(driver: Driver) -> None:
    """Do the request's `task`, which is `build`, `shell` or `test`."""
    _put_programs_on_path(driver.work)
    if driver.request["task"] == "build":
        build(driver)
    if driver.request["task"] == "shell":
        driver.shell()
    for module in dict.fromkeys(selector.partition("::")[0] for selector in driver.request["select"]):
        _test_module(driver, module)
    driver.end()


def _put_programs_on_path(work: str) -> None:
    """Put the programs of the dependencies first, as `npm run` does."""
    folders = [os.getcwd()]
    while folders[-1].startswith(f"{work}/"):
        folders.append(os.path.dirname(folders[-1]))
    programs = [f"{folder}/node_modules/.bin" for folder in folders]
    os.environ["PATH"] = os.pathsep.join([*programs, os.environ["PATH"]])


def _test_module(driver: Driver, module: str) -> None:
    """Run one module and report on it. If its runner does not finish, then neither does the driver."""
    results = ModuleResults(driver, module)
    if driver.request["build_error"]:
        print(driver.request["build_error"], flush=True)
        results.not_started(driver.request["build_error"])
        return
    with tempfile.TemporaryDirectory(dir=os.path.dirname(driver.request["guest"])) as folder:
        try:
            start = start_for(driver.request, module, folder)
        except CannotStart as error:
            results.not_started(str(error))
            return
        status, output = _run(driver, start, module, folder, results.take)
    if not results.conclude(status, output):
        driver.exit(status)


def _run(driver: Driver, start: Start, module: str, folder: str, take: Callable[[bytes], None]) -> tuple[int, str]:
    """Run Node.js, give each line from the probe to `take`, and return the exit status and the end of the output."""
    pipe = f"{folder}/notes"
    os.mkfifo(pipe)
    notes = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    plan = {
        "pipe": pipe,
        "module": module,
        "file": start.file,
        "package": start.package,
        "select": driver.request["select"],
        "exact": driver.request["exact"],
    }
    with open(f"{folder}/plan.json", "w", encoding="utf-8") as file:
        json.dump(plan, file)
    env = {**start.env, **os.environ, "EXF_PLAN": file.name, "EXF_PROBE": start.probe}
    with subprocess.Popen(start.argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        output = relay(process, notes, take, _KEPT_OUTPUT_BYTES)
    os.close(notes)
    return process.returncode, output
