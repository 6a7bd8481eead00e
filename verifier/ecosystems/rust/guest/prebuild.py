"""Compile a package's dependencies, from an outline of the project that has its manifests and no code."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from . import cargo

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver

_UNIT = re.compile(r"-([0-9a-f]{16})\b")


def main(driver: Driver) -> None:
    """Hand back the compiled dependencies. What fails to compile is left out, and the side's own build reports it."""
    shutil.copytree(Path(driver.request["inputs"], "outline"), driver.work, dirs_exist_ok=True)
    cargo.configure(driver)
    cargo.add_lock(driver)
    package = os.path.join(driver.work, driver.request["package"])
    driver.run([*cargo.test_command(driver), "--no-run"], cwd=package, stdout=subprocess.DEVNULL)

    target = cargo.target_folder(driver)
    units = _units_of_dependencies(target, driver.request["own_packages"])
    for path in list(target.rglob("*")):
        relative = path.relative_to(target)
        if path.is_file() and units.intersection(_UNIT.findall(str(relative))):
            copy = Path(driver.request["outputs"], relative)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, copy)


def _units_of_dependencies(target: Path, own_packages: list[str]) -> set[str]:
    """Return the hash by which cargo names each thing that it compiled from a crate."""
    units = set()
    for fingerprint in target.glob("*/.fingerprint/*"):
        package, _, unit = fingerprint.name.rpartition("-")
        if package not in own_packages:
            units.add(unit)
    return units
