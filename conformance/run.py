"""Drive any verifier through the vectors, by the protocol of README.md. Standard library only."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.suite import EXIT_CODES, Vector, load_vectors


def try_vector(vector: Vector, level: int, command: Sequence[str], scratch: Path, timeout: float) -> str | None:
    """What went wrong, if anything."""
    argv = [*command, *vector.unpack(level, scratch)]
    (scratch / vector.name / "command").write_text(shlex.join(argv) + "\n", encoding="utf-8")
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired:
        return f"no answer within {timeout:g} seconds"
    except OSError as error:
        return f"the command did not start: {error.strerror}"
    try:
        [line] = done.stdout.splitlines()
        answer = json.loads(line)
    except ValueError:
        answer = None
    if not isinstance(answer, dict):
        said = (done.stderr or done.stdout).decode(errors="replace").strip()[-200:]
        return f"exit status {done.returncode} without one line of JSON: {said!r}"
    if fault := vector.fault_in(answer, level):
        return fault
    wanted = EXIT_CODES[answer["status"]]
    return None if done.returncode == wanted else f"expected exit status {wanted}, got {done.returncode}"


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    of_level = [vector for vector in load_vectors(timestamps=options.timestamps) if vector.level <= options.level]
    chosen = [vector for vector in of_level if _matches(vector, options.only or ["*"])]
    if not chosen:
        parser.error("no vector of this level matches --only")
    if not shutil.which(options.command[0]):
        parser.error(f"{options.command[0]} is not an executable")
    try:
        known = _known_failures(options.xfail)
    except (OSError, UnicodeError) as error:
        parser.error(f"--xfail cannot be read: {error}")
    tally = _run_all(chosen, known, options)
    for pattern in known:
        if not any(_matches(vector, [pattern]) for vector in of_level):
            print(f"FAIL {pattern}: listed as a known failure, but matches no vector")
            tally["failed"] += 1
    print(f"level {options.level}: {tally['passed']} passed, {tally['failed']} failed, {tally['known']} known failures")
    return 1 if tally["failed"] else 0


def _run_all(vectors: Sequence[Vector], known: Sequence[str], options: argparse.Namespace) -> Counter[str]:
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(max(1, options.jobs)) as pool:
        scratch = options.keep or Path(temporary)
        faults = pool.map(
            lambda vector: try_vector(vector, options.level, options.command, scratch, options.timeout), vectors
        )
        for vector, fault in zip(vectors, faults, strict=True):
            if bool(fault) == _matches(vector, known):
                tally["known" if fault else "passed"] += 1
                continue
            tally["failed"] += 1
            problem = fault or "passes, but is listed as a known failure"
            print(f"FAIL {vector.name} [{' '.join(vector.rules)}]: {problem}", flush=True)
    return tally


def _matches(vector: Vector, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(vector.name, pattern) for pattern in patterns)


def _known_failures(path: Path | None) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines() if path else []
    return [pattern for line in lines if (pattern := line.partition("#")[0].strip())]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m conformance.run", description="Test a verifier of exhibits.")
    parser.add_argument("--level", type=int, choices=(1, 2), required=True, help="the level that the verifier claims")
    parser.add_argument("--timestamps", action="store_true", help="the verifier claims to check timestamps too")
    parser.add_argument("--only", action="append", metavar="PATTERN", help="run only the vectors with such names")
    parser.add_argument("--xfail", type=Path, metavar="FILE", help="known failures, one name or pattern a line")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each vector's files and command line here")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="commands at once")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for one command")
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the verifier and its own arguments, after --")
    return parser


if __name__ == "__main__":
    sys.exit(main())
