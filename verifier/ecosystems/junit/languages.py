"""The verifier's half of the ecosystems `maven` and `command`."""

from pathlib import Path
from typing import TYPE_CHECKING

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import LayersEnvironment
from exhibit_format.model.layers import Layer
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Download, IndexResult
from verifier.ecosystems.junit.layout import Artifact, artifact_at, is_version_list
from verifier.ecosystems.nearest import nearest
from verifier.sandbox.context import Context

if TYPE_CHECKING:
    from verifier.ecosystems.layered.packages import Dependencies, Package
    from verifier.rootfs.layers.capturing import CapturedLayer


class MavenLanguage:
    """A JDK and Maven, with jars and poms as they were published."""

    title = "Java"
    recipes = ("jdk", "maven")

    def local_toolchains(self) -> list[str]:
        from verifier.ecosystems.junit.toolchains import installed_jdks

        return list(map(str, installed_jdks()))

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        return _capture_own(packed, wanted, context)

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        """Write a local repository. Of the files that are no package, only lists of versions go into it."""
        from verifier.support import guest_files

        _check_paths(dependencies)
        writer = guest_files.writer_for(folder)
        for package in dependencies.packages:
            writer.file(package.path, [dependencies.read(package.path)])
        for path in filter(is_version_list, dependencies.tree.files):
            # A local repository keeps such a list under the name of the mirror that it came from.
            writer.file(path.removesuffix(".xml") + "-exf.xml", [dependencies.read(path)])

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        """Accept, since a pom pins no hashes. Maven itself finds each version by its path."""

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        from concurrent.futures import ThreadPoolExecutor

        from verifier.ecosystems.junit.maven_settings import MavenSettings
        from verifier.ecosystems.junit.repository import PARALLEL_REQUESTS, RepositoryClient

        _check_paths(dependencies)
        client = RepositoryClient(MavenSettings())

        def compare(package: "Package") -> IndexResult:
            published = client.download(package.path)
            if published is None:
                return "built" if package.built else "not-listed"
            return "matches" if published == dependencies.read(package.path) else "differs"

        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
            results = pool.map(compare, dependencies.packages)
            return {package.path: result for package, result in zip(dependencies.packages, results, strict=True)}

    def downloader(self) -> Download:
        from verifier.ecosystems.junit.repository import downloader

        return downloader()


class CommandLanguage:
    """The tools that an author's own commands start. It has no dependencies but what the commits hold."""

    title = "Build tools"
    recipes = ("jdk", "cmake")

    def local_toolchains(self) -> list[str]:
        import shutil

        return [path for path in map(shutil.which, ("cc", "cmake", "make")) if path]

    def capture_own(self, packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
        if wanted and packed.origin.recipe != "jdk":
            message = f"exf takes {packed.name} from PATH, so it cannot choose {wanted}"
            raise CannotRun("no-toolchain", message, "use --toolchain local")
        return _capture_own(packed, wanted, context)

    def lay_out(self, dependencies: "Dependencies", environment: LayersEnvironment, folder: Path) -> None:
        from verifier.ecosystems.layered.packages import bad_dependencies

        raise bad_dependencies("the ecosystem command has none")

    def check_pins(
        self, dependencies: "Dependencies", environment: LayersEnvironment, sides: Sides, *, exact: bool
    ) -> None:
        """Accept, since there are no dependencies."""

    def check_index(self, dependencies: "Dependencies") -> dict[str, IndexResult]:
        return {package.path: "not-listed" for package in dependencies.packages}

    def downloader(self) -> Download:
        from verifier.ecosystems.layered.packages import bad_dependencies

        raise bad_dependencies("the ecosystem command has none")


def _capture_own(packed: Layer, wanted: str | None, context: Context) -> "CapturedLayer":
    """Return this machine's Maven, CMake or JDK. Of several JDKs, it is the nearest to the packed one."""
    from verifier.ecosystems.junit import toolchains

    if packed.origin.recipe == toolchains.MAVEN_RECIPE:
        return toolchains.capture_maven(context)
    if packed.origin.recipe == toolchains.CMAKE_RECIPE:
        return toolchains.capture_cmake(context)
    version = (packed.origin.version or "").removeprefix("1.")  # Java 8 calls itself 1.8
    best = nearest(version, toolchains.find_jdks(wanted), lambda jdk: jdk.version.removeprefix("1."))
    return toolchains.capture_jdk(best, context)


def _check_paths(dependencies: "Dependencies") -> None:
    """Raise Rejected unless each package lies where Maven looks for one of its name and version."""
    from verifier.ecosystems.layered.packages import bad_dependencies

    for package in dependencies.packages:
        if artifact_at(package.path) != Artifact(package.name, package.version):
            raise bad_dependencies(f"{package.path!r} is not a path of {package.name!r} {package.version!r}")
