"""What `verify` and `show` spend on files past and just inside the limits: python -m benchmarks.refusals [WORD...]

Prints two Markdown tables. With words, only the rows whose names hold one of them. It fails if a file gets the wrong
answer, or if one inside the limits costs more than the target.
"""

import json
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.costly_files import INSIDE, OVER_TARGET, PAST, PAST_AT_REPLAY, collection_index
from benchmarks.costly_views import TO_SHOW
from conformance.generator.draft import Draft, build
from conformance.generator.signing import AUTHOR
from exhibit_format.envelope.private_keys import PrivateKey
from exhibit_format.limits import MAX_COLLECTION_MEMBERS
from exhibit_format.model.collection import INDEX
from verifier.collection import add_to_collection

_MOST_CPU_SECONDS, _MOST_MEMORY = 60, 2 << 30
_TARGET_CPU_SECONDS, _TARGET_MEGABYTES = 5, 300
_FORMS = ("", "--full", "--json", "--markdown", "--html", "--html --full")


class Cost(NamedTuple):
    exit_status: int
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def in_a_child(work: Callable[[], object]) -> None:
    """Do the work in a child, because a process that this one starts would inherit its peak memory."""
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit("the file could not be made")


def write(path: Path, recipe: Callable[[], Draft]) -> None:
    in_a_child(lambda: path.write_bytes(build(recipe())[0]))


def measure(command: str, path: Path, options: list[str]) -> Cost:
    """Run a command on the path and return its cost. What it prints goes to the file `printed` beside the path."""
    argv = [sys.executable, "-m", "verifier", command, str(path), "--signer", AUTHOR.fingerprint, *options]
    env, start = os.environ | {"EXF_HOME": str(path.parent / "home")}, time.monotonic()
    with (
        (path.parent / "printed").open("wb") as printed,
        subprocess.Popen(argv, stdout=printed, stderr=subprocess.DEVNULL, env=env, preexec_fn=_bound) as child,
    ):
        _, status, usage = os.wait4(child.pid, 0)
    cpu_seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    return Cost(os.waitstatus_to_exitcode(status), cpu_seconds, time.monotonic() - start, megabytes)


def verify(path: Path, options: list[str]) -> tuple[str, Cost]:
    """Return the answer of `exf verify`, and its cost."""
    cost = measure("verify", path, ["--json", *options])
    said = (path.parent / "printed").read_bytes()
    if not said:
        return "killed", cost
    return json.loads(said.splitlines()[-1])["reason"] or "ok", cost


def show_in_every_form(path: Path) -> dict[str, Cost]:
    """Return the cost of each form of `exf show`, and of the pages of a collection that has this one member."""
    costs = {f"show {form}".strip(): measure("show", path, form.split()) for form in _FORMS}
    collection, pages = path.parent / "members", path.parent / "pages"
    in_a_child(lambda: add_to_collection(collection, [(path, None)], PrivateKey.generate()))
    costs["show FOLDER --html"] = measure("show", collection, ["--html", "-o", str(pages)])
    shutil.rmtree(collection)
    shutil.rmtree(pages, ignore_errors=True)
    return costs


def _bound() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY,) * 2)


def files_past_the_limits(scratch: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, str, Path]]:
    """Each one's name, the answer that it must get, and its path."""
    for name, (expected, recipe) in (PAST | PAST_AT_REPLAY).items():
        if wanted(name):
            write(scratch / "costly.exf", recipe)
            yield name, expected, scratch / "costly.exf"
    if wanted(name := "collection of 100,001 members"):
        (folder := scratch / "collection").mkdir()
        (folder / INDEX).write_bytes(collection_index(MAX_COLLECTION_MEMBERS + 1))
        yield name, "limit-exceeded", folder


def print_refusals(scratch: Path, wanted: Callable[[str], bool]) -> int:
    """Print a row for each file past the limits, and return how many got the wrong answer."""
    wrong = 0
    print("| File | Answer | CPU s | Wall s | Peak MB |\n|---|---|--:|--:|--:|")
    for name, expected, path in files_past_the_limits(scratch, wanted):
        answer, cost = verify(path, [] if name in PAST_AT_REPLAY else ["--no-replay"])
        shown = f"`{answer}`" + f", not `{expected}`" * (answer != expected)
        figures = f"{cost.cpu_seconds:.2f} | {cost.wall_seconds:.1f} | {cost.megabytes:.0f}"
        print(f"| {name} | {shown} | {figures} |", flush=True)
        wrong += answer != expected
    return wrong


def print_openings(scratch: Path, wanted: Callable[[str], bool]) -> int:
    """Print a row for each file inside the limits, and return how many failed or missed the target."""
    missed = 0
    path = scratch / "costly.exf"
    print("| File | `verify` s | MB | `show` s | MB | Slowest form |\n|---|--:|--:|--:|--:|---|")
    for name, (expected, recipe) in (INSIDE | TO_SHOW | OVER_TARGET).items():
        if not wanted(name):
            continue
        write(path, recipe)
        answer, verified = verify(path, ["--no-replay"])
        shown = show_in_every_form(path)
        slowest = max(shown, key=lambda form: shown[form].cpu_seconds)
        seconds = shown[slowest].cpu_seconds
        megabytes = max(cost.megabytes for cost in shown.values())
        faults = [f"`{form}` exits {cost.exit_status}" for form, cost in shown.items() if cost.exit_status]
        if answer != expected:
            faults.append(f"`{answer}`, not `{expected}`")
        if max(verified.cpu_seconds, seconds) > _TARGET_CPU_SECONDS:
            faults.append("**too slow**")
        if max(verified.megabytes, megabytes) > _TARGET_MEGABYTES:
            faults.append("**too large**")
        figures = f"{verified.cpu_seconds:.1f} | {verified.megabytes:.0f} | {seconds:.1f} | {megabytes:.0f}"
        print(f"| {name} | {figures} | {'; '.join([f'`{slowest}`', *faults])} |", flush=True)
        missed += bool(faults)
    return missed


def main(words: list[str]) -> int:
    def wanted(name: str) -> bool:
        return not words or any(word in name for word in words)

    with tempfile.TemporaryDirectory() as scratch:
        wrong = print_refusals(Path(scratch), wanted)
        print()
        missed = print_openings(Path(scratch), wanted)
    return int(wrong + missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
