"""The driver that runs the author's build commands on a side."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.ecosystems.junit.guest.builds import Build
    from verifier.ecosystems.layered.guest.driver import Driver
else:
    from .builds import Build
    from .driver import Driver


def main(driver: Driver) -> None:
    build = Build(driver)
    build.run_authors_steps()
    build.hand_back()
