"""Pack changes that fix nothing and awkward honest fixes, and count those that exf refuses or gives a concern."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.inputs import write_files

CASES = Path(__file__).with_suffix(".toml")
_EVERY_PROJECT = {"pytest.ini": "[pytest]\npythonpath = .\ntestpaths = tests\n"}


class Case(msgspec.Struct, forbid_unknown_fields=True):
    """A small project and one change to it. The top of non_fixes.toml explains the fields."""

    name: str
    honest: bool
    about: str
    claim: str
    before: dict[str, str]
    after: dict[str, str]
    deleted: list[str] = []
    options: list[str] = []


class Cases(msgspec.Struct):
    cases: list[Case]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.non_fixes", description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=CASES, help="other cases, in the form of non_fixes.toml")
    cases = msgspec.toml.decode(parser.parse_args(argv).file.read_bytes(), type=Cases).cases
    doubted = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            objections = _objections_to(case, Path(scratch))
            print(f"{case.name}: {', '.join(objections) or 'VERIFIED'}. {case.about}", flush=True)
            if objections:
                doubted.append(case)
    for honest, title in ((False, "Changes that fix nothing"), (True, "Honest fixes")):
        count = sum(case.honest == honest for case in doubted)
        total = sum(case.honest == honest for case in cases)
        print(f"{title}: {count} of {total} are refused or get a concern.")


def _objections_to(case: Case, scratch: Path) -> list[str]:
    """Pack the case, and return the reason for refusing it, or else the codes of its concerns."""
    buggy = _EVERY_PROJECT | case.before
    fixed = {path: text for path, text in (buggy | case.after).items() if path not in case.deleted}
    sides: list[object] = []
    for side, files in (("buggy", buggy), ("fixed", fixed)):
        folder = scratch / case.name / side
        write_files(folder, {path: text.encode() for path, text in files.items()})
        sides += [f"--{side}", folder]

    exhibit, home = scratch / f"{case.name}.exf", scratch / "home"
    packed = _exf(home, "pack", *sides, "--claim", case.claim, "--reruns", 2, "--output", exhibit, *case.options)
    if packed["status"] != "ok":
        return [packed["reason"]]
    return [concern["code"] for concern in _exf(home, "verify", exhibit, "--no-replay")["concerns"]]


def _exf(home: Path, *arguments: object) -> Any:
    """Run exf and return its JSON. An error that is no verdict ends the study, so that it cannot count as a refusal."""
    argv = [sys.executable, "-m", "verifier", *map(str, arguments), "--json"]
    done = subprocess.run(argv, env=os.environ | {"EXF_HOME": str(home)}, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(f"exf {arguments[0]} ended with the status {done.returncode}:\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


if __name__ == "__main__":
    main()
