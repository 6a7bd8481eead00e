"""Run the driver and its probes on a test's own files, without a sandbox, which is several times faster."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass

from verifier.ecosystems.events2 import read_report2
from verifier.ecosystems.interfaces import RunnerReport
from verifier.ecosystems.layered import jobs
from verifier.ecosystems.node.jobs import _GUEST


@dataclass
class Driven:
    """What a driver reported. `tests` are by their names within the file."""

    status: int
    report: RunnerReport
    log: str

    @property
    def tests(self):
        return {test.id.partition("::")[2]: test for test in self.report.tests}

    def outcomes(self, name):
        """Return the first letters of a test's set-up, call and teardown, such as "pfp"."""
        return "".join(phase.outcome[0] for phase in self.tests[name].phases())


def drive(folder, runner, files, modules=None, **fields):
    """Run the first of `files` under a runner. `modules` is a `node_modules` folder that has the runner."""
    work, guest = folder / "work", folder / "_exf"
    shutil.rmtree(work, ignore_errors=True)
    (work / "node_modules").mkdir(parents=True)
    guest.mkdir(exist_ok=True)
    for name, content in jobs._guest_files(_GUEST).items():
        (guest / name).write_bytes(content)
    for name, text in {"package.json": "{}", **files}.items():
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text(text)
    for package in modules.iterdir() if modules else ():
        (work / "node_modules" / package.name).symlink_to(package)
    module = next(iter(files))
    request = {
        "task": "test",
        "runner": runner,
        "work": str(work),
        "guest": str(guest),
        "events": str(folder / "events"),
        "select": [module],
        "exact": False,
        "config": None,
        "compiled": None,
        "build_error": None,
        "args": [],
        "node_args": [],
        "test_files": [module],
        "differing": [],
        "changed_names": [],
        **fields,
    }
    (folder / "request.json").write_text(json.dumps(request))
    argv = [sys.executable, "-I", "-S", "-c", jobs._MAIN, folder, "main", folder / "request.json"]
    done = subprocess.run(argv, cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    return Driven(done.returncode, read_report2((folder / "events").read_bytes()), done.stdout)
