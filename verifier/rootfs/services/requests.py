"""How a service is asked for: by `NAME` or `NAME=PATH`, or by a description in a project's settings.

A description may be a stranger's. It names programs but no file of this machine, and its commands run only in the
sandbox.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from exhibit_format.errors import UsageError
from exhibit_format.model.fields import Argument, ProgramName, VariableName
from exhibit_format.model.layers import MAX_PROGRAMS, MAX_SERVICES, NAME, Argv, Commands, Name, Service
from verifier.rootfs.program_names import is_program_name
from verifier.rootfs.services.known import KNOWN_SERVERS, OTHER_NAMES

_IN_EVERY_RUNTIME = re.compile(r"sh|env|python[\d.]*")


class ServiceDescription(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """A service as a project describes it. For a known server, each field changes the customary one."""

    name: Name
    programs: Annotated[tuple[ProgramName, ...], Meta(max_length=MAX_PROGRAMS)] | None = None
    init: Commands | None = None
    start: Argv | None = None
    port: Annotated[int, Meta(ge=1024, le=65_535)] | None = None
    ready: Argv | None = None
    prepare: Commands | None = None
    env: dict[VariableName, Argument] = {}
    start_seconds: Annotated[int, Meta(ge=1, le=600)] | None = None

    def __post_init__(self) -> None:
        if self.name == "python":
            raise ValueError("the name python is taken")
        if _usual_name(self.name) in KNOWN_SERVERS:
            if self.programs is not None:
                raise ValueError(f"{self.name} brings its own programs")
        elif not self.start or not self.port:
            raise ValueError(f"{self.name} needs `start` and `port`")


@dataclass(frozen=True)
class WantedService:
    """A service, and where its layer comes from: a known server at `place` or wherever it is, or else `programs`."""

    service: Service
    place: str | None = None
    programs: tuple[str, ...] = ()


def is_service_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text))


def with_absolute_path(request: str) -> str:
    """Return `NAME=PATH` with its path made absolute, and any other request as it is."""
    name, _, place = request.partition("=")
    return f"{name}={os.path.abspath(os.path.expanduser(place))}" if place else request


def settle_services(requests: Iterable[str | ServiceDescription]) -> list[WantedService]:
    """Return the services that the requests ask for, each once and in the order of first mention."""
    descriptions: dict[str, ServiceDescription | None] = {}
    places: dict[str, str] = {}
    for request in requests:
        if isinstance(request, ServiceDescription):
            descriptions[_usual_name(request.name)] = request
            continue
        name, place = _name_and_place(request)
        descriptions.setdefault(name, None)
        if place:
            places[name] = place
    if len(descriptions) > MAX_SERVICES:
        raise UsageError("bad-option", f"an exhibit has room for {MAX_SERVICES} services")
    wanted = [_wanted(name, description, places.get(name)) for name, description in descriptions.items()]
    _check_ports([each.service for each in wanted])
    return wanted


def _usual_name(name: str) -> str:
    return OTHER_NAMES.get(name, name)


def _name_and_place(request: str) -> tuple[str, str]:
    typed_name, _, place = with_absolute_path(request).partition("=")
    name = _usual_name(typed_name.strip().lower())
    if not is_service_name(name) or "\0" in place:
        hint = "give the option once for each, as in --service redis --service postgres=/usr/local/pgsql"
        raise UsageError("bad-option", f"--service takes NAME or NAME=PATH, not {request!r}", hint)
    if place and name not in KNOWN_SERVERS:
        hint = "to carry a program of your own for it, use --program PATH, and give the service `programs = []`"
        raise UsageError("bad-option", f"--service takes a path only for {' and '.join(KNOWN_SERVERS)}", hint)
    return name, place


def _wanted(name: str, description: ServiceDescription | None, place: str | None) -> WantedService:
    if name in KNOWN_SERVERS:
        server = KNOWN_SERVERS[name]
        if not description:
            return WantedService(server.service(server.port), place)
        return WantedService(_as_described(server.service(description.port or server.port), description), place)
    if not description:
        hint = f"exf knows {' and '.join(KNOWN_SERVERS)}; describe any other in [tool.exf.service.{name}]"
        raise UsageError("bad-option", f"there is no service {name}", hint)
    assert description.start and description.port
    service = _as_described(Service(name=name, start=description.start, port=description.port), description)
    programs = _programs_started(service) if description.programs is None else description.programs
    return WantedService(service, programs=tuple(sorted(set(programs))))


def _as_described(service: Service, description: ServiceDescription) -> Service:
    """Return the service with the fields that the description gives. Its variables are added."""
    given = {
        field: value
        for field, value in asdict(description).items()
        if value is not None and field not in ("name", "programs", "env")
    }
    return replace(service, **given, env=service.env | description.env)


def _programs_started(service: Service) -> list[str]:
    """Return the programs that a service's commands start by name, and that a runtime does not have anyway."""
    commands = [*service.init, service.start, service.ready, *service.prepare]
    first_words = [command[0] for command in commands if command]
    return [word for word in first_words if is_program_name(word) and not _IN_EVERY_RUNTIME.fullmatch(word)]


def _check_ports(services: list[Service]) -> None:
    by_port: dict[int, str] = {}
    for service in services:
        first = by_port.setdefault(service.port, service.name)
        if first != service.name:
            message = f"the services {first} and {service.name} both have the port {service.port}"
            raise UsageError("bad-option", message, "give one of them another `port` in [tool.exf.service]")
