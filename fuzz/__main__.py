"""Fuzz the named targets, or all, one after another: python -m fuzz [--times N] [--seed N] [TARGET...]"""

import argparse
import multiprocessing
import os
import random
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(
    include=["exhibit_format", "verifier.sandbox.job_output", "verifier.trial", "verifier.sandbox.guest"]
):
    from exhibit_format.errors import ExhibitError
    from fuzz.mutate import mutate_json
    from fuzz.seeds import MAX_INPUT_BYTES
    from fuzz.targets import TARGETS, Target

_BOUNDS = ["-timeout=10", "-rss_limit_mb=512", f"-max_len={MAX_INPUT_BYTES}"]


def fuzz(target: Target, first_inputs: list[bytes], folder: Path, flags: list[str], accepted: Any) -> None:
    """Runs in a child, since libFuzzer ends its process."""
    (corpus := folder / "corpus").mkdir(parents=True)
    for number, data in enumerate(first_inputs):
        (corpus / str(number)).write_bytes(data)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())

    def run(data: bytes) -> None:
        try:
            target.run(data)
            accepted.value += 1
        except ExhibitError:
            pass
        except BaseException:
            (folder / "input").write_bytes(data)  # libFuzzer would save it in an exit handler, which a child skips
            raise

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        rng = random.Random(seed)
        changed = mutate_json(data, rng.choice(first_inputs), rng) if rng.random() < 0.8 else None
        return changed if changed and len(changed) <= max_size else bytes(atheris.Mutate(data, max_size))

    if target.is_json:
        flags = [*flags, "-mutate_depth=2"]  # after more changes than that, hardly any document is still valid
    argv = ["fuzz", *_BOUNDS, *flags, f"-artifact_prefix={folder}/", str(corpus)]
    atheris.Setup(argv, run, **({"custom_mutator": mutate} if target.is_json else {}))
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--times", type=float, default=1, help="multiplies each target's number of inputs")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"there is no target {min(unknown)}")
    scratch, context, finds = Path(tempfile.mkdtemp(prefix="exf-fuzz-")), multiprocessing.get_context("fork"), 0
    print("| Target | Seeds | Inputs | Accepted | Edges, seeds | Edges, end |\n|---|--:|--:|--:|--:|--:|", flush=True)
    for name in options.targets or TARGETS:
        target, accepted, folder = TARGETS[name], context.RawValue("q"), scratch / name
        first_inputs = target.first_inputs()
        flags = [f"-runs={int(target.inputs * options.times)}", f"-seed={options.seed}"]
        child = context.Process(target=fuzz, args=(target, first_inputs, folder, flags, accepted))
        child.start()
        child.join()
        if child.exitcode:
            finds += 1
            print(f"{name}: a find, with its input and log in {folder}", flush=True)
            continue
        log = (folder / "log").read_text(errors="replace")
        (_, before), (inputs, after) = re.findall(r"#(\d+)\s+(?:INITED|DONE)\s+cov: (\d+)", log)
        print(
            f"| {name} | {len(first_inputs)} | {int(inputs):,} | {accepted.value:,} | {before} | {after} |", flush=True
        )
    return bool(finds)


sys.exit(main())
