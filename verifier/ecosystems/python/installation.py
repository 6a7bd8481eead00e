"""Install a Python environment: as it was packed, or with one of this machine's interpreters."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import UNSET
from msgspec.structs import replace

from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment, Runtime, Wheel
from exhibit_format.model.flip import BUGGY
from exhibit_format.rules.python.build_trees import check_build_tree
from exhibit_format.rules.python.environment import environment_of_side
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import FindBlobs, Rebuilt
from verifier.ecosystems.layers import find_layers
from verifier.ecosystems.python.install.layers import importable_names, prepare_system
from verifier.sandbox.base import System
from verifier.sandbox.context import Context


@dataclass(frozen=True)
class _Installer:
    """Lays out sets of wheels for one runtime. `own_blob` holds that runtime if it is this machine's."""

    runtime: Runtime
    packed_runtime: Runtime
    own_blob: BlobFile | None
    find_blobs: FindBlobs
    context: Context

    def system(self, wheels: Sequence[Wheel], *, toolchain: bool = False) -> System:
        """Return the runtime with these wheels installed. `toolchain` also offers a compiler, for builds."""
        if self.own_blob:
            blobs = {**self._wheels_for_own_python(wheels), self.runtime.pack: self.own_blob}
        else:
            blobs = dict(self.find_blobs({self.runtime.pack, *(wheel.sha256 for wheel in wheels)}))
        context = self.context
        return prepare_system(
            self.runtime, wheels, blobs, context.sandbox, context.cache, context.progress, toolchain=toolchain
        )

    def _wheels_for_own_python(self, wheels: Sequence[Wheel]) -> Mapping[str, BlobFile]:
        """Return the wheels' blobs, or raise CannotRun if they will not work with this machine's interpreter."""
        from verifier.ecosystems.python.wheels.tags import check_tags

        check_tags(wheels, self.runtime, self.packed_runtime)
        blobs = self.find_blobs({wheel.sha256 for wheel in wheels})
        if self.runtime.minor_version != self.packed_runtime.minor_version:
            from verifier.ecosystems.python.wheels.wheel_needs import check_needs

            check_needs(wheels, blobs, self.runtime, self.packed_runtime)
        return blobs


@dataclass(frozen=True)
class PythonInstallation:
    """The `Installation` of a Python environment. The wheels for building are installed only if `build` needs them."""

    environment: PythonEnvironment
    system: System
    _installer: _Installer
    _buggy_system: System  # the same as `system`, unless the buggy side has its own wheels

    def for_side(self, side: str) -> "PythonInstallation":
        if side != BUGGY:
            return self
        environment = environment_of_side(self.environment, side)
        return dataclasses.replace(self, environment=environment, system=self._buggy_system)

    def for_other_code(self) -> "PythonInstallation":
        return self

    def build(self, sides: Sides, *, keep_environment: bool = False, exact_pins: bool = False) -> Rebuilt:
        if not self.environment.projects:
            return Rebuilt(self, {})
        from verifier.ecosystems.python.wheels.rebuild import rebuild

        environment, builds = rebuild(
            self.environment,
            sides,
            self._build_system,
            self.system,
            self._installer.context,
            crates=self._crates(),
            exact_pins=exact_pins,
            keep_import_paths=keep_environment,
        )
        return Rebuilt(dataclasses.replace(self, environment=environment), builds)

    @cached_property
    def _build_system(self) -> System:
        """The runtime with the wheels for building. Finding it in the cache looks at each of its files."""
        return self._installer.system(self.environment.build_wheels, toolchain=True)

    def _crates(self) -> dict[str, bytes]:
        from verifier.toolchains.crates import read_crates

        reference = self.environment.crates
        if reference is UNSET:
            return {}
        return read_crates(reference, self._installer.find_blobs({reference.pack})[reference.pack])

    def check_builds(self, sides: Sides, builds: Mapping[str, Tree]) -> None:
        for side, build in builds.items():
            installed = self.for_side(side)
            taken_names = importable_names(installed.system)
            tracked = sides.trees[side].files
            check_build_tree(build.files, tracked, installed.environment, sides.is_test_file, taken_names=taken_names)


def install(
    packed: PythonEnvironment, find_blobs: FindBlobs, context: Context, *, own_python: str | None = None
) -> PythonInstallation:
    """Install the runtime and the wheels. `own_python` names an interpreter here to use in place of the packed one."""
    if own_python:
        runtime, own_blob = _capture(own_python, packed.runtime, context)
    else:
        context.sandbox.require_platform(packed.runtime.platform)
        runtime, own_blob = packed.runtime, None
    installer = _Installer(runtime, packed.runtime, own_blob, find_blobs, context)
    found = find_layers(packed.layers, find_blobs, context, own=bool(own_python))
    system = found.added_to(installer.system(packed.wheels), context)
    buggy_wheels = environment_of_side(packed, BUGGY).wheels
    buggy_system = system if buggy_wheels == packed.wheels else found.added_to(installer.system(buggy_wheels), context)
    return PythonInstallation(replace(packed, runtime=runtime, layers=found.layers), system, installer, buggy_system)


def _capture(python: str, packed: Runtime, context: Context) -> tuple[Runtime, BlobFile]:
    """Return a runtime that is made from one of this machine's interpreters, and the blob that holds it."""
    from verifier.ecosystems.python.install.capture import capture_runtime
    from verifier.ecosystems.python.install.interpreters import choose_interpreter, nearest_interpreter

    interpreter = nearest_interpreter(packed.version) if python == "local" else choose_interpreter(python)
    # The author's programs could fake a flip as well as the author's Python could, so they are this machine's too.
    captured = capture_runtime(interpreter, context.cache, context.progress, packed.programs)
    return captured.runtime, captured.blob
