"""Set up an exhibit's environment: as it was packed (sealed), or with this machine's Python and fresh builds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment, Runtime, Wheel
from exhibit_format.reader import Opened
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.python.install.layers import importable_names, prepare_system
from verifier.sandbox.base import System
from verifier.sandbox.context import Context
from verifier.trial.harness import Harness
from verifier.verify.blobs import gather_blobs, keep_for_thin_exhibits
from verifier.verify.options import ReplayOptions


@dataclass
class ReplayEnvironment:
    """An exhibit's Python and wheels, ready for its own states or for any other code."""

    opened: Opened
    options: ReplayOptions
    context: Context
    environment: PythonEnvironment = field(init=False)
    _own_runtime: dict[str, BlobFile] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(packed := self.opened.predicate.environment, PythonEnvironment):
            raise CannotRun("no-environment", "this exhibit was settled without a run, and has no environment")
        self.environment, self._packed_runtime = packed, packed.runtime
        if self.options.python:
            self.environment = replace(packed, runtime=self._capture(self.options.python))
        elif packed.runtime.platform != (here := self.context.sandbox.platform):
            message = f"it was packed for {packed.runtime.platform}, and this sandbox runs {here}"
            hint = f"try your own interpreter with --python {packed.runtime.minor_version}, or use --no-replay"
            raise CannotRun("wrong-platform", message, hint)
        self.system = self._system(self.environment.wheels)

    def harness(self) -> Harness:
        """For the exhibit's own states."""
        contents = self.opened.contents
        if self.options.python:
            return self.rebuilt_harness(contents.case.sides)
        return self._harness(self.environment, contents.case.sides, contents.builds)

    def rebuilt_harness(self, sides: Sides) -> Harness:
        """For any code. No build tree of the author's is used."""
        packed = self.environment
        if not packed.projects:
            return self._harness(packed, sides, {})
        from verifier.ecosystems.python.wheels.rebuild import rebuild

        tools = self._system(packed.build_wheels, toolchain=True)
        environment, builds = rebuild(packed, sides, tools, importable_names(self.system), self.context)
        return self._harness(environment, sides, builds)

    def _harness(self, environment: PythonEnvironment, sides: Sides, builds: Mapping[str, Tree]) -> Harness:
        return Harness(self.context.sandbox, self.system, environment, self.opened.predicate.run, sides, builds)

    def _system(self, wheels: Sequence[Wheel], *, toolchain: bool = False) -> System:
        context, runtime = self.context, self.environment.runtime
        if self.options.python:
            _check_wheels_fit(wheels, runtime, self._packed_runtime)
        wanted = {runtime.pack, *(wheel.sha256 for wheel in wheels)} - self._own_runtime.keys()
        blobs = gather_blobs(self.opened, wanted, self.options.blob_folders, context.cache)
        if runtime.minor_version != self._packed_runtime.minor_version:
            from verifier.ecosystems.python.wheels.wheel_needs import check_needs

            check_needs(wheels, blobs, runtime, self._packed_runtime)
        at_hand = blobs | self._own_runtime
        system = prepare_system(
            runtime, wheels, at_hand, context.sandbox, context.cache, context.progress, toolchain=toolchain
        )
        keep_for_thin_exhibits(blobs.values(), context.cache)
        return system

    def _capture(self, python: str) -> Runtime:
        from verifier.ecosystems.python.install.capture import capture_runtime
        from verifier.ecosystems.python.install.interpreters import choose_interpreter

        # The author's programs could fake a flip as well as the author's Python could, so they are this machine's too.
        context, programs = self.context, self._packed_runtime.programs
        captured = capture_runtime(choose_interpreter(python), context.cache, context.progress, programs)
        self._own_runtime = {captured.runtime.pack: captured.blob}
        return captured.runtime


def _check_wheels_fit(wheels: Sequence[Wheel], runtime: Runtime, packed: Runtime) -> None:
    major, minor = map(int, runtime.minor_version.split("."))
    machine = runtime.platform.partition("-")[2]
    for wheel in wheels:
        *_, pythons, abi, platforms = ["", "", *wheel.filename.removesuffix(".whl").split("-")]
        oldest = {f"cp{major}{each}" for each in range(minor + 1)} & set(pythons.split("."))
        abi_fits = abi == "none" or f"cp{major}{minor}" in abi.split(".") or ("abi3" in abi.split(".") and oldest)
        if not abi_fits or not (platforms == "any" or machine in platforms):
            message = f"{wheel.filename} cannot be used with Python {runtime.version} on {runtime.platform}"
            hint = f"use --python {packed.minor_version} on {packed.platform}"
            raise CannotRun("wrong-python" if not abi_fits else "wrong-platform", message, hint)
