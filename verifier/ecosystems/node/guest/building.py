"""Run a side's build commands, and hand back what they made."""

import os
import shlex
import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver


def build(driver: Driver) -> NoReturn:
    """Run the commands, and copy each file that they made or wrote to into the outputs."""
    before = {path: os.stat(path).st_ctime_ns for path in _regular_files(driver.work)}
    for argv in driver.request["build"]:
        print(f"$ {shlex.join(argv)}", flush=True)
        status = driver.run(argv).returncode
        if status != 0:
            driver.exit(status)
    for path in _regular_files(driver.work):
        if before.get(path) != os.stat(path).st_ctime_ns:
            copy = os.path.join(driver.request["outputs"], os.path.relpath(path, driver.work))
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy(path, copy)
    driver.exit(0)


def _regular_files(top: str) -> Iterator[str]:
    """Yield the files below a folder, except for links and what is in `node_modules`."""
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != "node_modules"]
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isfile(path) and not os.path.islink(path):
                yield path
