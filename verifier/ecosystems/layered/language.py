"""What a language tells the verifier, so that it can install a `layers` environment."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.layers import Layer
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.sandbox.context import Context

if TYPE_CHECKING:  # checking an exhibit without a replay must not pay for these imports
    from verifier.ecosystems.layered.packages import Dependencies
    from verifier.rootfs.layers.capturing import CapturedLayer


class Language(Protocol):
    """The verifier's half of one language. Only `check_index` and `downloader` use the network.

    Checking an exhibit without a replay loads it for its title, so its methods import what they need themselves.
    """

    @property
    def title(self) -> str:
        """The name for people of its toolchain, such as "Node.js"."""

    @property
    def recipes(self) -> Collection[str]:
        """The recipes of the layers that `capture_own` can make."""

    def local_toolchains(self) -> list[str]:
        """Return a short description of each toolchain on this machine that could be packed."""

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        """Return a layer of this machine's files in place of `packed`, for an independent replay.

        `wanted` is the user's version or path of the toolchain. None stands for the one nearest to the packed version.
        `packed` is a stranger's, so no path of this machine may be taken from it.
        """

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        """Fill an empty folder with what jobs are to see at `Places.dependencies`.

        The result is kept in the cache for the same dependencies and `environment.project`, so it may depend on nothing
        else. It is made again when a module beside the language's own changes. An exhibit without dependencies gets no
        call, and an empty folder.
        """

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        """Raise `pin_mismatch` if a dependency has other bytes than a side's lock file pins for that version.

        `exact` is for the exhibit's own sides, which may not be given other versions than they pin either. Other code,
        as in a bisection, runs with what is at hand.
        """

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        """Compare each package with this machine's registry, and return the results by the package's path."""

    def downloader(self) -> Download:
        """Return what downloads packages' archives from this machine's registry, for a thin exhibit."""
