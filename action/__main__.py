"""The action's step. Python runs this folder, which is what lets its modules import each other under `-I`."""

import os
import sys

import pack
import witness
from step import SetupError, action_input, annotate

from exhibit_format.errors import ExhibitError

_MODES = {"pack": pack.run, "witness": witness.run}


def main() -> int:
    """Run the mode that the workflow names, and return the step's exit status."""
    try:
        if os.environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
            raise SetupError("pull_request_target would sign a stranger's code with your key; use pull_request")
        run = _MODES.get(action_input("MODE").lower() or "pack")
        if not run:
            raise SetupError("the input `mode` takes pack or witness")
        return 0 if run() else 1
    except (SetupError, ExhibitError) as error:
        annotate("error", str(error))
        return 1


if __name__ == "__main__":
    sys.exit(main())
