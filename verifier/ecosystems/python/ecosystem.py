"""Python as an ecosystem: a CPython runtime, wheels, and projects that are built into wheels.

Checking an exhibit without a replay loads this module, so the code that installs or uses the network is imported only
by the methods that need it.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import UNSET
from msgspec.structs import replace

from exhibit_format.git.trees import Files, Tree
from exhibit_format.model.environment import PythonEnvironment, TreeRef, Wheel
from exhibit_format.model.flip import BUGGY
from exhibit_format.rules.python.build_trees import describe_differences
from exhibit_format.rules.python.environment import environment_of_side
from verifier.ecosystems.interfaces import (
    Dependency,
    Download,
    EnvironmentSummary,
    FindBlobs,
    IndexResult,
    Installation,
)
from verifier.sandbox.context import Context

if TYPE_CHECKING:
    from verifier.ecosystems.layered.packages import Package


class PythonEcosystem:
    """The `Ecosystem` for environments of the kind `cpython`."""

    toolchain = "Python"

    def local_toolchains(self) -> list[str]:
        from verifier.ecosystems.python.install.interpreters import list_interpreters

        descriptions = [f"{interpreter.version} ({interpreter.origin})" for interpreter in list_interpreters()]
        return list(dict.fromkeys(descriptions))

    def describe(self, environment: PythonEnvironment) -> EnvironmentSummary:
        runtime = environment.runtime
        return EnvironmentSummary(
            toolchain=self.toolchain,
            version=runtime.version,
            platform=runtime.platform,
            toolchain_blob=runtime.pack,
            programs=runtime.programs,
            dependencies=tuple(map(_as_dependency, _wheels_of_both_sides(environment))),
            build_dependencies=tuple(map(_as_dependency, environment.build_wheels)),
            crates_blob=None if environment.crates is UNSET else environment.crates.pack,
            package_tree=None if environment.crates is UNSET else environment.crates,
            layers=environment.layers,
            services=environment.services,
        )

    def install(
        self,
        environment: PythonEnvironment,
        find_blobs: FindBlobs,
        context: Context,
        *,
        own_toolchain: str | None = None,
    ) -> Installation:
        from verifier.ecosystems.python.installation import install

        return install(environment, find_blobs, context, own_python=own_toolchain)

    def blobs_for_replay(self, environment: PythonEnvironment, *, independent: bool) -> set[str]:
        digests = {wheel.sha256 for wheel in _wheels_of_both_sides(environment)}
        if not independent:
            digests.add(environment.runtime.pack)
            digests.update(layer.pack for layer in environment.layers)
        elif environment.projects:
            digests.update(wheel.sha256 for wheel in environment.build_wheels)
            if environment.crates is not UNSET:
                digests.add(environment.crates.pack)
        return digests

    def with_builds(self, environment: PythonEnvironment, builds: Mapping[str, TreeRef]) -> PythonEnvironment:
        return replace(environment, builds=dict(builds))

    def build_differences(self, buggy_build: Files, fixed_build: Files) -> list[str]:
        return describe_differences(buggy_build, fixed_build)

    def check_index(self, environment: PythonEnvironment, find_blobs: FindBlobs) -> dict[str, IndexResult]:
        from verifier.ecosystems.python.index.check import check_index

        wheels = dict.fromkeys([*_wheels_of_both_sides(environment), *environment.build_wheels])
        results: dict[str, IndexResult] = {finding.filename: finding.result for finding in check_index(list(wheels))}
        if environment.crates is not UNSET:
            from verifier.toolchains.crate_index import compare_with_registry
            from verifier.toolchains.crates import read_crates

            pack = find_blobs({environment.crates.pack})[environment.crates.pack]
            results.update(compare_with_registry(read_crates(environment.crates, pack)))
        return results

    def packages_in(self, tree: Tree) -> "list[Package]":
        from verifier.ecosystems.layered.packages import Package
        from verifier.toolchains.crate_index import CRATE_FILENAME

        names = filter(None, map(CRATE_FILENAME.fullmatch, [*tree.files, *tree.withheld]))
        return [Package(name=parts["name"], version=parts["version"], path=parts[0]) for parts in names]

    def downloader(self) -> Download:
        from verifier.ecosystems.python.index.downloads import downloader

        return downloader()

    def install_advice(self, environment: PythonEnvironment) -> str:
        from verifier.ecosystems.python.install.python_releases import install_command

        runtime = environment.runtime
        return f"install Python {runtime.version}, as with `{install_command(runtime.version.removesuffix('+'))}`"


def _wheels_of_both_sides(environment: PythonEnvironment) -> list[Wheel]:
    """Return the tests' wheels, followed by any that only the buggy side has."""
    buggy_wheels = environment_of_side(environment, BUGGY).wheels
    return [*environment.wheels, *(wheel for wheel in buggy_wheels if wheel not in environment.wheels)]


def _as_dependency(wheel: Wheel) -> Dependency:
    name, _, rest = wheel.filename.partition("-")
    version = rest.partition("-")[0]
    return Dependency(name=name, version=version, filename=wheel.filename, sha256=wheel.sha256, built=wheel.built)
