"""Start a shell in which `cargo test` works offline."""

from typing import TYPE_CHECKING

from . import cargo

if TYPE_CHECKING:
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .driver import Driver


def main(driver: Driver) -> None:
    cargo.configure(driver)
    cargo.add_lock(driver)
    driver.shell()
