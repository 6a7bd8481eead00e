"""The driver that compiles packages of the standard library and of modules, and hands back the new cache entries.

It sees no exhibit's source, and runs none of the code that it compiles. The request has `packages`, and the `versions`
of the modules that hold any of them.
"""

import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .go_command import build_cache, build_flags, prepare_go, run_go

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver


def main(driver: Driver) -> None:
    prepare_go(driver)
    cache = build_cache()
    given = set(cache.glob("??/*"))
    folder = Path.home() / "module"
    folder.mkdir()
    versions = driver.request["versions"]
    requirements = [f"require {path} {version}" for path, version in versions.items()]
    # If a module asked for a later Go than this line, Go would look for go.mod files that the exhibit has no need of.
    go_line = f"go {_own_version(Path(driver.request['goroot']))}"
    (folder / "go.mod").write_text("\n".join(["module exf.invalid/precompile", go_line, *requirements, ""]))
    done = run_go(driver, ["build", "-v", "-mod=mod", *build_flags(driver), *driver.request["packages"]], folder)
    sys.stderr.buffer.write(done.stderr)
    Path(driver.request["outputs"], "packages.txt").write_bytes(done.stderr)  # with -v, each that was compiled
    for entry in set(cache.glob("??/*")) - given:
        place = Path(driver.request["outputs"], entry.relative_to(cache))
        place.parent.mkdir(exist_ok=True)
        shutil.move(entry, place)
    # A module that fails here is left to each side's build, which can say what is wrong with it.
    was_killed = done.returncode < 0 or b"signal: killed" in done.stderr
    driver.exit(1 if was_killed or (done.returncode and not versions) else 0)


def _own_version(goroot: Path) -> str:
    """Return a toolchain's version as its go.mod files may state it, which before 1.21 is without a patch number."""
    match = re.match(r"go(1\.(\d+))[\w.]*", (goroot / "VERSION").read_text())
    assert match, "a toolchain is captured only if it states its version"
    return match[1] if int(match[2]) < 21 else match[0].removeprefix("go")
