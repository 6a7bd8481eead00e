"""The work that a replay or an exhibit cannot do without, measured beside the peer of its row.

The runs here are plain ones in a bare bubblewrap sandbox. They have no supervisor and no probe, and leave no record.
"""

import io
import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import zstandard

from benchmarks import other_languages, peers
from benchmarks.floors import source_passes
from benchmarks.inputs import SIDES, TEST
from benchmarks.measuring import Command, Cost, compare, in_turn
from benchmarks.results import Floor
from benchmarks.workplace import Workplace
from exhibit_format import limits
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.trust.policy import TrustPolicy
from verifier.rootfs.elf import read_linkage
from verifier.sandbox.parallel import available_cores
from verifier.support.files import FolderWriter
from verifier.verify.verifying import open_verified

_ROUNDS = 2
_SANDBOX = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev")
_PYTEST_OPTIONS = ("-p", "no:cacheprovider", TEST)  # the sandbox cannot write to the project
_INTERPRETER_AND_LIBRARY = ("opt/python/bin/", "opt/python/lib/")

# Hooks that are told of each call and each opened file, and do next to nothing. Since 3.12, calls cost almost nothing.
_TRACED_PYTEST = """\
import sys
seen = set()
sys.addaudithook(lambda event, arguments: None)
if sys.version_info < (3, 12):
    sys.settrace(lambda frame, event, argument: seen.add(frame.f_code.co_filename))
import pytest
sys.exit(pytest.main(sys.argv[1:]))
"""
_LIST_SOURCES = """\
import sys, pytest
status = pytest.main(sys.argv[2:])
files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
with open(sys.argv[1], "w") as listing:
    listing.write("\\n".join(sorted(file for file in files if file.endswith(".py"))))
sys.exit(status)
"""
_COMPILE = """\
import marshal, sys
for path in sys.argv[1:]:
    with open(path, "rb") as source:
        marshal.dumps(compile(source.read(), path, "exec"))
"""


def python_floors(place: Workplace, project: Path, exhibit: Path, bundle: Path) -> Iterator[Floor]:
    """Yield the floors of the rows `warm`, `grading` and `cold`, and of the small exhibit's size."""
    plain = peers.plain_pytest(place, project)
    in_turn(*plain)  # so that their bytecode is kept
    python = place.python_with_pytest
    buggy, fixed = (_sandboxed(replace(run, argv=[python, "-m", "pytest", *_PYTEST_OPTIONS])) for run in plain)
    traced = _sandboxed(Command([python, "-c", _TRACED_PYTEST, *_PYTEST_OPTIONS], project / "fixed"))
    check = place.verify(exhibit, "--no-replay").run
    eleven_runs = partial(_side_by_side, traced, *[buggy, fixed] * 5)
    runtime, runtime_pack, wheels = _runtime_and_wheels(exhibit)
    unpacked = place.emptied("floor-runtime")
    FolderWriter(unpacked).tree(runtime)
    compilers = _compilers(place, project)

    def copy_runtime() -> Cost:
        return Command(["cp", "-R", unpacked, place.emptied("floor-copy")]).run()

    steps = {
        "check": check,
        "eleven runs": eleven_runs,
        "ten pytest runs": partial(in_turn, *plain * 5),
        "four runs": partial(_side_by_side, traced, fixed, buggy, fixed),
        "one pytest run": plain[1].run,
        "copy": copy_runtime,
        "compile": partial(_side_by_side, *compilers),
        "three runs": partial(_side_by_side, traced, buggy, fixed),
        "reprounzip": partial(peers.reprounzip_run, place, bundle),
    }
    seconds = {name: cost.wall for name, cost in compare(steps, place.scaled(_ROUNDS)).items()}

    seconds["expand"] = sum(source_passes(runtime_pack).values())
    seconds["unzip"] = _seconds_to_unzip(wheels, place.emptied("floor-wheels"))

    def floor(work: str, parts: Sequence[str], peer: str, target: float) -> Floor:
        return Floor(work, {part: seconds[part] for part in parts}, peer, seconds[peer], "s", target)

    yield floor("`verify`, warm cache", ["check", "eleven runs"], "ten pytest runs", 0.7)
    yield floor("`retest`, a test that takes no time", ["check", "four runs"], "one pytest run", 1.3)
    cold_parts = ["check", "expand", "copy", "unzip", "compile", "three runs"]
    yield floor("`verify --reruns 1`, empty cache", cold_parts, "reprounzip", 0.7)
    megabytes = {"Python": _least_size(runtime) / 1e6, "wheels": sum(wheel.blob.size for wheel in wheels) / 1e6}
    yield Floor("Size of the small exhibit", megabytes, "reprozip", bundle.stat().st_size / 1e6, "MB", 0.66)


