"""The verifier's half of Go."""

from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.layers import Layer
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.ecosystems.nearest import nearest
from verifier.sandbox.context import Context

if TYPE_CHECKING:  # checking an exhibit without a replay must not pay for these imports
    from verifier.ecosystems.layered.packages import Dependencies
    from verifier.rootfs.layers.capturing import CapturedLayer


class GoLanguage:
    """Implements `layered.language.Language`."""

    title = "Go"
    recipes = ("go",)

    def local_toolchains(self) -> list[str]:
        from verifier.ecosystems.go.toolchains import installed_toolchains

        return [f"{toolchain.version} ({toolchain.root})" for toolchain in installed_toolchains()]

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        from verifier.ecosystems.go.toolchains import capture_toolchain, find_toolchain, installed_toolchains

        installed = [] if wanted else installed_toolchains()
        if installed:
            return capture_toolchain(nearest(packed.origin.version, installed, lambda each: each.version), context)
        return capture_toolchain(find_toolchain(wanted), context)

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        from verifier.ecosystems.go.modules import write_module_cache

        write_module_cache(dependencies, folder)

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        """Check the hashes. Go itself builds with no other versions than a side's go.mod selects."""
        from verifier.ecosystems.go.modules import check_sums

        check_sums(dependencies, environment.project, sides)

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        from verifier.ecosystems.go.proxy_check import compare_with_proxy

        return compare_with_proxy(dependencies)

    def downloader(self) -> Download:
        from verifier.ecosystems.go.proxy_check import downloader

        return downloader()
