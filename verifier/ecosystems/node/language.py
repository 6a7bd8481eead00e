"""The verifier's half of JavaScript and TypeScript."""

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


class NodeLanguage:
    """The `Language` whose toolchain is Node.js, and whose dependencies are npm's tarballs."""

    title = "Node.js"
    recipes = ("node",)

    def local_toolchains(self) -> list[str]:
        from verifier.ecosystems.node.toolchain import installed_nodes

        return [f"{node.version} ({node.program})" for node in installed_nodes()]

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        from verifier.ecosystems.node.toolchain import capture_node, find_node, installed_nodes

        installed = [] if wanted else installed_nodes()
        if installed:
            return capture_node(nearest(packed.origin.version, installed, lambda node: node.version), context)
        return capture_node(find_node(wanted), context)

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        from verifier.ecosystems.node.layout import read_layout
        from verifier.ecosystems.node.unpacking import unpack

        unpack(dependencies, read_layout(dependencies, environment.project), folder)

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        from verifier.ecosystems.node import pins
        from verifier.ecosystems.node.declarations import Declarations
        from verifier.ecosystems.node.layout import read_layout

        layout = read_layout(dependencies, environment.project)
        declared = [Declarations.of(tree, environment.project) for tree in sides.trees.values()]
        for side in declared:
            pins.check_digests(dependencies, side)
            pins.check_own_names(layout, side)
        if exact:
            pins.check_layout(dependencies, layout, declared)

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        from verifier.ecosystems.node.index_check import check_index

        return check_index(dependencies)

    def downloader(self) -> Download:
        from verifier.ecosystems.node.index_check import downloader

        return downloader()
