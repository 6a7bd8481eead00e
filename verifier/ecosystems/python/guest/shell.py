"""An interactive shell in a job, in which the runner is configured as it is in a replay."""

import json
import os
import shlex
import shutil
import sys

from .run_pytest import arguments


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        request = json.load(file)
    if "config" in request:  # only a run under pytest has its options
        os.environ["PYTEST_ADDOPTS"] = " ".join(map(shlex.quote, [*arguments(request), "--color=auto"]))
    argv = request["command"] or ["sh", "-i"]
    program = shutil.which(argv[0])
    if not program:
        print(
            f"{argv[0]}: there is no such program in this exhibit; `exf unpack` writes its code out for your own tools",
            file=sys.stderr,
        )
        sys.exit(127)
    os.execv(program, argv)


if __name__ == "__main__":
    main()
