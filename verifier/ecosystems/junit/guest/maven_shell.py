"""The driver of `exf shell` for Maven. It offers an `mvn` that is offline and leaves out the same plugins."""

import os
import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.maven import Maven
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver
    from .maven import Maven


def main(driver: Driver) -> None:
    maven = Maven(driver)
    script = maven.folder / "bin" / "mvn"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\nexec {shlex.join(maven.launcher())} "$@"\n')
    script.chmod(0o755)
    os.environ["PATH"] = f"{script.parent}:{os.environ['PATH']}"
    driver.shell()
