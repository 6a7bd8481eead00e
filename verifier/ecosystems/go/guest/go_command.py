"""Set the `go` command up to work offline, with the exhibit's modules and what has been compiled already.

The request has `goroot`, `cgo`, `build_flags`, and `compiled`, which are the folders of earlier build caches.
"""

import os
import subprocess
import time
from pathlib import Path
from typing import TYPE_CHECKING

from .probe import write_overlay

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

# Debugging information takes time to make, and tracebacks do not need it.
COMPILER_FLAG = "-dwarf=false"
_MAX_BUILD_PROCESSORS = 8  # each compiler starts a thread for each processor, and the sandbox limits those


def prepare_go(driver: Driver) -> None:
    """Set this process's variables for `go`, over any of the run's own, and fill its build cache."""
    request = driver.request
    cache = build_cache()
    _fill_cache(cache, [Path(folder) for folder in request["compiled"]])
    os.environ.update(
        GOROOT=request["goroot"],
        GOENV="off",
        GOTOOLCHAIN="local",
        GOPROXY="off",
        GOSUMDB="off",
        GOFLAGS=f"-buildvcs=false -gcflags=all={COMPILER_FLAG}",
        GOCACHE=str(cache),
        GOCACHEPROG="",
        GOMODCACHE=request["dependencies"],
        CGO_ENABLED="1" if request["cgo"] else "0",
    )
    if os.environ.get("GOWORK") != "off":
        os.environ.pop("GOWORK", None)
    # Otherwise every `go` writes counters, and starts a process to report them.
    telemetry = Path.home() / ".config" / "go" / "telemetry"
    telemetry.mkdir(parents=True, exist_ok=True)
    (telemetry / "mode").write_text("off")


def build_cache() -> Path:
    return Path.home() / ".cache" / "go-build"


def build_flags(driver: Driver) -> list[str]:
    """Return the flags with which everything is compiled, which put the probe in."""
    overlay = write_overlay(Path(driver.request["goroot"]), Path.home() / "probe")
    return [f"-overlay={overlay}", *driver.request["build_flags"]]


def run_go(driver: Driver, arguments: list[str], folder: str | Path) -> "subprocess.CompletedProcess[bytes]":
    """Run `go` in a folder, and capture its two streams."""
    processors = min(len(os.sched_getaffinity(0)), _MAX_BUILD_PROCESSORS)
    variables = {**os.environ, "GOMAXPROCS": str(processors), "GOGC": "400", "PWD": str(folder)}
    program = f"{driver.request['goroot']}/bin/go"
    return driver.run([program, *arguments], cwd=folder, env=variables, capture_output=True)


def _fill_cache(cache: Path, earlier_caches: list[Path]) -> None:
    """Make a build cache that has the entries of read-only ones. Go may write an index entry again, so it is copied."""
    cache.mkdir(parents=True)
    (cache / "trim.txt").write_text(str(int(time.time())))  # so that Go removes no entry for its age
    for earlier in earlier_caches:
        for folder in earlier.glob("??/"):
            _add_entries(str(folder), f"{cache}/{folder.name}")


def _add_entries(earlier: str, folder: str) -> None:
    """Add the entries of one folder of an earlier cache. Every run adds hundreds, for which `Path` is too slow."""
    os.makedirs(folder, exist_ok=True)
    for name in set(os.listdir(earlier)).difference(os.listdir(folder)):
        if name.endswith("-a"):
            with open(f"{earlier}/{name}", "rb") as entry, open(f"{folder}/{name}", "xb") as copy:
                copy.write(entry.read())
        else:
            os.symlink(f"{earlier}/{name}", f"{folder}/{name}")
