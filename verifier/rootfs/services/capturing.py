"""Capture the layers of services from this machine: for an author, or for an independent replay."""

from functools import partial

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Layer
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles
from verifier.rootfs.layers.capturing import CapturedLayer, capture_layer
from verifier.rootfs.program_names import is_installed
from verifier.rootfs.services.finding import require_server
from verifier.rootfs.services.known import KNOWN_SERVERS
from verifier.rootfs.services.requests import WantedService
from verifier.rootfs.services.server_files import KNOWN_FILES, PROGRAMS_RECIPE, program_files
from verifier.sandbox.base import LAYERS
from verifier.sandbox.context import Context

_ROLE = "service"


def capture_service(wanted: WantedService, context: Context) -> CapturedLayer | None:
    """Return the layer of a service, or None for one that needs only what the runtime has."""
    name = wanted.service.name
    if name in KNOWN_SERVERS:
        return _known_server(name, wanted.place, name, KNOWN_SERVERS[name].mount, context)
    if not wanted.programs:
        return None
    mount = f"{LAYERS}/{name}"
    if any(server.mount == mount for server in KNOWN_SERVERS.values()):
        mount += "-service"
    return _programs(wanted.programs, name, mount, context)


def capture_own_service(packed: Layer, context: Context) -> CapturedLayer:
    """Return a layer that is made from this machine's files as `packed` was made from its author's."""
    recipe = packed.origin.recipe
    if recipe in KNOWN_SERVERS:
        return _known_server(recipe, None, packed.name, packed.mount, context)
    if recipe == PROGRAMS_RECIPE:
        return _programs(packed.origin.programs, packed.name, packed.mount, context)
    message = f"this exf cannot make a layer of its own by the recipe {recipe}, which {packed.name} has"
    raise CannotRun("unsupported-kind", message, "replay it with its own toolchain, or use a later exf")


def _known_server(recipe: str, place: str | None, name: str, mount: str, context: Context) -> CapturedLayer:
    server = require_server(recipe, place)

    def gather(source: FileSystem) -> LayerFiles:
        return KNOWN_FILES[recipe](source, server, mount)

    return capture_layer(gather, [recipe, ascii(server)], context, name=name, role=_ROLE, mount=mount)


def _programs(programs: tuple[str, ...], name: str, mount: str, context: Context) -> CapturedLayer:
    for program in programs:
        if not is_installed(program):
            message = f"the service {name} needs {program}, which is in no system folder of this machine"
            raise CannotRun("no-service", message, "install it with your system's package manager", {"service": name})
    gather = partial(program_files, programs=programs, mount=mount)
    return capture_layer(gather, [PROGRAMS_RECIPE, programs], context, name=name, role=_ROLE, mount=mount)
