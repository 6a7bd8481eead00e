"""What `exf verify` spends on files past and just inside the limits: python -m benchmarks.refusals [WORD...]

Prints a Markdown table. With words, only the rows whose names hold one of them.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.costly_files import INSIDE, PAST, PAST_AT_REPLAY, collection_index
from conformance.generator.draft import Draft, build
from conformance.generator.signing import AUTHOR
from exhibit_format.collection import INDEX
from exhibit_format.limits import MAX_COLLECTION_MEMBERS

_MOST_CPU_SECONDS, _MOST_MEMORY = 60, 2 << 30


def write(path: Path, recipe: Callable[[], Draft]) -> None:
    """In a child, because a process that this one starts would inherit its peak memory."""
    child = multiprocessing.get_context("fork").Process(target=lambda: path.write_bytes(build(recipe())[0]))
    child.start()
    child.join()
    if child.exitcode:
        sys.exit("the file could not be made")


def verify(path: Path, options: list[str]) -> tuple[str, float, float, float]:
    """The answer, CPU seconds, wall seconds and peak megabytes."""
    argv = [sys.executable, "-m", "verifier", "verify", str(path), "--signer", AUTHOR.fingerprint, "--json", *options]
    env, start = os.environ | {"EXF_HOME": str(path.parent / "home")}, time.monotonic()
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env, preexec_fn=_bound) as child:
        assert child.stdout
        said = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    answer = (json.loads(said.splitlines()[-1])["reason"] or "ok") if said else "killed"
    return answer, usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def _bound() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY,) * 2)


def files(scratch: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, str, Path]]:
    """Each one's name, the answer that it must get, and its path."""
    for name, (expected, recipe) in (PAST | PAST_AT_REPLAY | INSIDE).items():
        if wanted(name):
            write(scratch / "costly.exf", recipe)
            yield name, expected, scratch / "costly.exf"
    if wanted(name := "collection of 100,001 members"):
        (folder := scratch / "collection").mkdir()
        (folder / INDEX).write_bytes(collection_index(MAX_COLLECTION_MEMBERS + 1))
        yield name, "limit-exceeded", folder


def main(words: list[str]) -> int:
    wrong = 0
    print("| File | Answer | CPU s | Wall s | Peak MB |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, expected, path in files(Path(scratch), lambda name: any(word in name for word in words or [""])):
            answer, cpu, wall, peak = verify(path, [] if name in PAST_AT_REPLAY else ["--no-replay"])
            shown = f"`{answer}`" + f", not `{expected}`" * (answer != expected)
            print(f"| {name} | {shown} | {cpu:.2f} | {wall:.1f} | {peak:.0f} |", flush=True)
            wrong += answer != expected
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
