"""Where `exf verify FILE --no-replay` spends its CPU time: python -m benchmarks.steps FILE

A profiler would slow the Python steps several times over and leave the hashing as it is, so this only reads a clock.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Any

_STEPS = {
    "container, signature and digests": "verifier.verify.verifying:read_archive",
    "packs": "exhibit_format.contents:read_pack",
    "trees": "exhibit_format.contents:read_states",
    "test files": "exhibit_format.rules.sides:with_test_files",
    "ids of both sides": "exhibit_format.rules.sides:tree_id",
    "concerns": "verifier.verify.verifying:concerns_of_exhibit",
}


def main(exhibit: str) -> None:
    from verifier.__main__ import start

    spent: Counter[str] = Counter()

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            began = time.process_time()
            try:
                return function(*arguments, **options)
            finally:
                spent[step] += time.process_time() - began

        return call

    for step, place in _STEPS.items():
        module_name, _, name = place.partition(":")
        module = import_module(module_name)
        setattr(module, name, timed(step, getattr(module, name)))
    sys.argv = ["exf", "verify", exhibit, "--no-replay", "--any-signer"]
    with suppress(SystemExit), redirect_stdout(sys.stderr):
        start()
    spent["all else: starting Python, imports, options and the judge"] = time.process_time() - spent.total()
    for step, seconds in spent.items():
        print(f"{seconds:6.3f} s  {step}")


if __name__ == "__main__":
    main(*sys.argv[1:])
