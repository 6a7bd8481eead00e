"""Prepare a side's tree for the `go` command. The request has `package` and `module_folders`, within the tree."""

from pathlib import Path
from typing import TYPE_CHECKING

from .go_command import prepare_go, run_go
from .packages import add_modules_of_tests

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver


def prepare_side(driver: Driver) -> None:
    """Set `go` up, and give the side the modules that only the tests require."""
    prepare_go(driver)
    for folder in driver.request["module_folders"]:
        add_modules_of_tests(Path(driver.work, folder), lambda arguments, cwd: run_go(driver, arguments, cwd).stdout)


def package_folder(driver: Driver) -> Path:
    return Path(driver.work, driver.request["package"])
