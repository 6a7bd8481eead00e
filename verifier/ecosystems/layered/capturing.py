"""Capture the base and the layers of an environment from this machine: for an author, or for an independent replay."""

from collections.abc import Sequence
from dataclasses import dataclass

from exhibit_format.errors import CannotRun
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import Runtime
from exhibit_format.model.layers import Layer
from verifier.ecosystems import registry
from verifier.ecosystems.layered.language import Language
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.sandbox.context import Context
from verifier.toolchains.own_layers import capture_own

LOCAL = "local"  # in place of a version or a path: this machine's toolchain that is nearest to the packed one


@dataclass(frozen=True)
class CapturedBase:
    """The base as a statement describes it, and the blob in the cache that holds its files."""

    runtime: Runtime
    blob: BlobFile


def capture_base(programs: Sequence[str], context: Context) -> CapturedBase:
    """Return the base: exf's own CPython, the C library, a shell and the core utilities, with `programs` added."""
    return CapturedBase(*registry.capture_supervisor_runtime(programs, context))


def capture_own_layers(
    packed: Sequence[Layer], language: Language, wanted: str, context: Context
) -> list[CapturedLayer]:
    """Return layers of this machine's files in place of `packed`. `wanted` is a version, a path or `LOCAL`."""
    has_toolchain_to_choose = any(layer.origin.recipe in language.recipes for layer in packed)
    if wanted != LOCAL and not has_toolchain_to_choose:
        message = f"this exhibit uses only the system's programs, so there is no toolchain to replace with {wanted}"
        raise CannotRun("no-toolchain", message, f"use --toolchain {LOCAL}")

    def capture(layer: Layer) -> CapturedLayer:
        if layer.origin.recipe in language.recipes:
            return language.capture_own(layer, None if wanted == LOCAL else wanted, context)
        return capture_own(layer, context)

    return [capture(layer) for layer in packed]
