"""Where `exf verify FILE --no-replay` spends its CPU time: python -m benchmarks.steps FILE

A profiler would slow the Python steps several times over and leave the hashing as it is, so this only reads a clock.
"""

import pkgutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from typing import Any

_STEPS = {
    "container, signature and digests": "verifier.verify.verifying:read_archive",
    "packs": "exhibit_format.contents:read_pack",
    "trees": "exhibit_format.contents:read_states",
    "test files": "exhibit_format.rules.flip1.case:flip_sides",
    "ids of both sides, and the judge": "exhibit_format.rules.flip1.case:Flip1.check",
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
        module_name, _, dotted_name = place.partition(":")
        class_name, _, name = dotted_name.rpartition(".")
        owner = pkgutil.resolve_name(f"{module_name}:{class_name}")
        setattr(owner, name, timed(step, getattr(owner, name)))
    sys.argv = ["exf", "verify", exhibit, "--no-replay", "--any-signer"]
    with suppress(SystemExit), redirect_stdout(sys.stderr):
        start()
    spent["starting Python, imports and options"] = time.process_time() - spent.total()
    for step, seconds in spent.items():
        print(f"{seconds:6.3f} s  {step}")


if __name__ == "__main__":
    main(*sys.argv[1:])
