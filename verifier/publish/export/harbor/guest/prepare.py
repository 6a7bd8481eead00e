"""Prepare a solver's image as `exf shell` prepares its sandbox. Standard library only, Python 3.6 and later.

`prepare.py start` runs the shell's job, whose command is `prepare.py save`. That one keeps the variables which the job
has set, so that every shell of the solver's has them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from typing import Any

_PLAN = os.path.join(os.path.dirname(__file__), "plan.json")
_PROFILE = "/etc/profile"


def start() -> None:
    """Take the job's step before its command, and run the command."""
    with open(_PLAN) as file:
        plan = json.load(file)
    os.makedirs("/root", exist_ok=True)
    os.chmod("/tmp", 0o1777)
    if plan["setup"]:
        namespace: dict[str, Any] = {"__name__": "setup"}
        exec(plan["setup"]["source"], namespace)
        namespace["create"](plan["setup"]["plan"])
    subprocess.run(plan["argv"], env=plan["env"], cwd=plan["directory"], check=True)
    os.unlink(plan["request"])  # a run's own command may name a hidden test
    _ignore_new_files(plan["work"])


def _ignore_new_files(work: str) -> None:
    """Keep what the job has written, such as a lock file, out of the solver's patch."""
    listing = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard", "-z"], cwd=work)
    with open(f"{work}/.git/info/exclude", "ab") as exclude:
        for path in filter(None, listing.split(b"\0")):
            exclude.write(b"/" + re.sub(rb"[\\*?\[\s]", b"?", path) + b"\n")


def save() -> None:
    """Write the present variables as a profile. A shell within a shell keeps what the solver has changed since."""
    variables = dict(os.environ, EXF_TASK="1")
    with open(_PROFILE, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write('if [ -z "$EXF_TASK" ]; then\n')
        for name, value in sorted(variables.items()):
            if name.isidentifier() and name != "PWD":
                file.write(f"export {name}={shlex.quote(value)}\n")
        file.write("fi\n")


if __name__ == "__main__":
    {"start": start, "save": save}[sys.argv[1]]()
