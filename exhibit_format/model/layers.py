"""Layers and services, which an environment of any language may have (spec §22)."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from exhibit_format.model.fields import Argument, GitId, ProgramName, Sha256, VariableName

MAX_PROGRAMS = 64
MAX_SERVICES = 8
TOOLCHAIN_ROLE = "toolchain"
NAME = "[a-z][a-z0-9_-]{0,31}"

Name = Annotated[str, Meta(pattern=rf"^{NAME}$(?!\n)")]
MountPath = Annotated[str, Meta(pattern=rf"^/opt/(?!python$){NAME}$(?!\n)")]  # /opt/python is the runtime's
Argv = Annotated[tuple[Argument, ...], Meta(min_length=1)]
Commands = Annotated[tuple[Argv, ...], Meta(max_length=16)]


class Origin(Struct, frozen=True, kw_only=True):
    """What a layer was made from, on the author's word. `recipe` tells a verifier how to make one of its own."""

    recipe: Name
    programs: Annotated[tuple[ProgramName, ...], Meta(max_length=MAX_PROGRAMS)] = ()
    version: Argument | None = None


class Layer(Struct, frozen=True, kw_only=True):
    """A tree that the tests see read-only at `mount`, with programs in `bin` and libraries in `lib`."""

    name: Name
    role: Name
    mount: MountPath
    pack: Sha256
    tree: GitId
    origin: Origin


class Service(Struct, frozen=True, kw_only=True):
    """A server that is started afresh for each run.

    The commands of `init` run first, and then `start`, which has to stay in the foreground. The service is ready once
    `port` takes connections and `ready` succeeds. Then the commands of `prepare` run. The tests get `env`.
    """

    name: Name
    init: Commands = ()
    start: Argv
    port: Annotated[int, Meta(ge=1024, le=65_535)]
    ready: Argv | None = None
    prepare: Commands = ()
    env: dict[VariableName, Argument] = {}
    start_seconds: Annotated[int, Meta(ge=1, le=600)] = 60


class WithLayers(Struct, frozen=True, kw_only=True):
    """The fields that every kind of environment in which tests run has in common."""

    layers: Annotated[tuple[Layer, ...], Meta(max_length=16)] = ()
    services: Annotated[tuple[Service, ...], Meta(max_length=MAX_SERVICES)] = ()

    def __post_init__(self) -> None:
        _check_distinct([layer.name for layer in self.layers], "two layers have one name")
        _check_distinct([layer.mount for layer in self.layers], "two layers have one mount path")
        _check_distinct([service.name for service in self.services], "two services have one name")
        _check_distinct([service.port for service in self.services], "two services have one port")


def layers_of(environment: object) -> tuple[Layer, ...]:
    """Return the layers of an environment of any kind."""
    return environment.layers if isinstance(environment, WithLayers) else ()


def services_of(environment: object) -> tuple[Service, ...]:
    """Return the services of an environment of any kind."""
    return environment.services if isinstance(environment, WithLayers) else ()


def _check_distinct(values: Sequence[object], message: str) -> None:
    if len(set(values)) < len(values):
        raise ValueError(message)
