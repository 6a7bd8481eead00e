"""The driver of `exf shell` for a command. The side is as it was committed, and not built."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver


def main(driver: "Driver") -> None:
    driver.shell()
