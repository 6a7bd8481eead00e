"""Fuzz the named targets, or all, one after another.

python -m fuzz [--times N] [--seed N] [--folder DIR] [TARGET...]
"""

import argparse
import gc
import io
import multiprocessing
import os
import random
import re
import sys
import tempfile
import traceback
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import atheris

# The last four are the packages that `targets/guests.py` makes. The fuzzer's own code would only slow a run down.
_INSTRUMENTED = ["exhibit_format", "verifier", "guest_go", "guest_junit", "guest_node", "guest_rust"]

with atheris.instrument_imports(include=_INSTRUMENTED), redirect_stderr(io.StringIO()):  # it names each module
    from exhibit_format.errors import ExhibitError
    from fuzz.target import MAX_INPUT_BYTES, Target
    from fuzz.targets import TARGETS

_BOUNDS = ["-timeout=10", "-rss_limit_mb=512", f"-max_len={MAX_INPUT_BYTES}"]
_SHARE_OF_CHANGES_THAT_KEEP_SYNTAX = 0.8


def fuzz(target: Target, first_inputs: list[bytes], folder: Path, flags: list[str], accepted: Any) -> None:
    """Fuzz one target, and write its log, its corpus and its finds into a folder. libFuzzer then ends the process."""
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(first_inputs):
        (corpus / str(number)).write_bytes(data)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())

    def run(data: bytes) -> None:
        try:
            target.run(data)
            accepted.value += 1
        except ExhibitError:
            pass
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in a library that is written in Rust is no Exception
            keep_find(error, data, folder)

    def mutate(data: bytes, max_size: int, seed: int) -> bytes:
        rng = random.Random(seed)
        if target.mutate and rng.random() < _SHARE_OF_CHANGES_THAT_KEEP_SYNTAX:
            changed = target.mutate(data, rng.choice(first_inputs), rng)
            if changed and len(changed) <= max_size:
                return changed
        return bytes(atheris.Mutate(data, max_size))

    argv = ["fuzz", *_BOUNDS, *flags, f"-artifact_prefix={folder}/", str(corpus)]
    gc.freeze()  # the collector need not visit the modules and the seeds again
    if target.mutate:
        # After more changes than two, hardly any document is still valid.
        atheris.Setup([*argv, "-mutate_depth=2"], run, custom_mutator=mutate)
    else:
        atheris.Setup(argv, run)
    atheris.Fuzz()


def keep_find(error: BaseException, data: bytes, folder: Path) -> None:
    """Write the input and the traceback of the first find of its class and place, so that the run can go on."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    name = f"find-{type(error).__name__}-{Path(frame.f_code.co_filename).stem}-{line}"
    if not (folder / name).exists():
        (folder / name).write_bytes(data)
        (folder / f"{name}.txt").write_text("".join(traceback.format_exception(error)), errors="backslashreplace")


def run_target(name: str, folder: Path, times: float, seed: int) -> bool:
    """Fuzz a target in a child process, print its row of the table, and return whether there was a find."""
    target = TARGETS[name]
    context = multiprocessing.get_context("fork")
    accepted = context.RawValue("q")
    first_inputs = target.first_inputs()
    flags = [f"-runs={int(target.inputs * times)}", f"-seed={seed}"]
    for earlier_find in folder.glob("find-*"):
        earlier_find.unlink()
    seconds_before = _seconds_of_children()
    child = context.Process(target=fuzz, args=(target, first_inputs, folder, flags, accepted))
    child.start()
    child.join()
    if child.exitcode:
        print(f"{name}: an input crashed, hung or took too much memory; see {folder / 'log'}", flush=True)
        return True
    seconds = _seconds_of_children() - seconds_before
    log = (folder / "log").read_text(errors="replace")
    (_, before), (inputs, after) = re.findall(r"#(\d+)\s+(?:INITED|DONE)\s+cov: (\d+)", log)
    print(f"| {name} | {int(inputs):,} | {accepted.value:,} | {before} | {after} | {seconds:.0f} |", flush=True)
    finds = sorted(folder.glob("find-*.txt"))
    for find in finds:
        print(f"{name}: a find, with its input beside {find}", flush=True)
    return bool(finds)


def _seconds_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--times", type=float, default=1, help="multiplies each target's number of inputs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="for each target's corpus, log and finds; by default a new one")
    options = parser.parse_args()
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"there is no target {min(unknown)}")
    folder = options.folder or Path(tempfile.mkdtemp(prefix="exf-fuzz-"))
    print("| Target | Inputs | Accepted | Edges at the start | Edges at the end | CPU s |")
    print("|---|--:|--:|--:|--:|--:|", flush=True)
    has_finds = [run_target(name, folder / name, options.times, options.seed) for name in options.targets or TARGETS]
    return any(has_finds)


sys.exit(main())
