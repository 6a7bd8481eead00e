"""The `Ecosystem` of every language whose environments are of the kind `layers`.

Checking an exhibit without a replay loads this module, so the code that installs is imported only by the methods that
need it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from exhibit_format.git.trees import Files, Tree
from exhibit_format.model.environment import LayersEnvironment, TreeRef
from exhibit_format.model.layers import TOOLCHAIN_ROLE, Layer
from verifier.ecosystems.interfaces import Download, EnvironmentSummary, FindBlobs, IndexResult, Installation
from verifier.ecosystems.layered.language import Language
from verifier.sandbox.context import Context

if TYPE_CHECKING:
    from verifier.ecosystems.layered.packages import Package


@dataclass(frozen=True)
class LayeredEcosystem:
    """Describes and installs the `layers` environments of one language."""

    language: Language

    @property
    def toolchain(self) -> str:
        return self.language.title

    def local_toolchains(self) -> list[str]:
        return self.language.local_toolchains()

    def describe(self, environment: LayersEnvironment) -> EnvironmentSummary:
        runtime = environment.runtime
        main_layer = _main_layer(environment)
        title, version = "a base system with Python", runtime.version
        if main_layer:
            is_of_language = main_layer.origin.recipe in self.language.recipes
            title = self.language.title if is_of_language else main_layer.name
            version = main_layer.origin.version or "of an unknown version"
        return EnvironmentSummary(
            toolchain=title,
            version=version,
            platform=runtime.platform,
            toolchain_blob=main_layer.pack if main_layer else runtime.pack,
            programs=runtime.programs,
            dependencies=(),
            build_dependencies=(),
            layers=tuple(layer for layer in environment.layers if layer is not main_layer),
            services=environment.services,
            base_blob=runtime.pack,
            dependency_tree=environment.dependencies,
            package_tree=environment.dependencies,
        )

    def install(
        self,
        environment: LayersEnvironment,
        find_blobs: FindBlobs,
        context: Context,
        *,
        own_toolchain: str | None = None,
    ) -> Installation:
        from verifier.ecosystems.layered.installation import install

        return install(self.language, environment, find_blobs, context, own_toolchain=own_toolchain)

    def blobs_for_replay(self, environment: LayersEnvironment, *, independent: bool) -> set[str]:
        digests = {environment.dependencies.pack} if environment.dependencies else set()
        if not independent:
            digests.add(environment.runtime.pack)
            digests.update(layer.pack for layer in environment.layers)
        return digests

    def with_builds(self, environment: LayersEnvironment, builds: Mapping[str, TreeRef]) -> LayersEnvironment:
        """Return the environment as it is, since this kind has no build trees."""
        return environment

    def build_differences(self, buggy_build: Files, fixed_build: Files) -> list[str]:
        return []

    def check_index(self, environment: LayersEnvironment, find_blobs: FindBlobs) -> dict[str, IndexResult]:
        from verifier.ecosystems.layered.packages import Dependencies

        if environment.dependencies is None:
            return {}
        dependencies = Dependencies(environment.dependencies, lambda digest: find_blobs({digest})[digest])
        return self.language.check_index(dependencies)

    def packages_in(self, tree: Tree) -> "Sequence[Package]":
        from verifier.ecosystems.layered.packages import read_package_list

        return read_package_list(tree)

    def downloader(self) -> Download:
        return self.language.downloader()

    def install_advice(self, environment: LayersEnvironment) -> str:
        summary = self.describe(environment)
        return f"install {summary.toolchain} {summary.version}"


def _main_layer(environment: LayersEnvironment) -> Layer | None:
    """Return the first layer that is a toolchain."""
    return next((layer for layer in environment.layers if layer.role == TOOLCHAIN_ROLE), None)