def go_floor(place: Workplace, project: Path, exhibit: Path) -> Floor:
    """Return the floor of `verify` in Go. Each side is built, and the fixed one again for its trace."""
    plain = other_languages.LANGUAGES["go"].plain_runs(project)
    in_turn(*plain)  # so that Go's cache holds the standard library
    binaries = place.emptied("floor-go")
    buggy, fixed = (_sandboxed(replace(run, argv=[binaries / side])) for side, run in zip(SIDES, plain, strict=True))

    def build(side: str, name: str) -> Command:
        unseen = f"-gcflags=-D=/{os.urandom(8).hex()}"  # an option without effect, which Go's cache has not seen
        argv = ["go", "test", "-c", "-vet=off", unseen, "-ldflags=-s -w", "-o", binaries / name]
        return Command(argv, project / side)

    steps: dict[str, Callable[[], Cost]] = {
        "check": place.verify(exhibit, "--no-replay").run,
        "three builds": lambda: _side_by_side(*(build(side, side) for side in SIDES), build("fixed", "traced")),
        "eleven runs": partial(_side_by_side, fixed, *[buggy, fixed] * 5),
    }
    peer = "ten runs of `go`"
    costs = compare({**steps, peer: partial(in_turn, *plain * 5)}, place.scaled(_ROUNDS))
    parts = {name: costs[name].wall for name in steps}
    return Floor("`verify`, warm cache, Go", parts, peer, costs[peer].wall, "s", 0.8)


def _sandboxed(command: Command) -> Command:
    return replace(command, argv=[*_SANDBOX, *command.argv], env={"TMPDIR": "/dev/shm"})


def _side_by_side(*commands: Command) -> Cost:
    """Run the commands on all cores, each as soon as one is free."""
    start = time.perf_counter()
    with ThreadPoolExecutor(available_cores()) as pool:
        costs = list(pool.map(Command.run, commands))
    return Cost(time.perf_counter() - start, sum(cost.cpu for cost in costs), max(cost.peak_mb for cost in costs))


def _compilers(place: Workplace, project: Path) -> list[Command]:
    """Return a command for each core. Together they compile just the modules that one run of pytest imports."""
    python, listing = place.python_with_pytest, place.folder / "floor-sources.txt"
    Command([python, "-c", _LIST_SOURCES, listing, *_PYTEST_OPTIONS], project / "fixed").run()
    sources = sorted(listing.read_text().splitlines(), key=os.path.getsize)
    cores = available_cores()
    return [Command([python, "-I", "-S", "-c", _COMPILE, *sources[core::cores]]) for core in range(cores)]


def _runtime_and_wheels(exhibit: Path) -> tuple[Tree, BlobFile, list[BlobFile]]:
    """Return an exhibit's runtime, its pack, and the wheels that the tests need. Those for building do not count."""
    opened = open_verified(exhibit, TrustPolicy(any_signer=True), datetime.now(UTC))
    environment = opened.predicate.environment
    assert isinstance(environment, PythonEnvironment)
    pack = opened.blobs[environment.runtime.pack]
    runtime = read_tree(read_pack(pack), environment.runtime.tree)
    return runtime, pack, [opened.blobs[wheel.sha256] for wheel in environment.wheels]


def _seconds_to_unzip(wheels: Sequence[BlobFile], folder: Path) -> float:
    archives = [ZipFile(io.BytesIO(b"".join(wheel.chunks()))) for wheel in wheels]
    start = time.perf_counter()
    for archive in archives:
        archive.extractall(folder)
    return time.perf_counter() - start


def _least_size(runtime: Tree) -> int:
    """Return the size of the interpreter, its standard library and what they load, at zstd's highest level."""
    files = [path for path in runtime.files if runtime.is_file(path)]
    by_name = {posixpath.basename(path): path for path in files}
    needed = [path for path in files if path.startswith(_INTERPRETER_AND_LIBRARY)]
    for path in needed:  # the list grows while it is read
        linkage = read_linkage(runtime.read(path))
        libraries = [by_name[name] for name in linkage.needed if name in by_name] if linkage else []
        needed += [library for library in libraries if library not in needed]
    window_log = limits.MAX_ZSTD_WINDOW.bit_length() - 1
    highest = zstandard.ZstdCompressionParameters.from_level(zstandard.MAX_COMPRESSION_LEVEL, window_log=window_log)
    return len(zstandard.ZstdCompressor(compression_params=highest).compress(b"".join(map(runtime.read, needed))))
