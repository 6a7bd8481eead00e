"""The driver for `exf shell`, in which `go` works offline."""

from typing import TYPE_CHECKING

from .side import prepare_side

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver


def main(driver: Driver) -> None:
    prepare_side(driver)
    driver.shell()
