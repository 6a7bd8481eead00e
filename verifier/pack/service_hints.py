"""Tell from how tests went wrong that they need a server, and which option supplies it.

These are the words of operating systems and of the servers' clients, which are alike in every language.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from exhibit_format.git.trees import Tree
from exhibit_format.model.layers import Service
from verifier.ecosystems.planning import Symptoms
from verifier.ecosystems.registry import ecosystem_for
from verifier.rootfs.services.finding import find_server, how_to_install
from verifier.rootfs.services.known import KNOWN_SERVERS
from verifier.trial.harness import Harness

_MAX_LOG_BYTES = 1 << 20
_MAX_SOURCE_BYTES = 1 << 20


@dataclass(frozen=True)
class _Signs:
    """How tests show that they need one of the known servers."""

    words: re.Pattern[str]  # by which people, variables and clients name it
    own_files: re.Pattern[str]  # an error about one of its programs or libraries
    address_variable: str


_SIGNS = {
    "postgres": _Signs(
        re.compile(r"postgres|psycopg|asyncpg|pgsql|(?<![a-z])pg(?:host|user|database|port|_|\b)", re.IGNORECASE),
        re.compile(r"libpq library not found|libpq\.so\S*: cannot open|[' ](?:initdb|pg_ctl|psql)(?:'|: not found)"),
        "DATABASE_URL",
    ),
    "redis": _Signs(
        re.compile(r"(?<![a-z])(?:redis|valkey)(?![a-z])", re.IGNORECASE),
        re.compile(r"[' ](?:redis|valkey)-(?:server|cli)(?:'|: not found)"),
        "REDIS_URL",
    ),
}
_SERVERS_BY_PORT = {
    **{server.port: name for name, server in KNOWN_SERVERS.items()},
    3306: "mysql",
    5672: "rabbitmq",
    9092: "kafka",
    9200: "elasticsearch",
    11211: "memcached",
    27017: "mongodb",
}
_REFUSED = re.compile(
    r"connection ?refused|ECONNREFUSED|Connect call failed|Cannot assign requested address|\.s\.PGSQL\.\d+",
    re.IGNORECASE,
)
_UNKNOWN_HOST = re.compile(r"Name or service not known|failure in name resolution|could not translate host name")
_WANTS_AN_ADDRESS = re.compile(r"(?i:(?<![a-z])dsn(?![a-z])|connection string)|\b[A-Z_]+_UR[LI]\b|\bPG[A-Z]{4,}\b")
_WANTS_A_SERVER = re.compile(r"\b(?:server|running|connect\w*|reachable|database)\b", re.IGNORECASE)
_ADDRESS_VARIABLE = re.compile(rb"""["']((?:[A-Z][A-Z0-9]*_)+(?:DSN|URL|URI))["']""")
_DATABASE = re.compile(r"(?i:(?<![a-z])dsn(?![a-z]))|DATABASE_UR[LI]|DB_UR[LI]")


def lacks_a_server(
    failures: Sequence[str], skips: Sequence[str], logs: Sequence[bytes], services: Sequence[Service]
) -> bool:
    """Return whether the tests were refused at a known port, or were skipped for want of a server's address."""
    return bool(_refused_servers(_text_of([*failures, *skips], logs), services) or _skips_for_an_address(skips))


def hint_on_services(symptoms: Symptoms, harness: Harness) -> str | None:
    """Return a hint if the tests that ran in this harness seem to need a server."""
    summary = ecosystem_for(harness.environment).describe(harness.environment)
    packages = [dependency.name for dependency in summary.dependencies]
    return service_hint(symptoms, summary.services, packages, harness.sides.is_test_file)


def service_hint(
    symptoms: Symptoms, services: Sequence[Service], packages: Iterable[str], is_test_file: Callable[[str], bool]
) -> str | None:
    """Return a hint if the tests seem to need a server. `packages` are the names of the environment's dependencies."""
    messages = [*symptoms.failures, *symptoms.load_errors]
    text = _text_of([*messages, *symptoms.skips], symptoms.logs)
    running = {service.name: service for service in services}

    refused = _refused_servers(text, services)
    if refused:
        ports = " and ".join(map(str, refused))
        return f"the tests connect to port {ports}, where nothing listens: {_how_to_add(list(refused.values()))}"
    for name, signs in _SIGNS.items():
        title = KNOWN_SERVERS[name].title
        if name not in running and signs.own_files.search(text):
            return f"the tests look for files of {title}: {_how_to_add([name])}"
        if _names_another_host(text, KNOWN_SERVERS[name].port, signs):
            advice = "" if name in running else f"{_how_to_add([name])}, and "
            return f"the tests look for {title} on another host: {advice}point them at localhost with --env"

    unset = [message for message in messages if _DATABASE.search(message) or "REDIS_URL" in message]
    reasons = "\n".join([*_skips_for_an_address(symptoms.skips), *_skips_for_a_server(symptoms.skips), *unset])
    meant = _server_meant(reasons, [*packages, *symptoms.tree.files])
    if not meant or (meant in running and not _skips_for_an_address(symptoms.skips)):
        return None
    steps = [] if meant in running else [_how_to_add([meant])]
    server = KNOWN_SERVERS[meant]
    service = running.get(meant) or server.service(server.port)
    variable = _variable_for_address(meant, reasons, symptoms.tree, is_test_file)
    if variable and variable not in service.env:
        steps.append(f"give them its address with --env {variable}={service.env[_SIGNS[meant].address_variable]}")
    return f"the tests seem to need a {server.title} server: {', and '.join(steps)}" if steps else None


def _text_of(messages: Sequence[str], logs: Sequence[bytes]) -> str:
    return "\n".join([*messages, *(log[-_MAX_LOG_BYTES:].decode(errors="replace") for log in logs)])


def _mentions_port(text: str, port: int) -> bool:
    """Return whether the text has the number as a port: after a host, a comma or the word, and not as a line's."""
    return bool(re.search(rf"(?:(?:localhost|\d|\]):|['\"], ?|port\W{{1,3}}|PGSQL\.){port}\b", text, re.IGNORECASE))


def _refused_servers(text: str, services: Sequence[Service]) -> dict[int, str]:
    """Return the name of the server for each known port that refused a connection and has no service."""
    if not _REFUSED.search(text):
        return {}
    served = {service.port for service in services}
    return {port: name for port, name in _SERVERS_BY_PORT.items() if port not in served and _mentions_port(text, port)}


def _names_another_host(text: str, port: int, signs: _Signs) -> bool:
    lines = [line for line in text.splitlines() if _UNKNOWN_HOST.search(line)]
    return any(f":{port}" in line or signs.words.search(line) for line in lines)


def _names_a_server(reason: str) -> bool:
    return any(signs.words.search(reason) for signs in _SIGNS.values())


def _skips_for_an_address(skips: Sequence[str]) -> list[str]:
    about_a_server = [reason for reason in skips if _DATABASE.search(reason) or _names_a_server(reason)]
    return [reason for reason in about_a_server if _WANTS_AN_ADDRESS.search(reason)]


def _skips_for_a_server(skips: Sequence[str]) -> list[str]:
    return [reason for reason in skips if _names_a_server(reason) and _WANTS_A_SERVER.search(reason)]


def _server_meant(reasons: str, names_in_project: Iterable[str]) -> str | None:
    """Return the known server that the reasons name. For a database that they do not name, the project may tell."""
    for name, signs in _SIGNS.items():
        if signs.words.search(reasons):
            return name
    if _DATABASE.search(reasons) and any(map(_SIGNS["postgres"].words.search, names_in_project)):
        return "postgres"
    return None


def _variable_for_address(name: str, reasons: str, tree: Tree, is_test_file: Callable[[str], bool]) -> str | None:
    """Return the variable that should hold a server's address: the one that the reasons name, or the tests most."""

    def suits(variable: str) -> bool:
        return bool(_SIGNS[name].words.search(variable) or (name == "postgres" and _DATABASE.search(variable)))

    in_reasons: list[str] = re.findall(r"\b(?:[A-Z][A-Z0-9]*_)+(?:DSN|URL|URI)\b", reasons)
    counts = Counter(filter(suits, in_reasons))
    if not counts:
        for path in filter(is_test_file, tree.files):
            if tree.is_file(path) and tree.size(path) <= _MAX_SOURCE_BYTES:
                counts.update(filter(suits, (found.decode() for found in _ADDRESS_VARIABLE.findall(tree.read(path)))))
    return counts.most_common(1)[0][0] if counts else None


def _how_to_add(names: Sequence[str]) -> str:
    """Return what to do so that these servers run beside the tests."""
    steps = []
    for name in names:
        if name not in KNOWN_SERVERS:
            steps.append(f"describe the server in [tool.exf.service.{name}] of pyproject.toml")
        elif find_server(name):
            steps.append(f"add --service {name}")
        else:
            steps.append(f"add --service {name}, which needs the server ({how_to_install(name)})")
    return ", and ".join(steps)
