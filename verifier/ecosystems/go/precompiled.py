"""Compile what a test binary needs from the standard library and from modules, once for all sides and exhibits.

Each step adds a layer with entries for Go's build cache. The first two are the same for most projects. Go finds an
entry by the content of its sources, so a layer can save time but cannot change what is built.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from verifier.ecosystems.layered.installation import LayeredInstallation
from verifier.ecosystems.layered.jobs import DriverScript, driver_job
from verifier.sandbox.base import MountedLayer, System
from verifier.support.cache import cache_key, code_digest

GUEST = Path(__file__).with_name("guest")

_OF_EVERY_TEST = ("testing", "testing/internal/testdeps")
_OF_HTTP_TESTS = ("net/http", "net/http/httptest")
_CODE_THAT_COMPILES = ("precompile.py", "go_command.py", "probe.py", "probe.go")


class Imports(msgspec.Struct, frozen=True):
    """The packages that a test binary needs from outside the tree, and the versions of their modules."""

    standard: tuple[str, ...] = ()
    from_modules: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    can_start_go: bool = False  # whether the tests, the product or a module import a package that starts programs


@dataclass(frozen=True)
class Precompiler:
    """Makes the layers. `go_settings` is what `guest/go_command.py` needs, but for the earlier layers."""

    installation: LayeredInstallation
    go_settings: Mapping[str, object]

    def layers_for(self, imports: Imports) -> list[MountedLayer]:
        """Return layers that hold all these packages, compiling any that the cache lacks."""
        toolchain = self.installation.toolchain_system
        layers = [self._layer("go-testing", toolchain, [], _OF_EVERY_TEST, {})]
        if "net/http" in imports.standard:
            layers.append(self._layer("go-http", toolchain, layers, _OF_HTTP_TESTS, {}))
        compiled = {name for layer in layers for name in _packages_in(layer)}
        # What the standard library vendors comes with the packages that import it.
        standard = [name for name in imports.standard if not name.startswith("vendor/")]
        standard = [name for name in standard if name not in compiled and name != "unsafe"]
        if standard:
            layers.append(self._layer("go-library", toolchain, layers, standard, {}))
        if imports.from_modules:
            system = self.installation.system
            layers.append(self._layer("go-modules", system, layers, imports.from_modules, imports.versions))
        return layers

    def _layer(
        self,
        name: str,
        system: System,
        earlier: Sequence[MountedLayer],
        packages: Sequence[str],
        versions: Mapping[str, str],
    ) -> MountedLayer:
        compiled = [layer.mount for layer in earlier]
        request = {**self.go_settings, "compiled": compiled, "packages": packages, "versions": versions}
        script = DriverScript(folder=GUEST, module="precompile", request=request)
        key = cache_key(system.key, [layer.folder.name for layer in earlier])
        with_earlier = replace(system, key=key, layers=(*system.layers, *earlier))
        code = code_digest(*(GUEST / file for file in _CODE_THAT_COMPILES))
        return self.installation.prebuilt(name, [request, code], lambda: driver_job(with_earlier, script))


def _packages_in(layer: MountedLayer) -> list[str]:
    """Return the packages that were compiled for a layer. A stranger's toolchain may have written anything."""
    listing = layer.folder / "packages.txt"
    return listing.read_text(errors="replace").split() if listing.is_file() else []
