"""Remove each check in turn, and demand that a vector then fails."""

import importlib
import pkgutil
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.mutation.switches import Check, Switchboard
from conformance.suite import Vector, load_vectors

_LEVEL = 2
_EXEMPTIONS = Path(__file__).with_name("exemptions.toml")


def main() -> int:
    board = Switchboard()
    board.install()
    package = importlib.import_module("exhibit_format")
    for module in pkgutil.walk_packages(package.__path__, "exhibit_format."):
        importlib.import_module(module.name)
    with tempfile.TemporaryDirectory() as scratch:
        survivors = _survivors(board, [(each, each.unpack(_LEVEL, Path(scratch))) for each in load_vectors()])
    patterns = [each for group in tomllib.loads(_EXEMPTIONS.read_text("utf-8"))["exempt"] for each in group["checks"]]
    unexplained = [check for check in survivors if not any(fnmatchcase(str(check), each) for each in patterns)]
    stale = [each for each in patterns if not any(fnmatchcase(str(check), each) for check in board.checks)]
    for check in unexplained:
        print(f"no vector needs {check} (line {check.line})")
    for pattern in stale:
        print(f"{_EXEMPTIONS.name} lists {pattern}, which matches no check")
    total, exempt = len(board.checks), len(survivors) - len(unexplained)
    print(f"{total} checks: {total - len(survivors)} caught by a vector, {exempt} exempt, {len(unexplained)} missed")
    return 1 if unexplained or stale else 0


def _survivors(board: Switchboard, trials: Sequence[tuple[Vector, list[str]]]) -> list[Check]:
    # Removing a check can change only the vectors at which it objects.
    stopped_by = defaultdict(list)
    for vector, arguments in trials:
        board.fired.clear()
        if not _passes(vector, arguments):
            sys.exit(f"{vector.name} fails with every check in place")
        for number in board.fired:
            stopped_by[number].append((vector, arguments))
    survivors = []
    for number, check in enumerate(board.checks):
        board.removed = number
        if all(_passes(*trial) for trial in stopped_by[number]):
            survivors.append(check)
    return survivors


def _passes(vector: Vector, arguments: list[str]) -> bool:
    from conformance.exf_adapter import answer  # only now, so that it loads the verifier with its switches

    try:
        return not vector.fault_in(answer(arguments), _LEVEL)
    except Exception:  # a crash is a wrong answer
        return False


if __name__ == "__main__":
    sys.exit(main())
