"""The servers that exf knows by name: where they are installed, and how they are customarily run for tests."""

from collections.abc import Callable

from msgspec import Struct

from exhibit_format.model.layers import Service


class KnownServer(Struct, frozen=True, kw_only=True):
    """A server that `--service NAME` carries and starts."""

    title: str
    mount: str
    port: int
    programs: tuple[str, ...]  # the names that the server itself may have
    folders: tuple[str, ...]  # patterns for where distributions keep it, other than among the system's programs
    packages: tuple[str, str]  # its names for apt and for dnf
    service: Callable[[int], Service]  # for a port


def _postgres(port: int) -> Service:
    settings = (
        f"--port={port}",
        "--unix_socket_directories=/tmp",
        "--fsync=off",
        "--restart_after_crash=off",  # so that a crash ends the server, and cannot pass for a failing test
    )
    return Service(
        name="postgres",
        init=(("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--pgdata=data"),),
        start=("postgres", "-D", "data", *settings),
        port=port,
        ready=("pg_isready", "--host=127.0.0.1", f"--port={port}"),
        env={
            "DATABASE_URL": f"postgresql://postgres:postgres@localhost:{port}/postgres",
            "PGHOST": "localhost",
            "PGPORT": str(port),
            "PGUSER": "postgres",
            "PGPASSWORD": "postgres",
            "PGDATABASE": "postgres",
        },
    )


def _redis(port: int) -> Service:
    return Service(
        name="redis",
        start=("redis-server", "--port", str(port), "--save", ""),
        port=port,
        env={"REDIS_URL": f"redis://localhost:{port}/0"},
    )


KNOWN_SERVERS = {
    "postgres": KnownServer(
        title="PostgreSQL",
        mount="/opt/pg",  # short, since it has to fit where the programs spell their old prefix, such as /opt/conda
        port=5432,
        programs=("postgres",),
        folders=("/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/lib/postgresql*/bin", "/usr/local/pgsql/bin"),
        packages=("postgresql", "postgresql-server"),
        service=_postgres,
    ),
    "redis": KnownServer(
        title="Redis or Valkey",
        mount="/opt/redis",
        port=6379,
        programs=("redis-server", "valkey-server"),
        folders=(),
        packages=("redis-server", "valkey"),
        service=_redis,
    ),
}
OTHER_NAMES = {"postgresql": "postgres", "valkey": "redis"}
