"""Make a layer from this machine's files in place of an exhibit's, by one of the recipes that all languages share."""

from exhibit_format.model.layers import Layer
from verifier.rootfs.layers.capturing import CapturedLayer
from verifier.rootfs.layers.libraries import LIBRARIES_RECIPE, capture_named_libraries
from verifier.rootfs.services.capturing import capture_own_service
from verifier.sandbox.context import Context
from verifier.toolchains.c_compiler import KINDS_BY_RECIPE, capture_c_compiler


def capture_own(packed: Layer, context: Context) -> CapturedLayer:
    """Return a layer that is made from this machine's files as `packed` was made from its author's."""
    if packed.origin.recipe == LIBRARIES_RECIPE:
        return capture_named_libraries(packed.origin.programs, context)
    if packed.origin.recipe in KINDS_BY_RECIPE:
        return capture_c_compiler(KINDS_BY_RECIPE[packed.origin.recipe], context)
    return capture_own_service(packed, context)
