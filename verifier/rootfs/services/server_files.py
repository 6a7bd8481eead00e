"""Which files of an installation go into a service's layer. No setting and no data of this machine's is among them."""

import posixpath
import re
import stat
from collections.abc import Iterator, Sequence

from exhibit_format.errors import CannotRun
from exhibit_format.model.layers import Origin
from verifier.rootfs.builder import RootBuilder
from verifier.rootfs.filesystem import FileSystem
from verifier.rootfs.layers.building import LayerFiles, finish_layer, start_layer
from verifier.rootfs.programs import add_programs
from verifier.rootfs.relocation import SHARED_PREFIXES

PROGRAMS_RECIPE = "programs"

_REDIS_PROGRAMS = ("server", "cli", "sentinel")

_POSTGRES_NEEDED = ("postgres", "initdb", "pg_isready")
_POSTGRES_PROGRAMS = re.compile(
    r"postgres|postmaster|psql|pgbench|pg_\w+|(init|create|drop|cluster|reindex|vacuum)db|(create|drop)user"
)
# The next two choose within folders that conda shares among all its packages.
_POSTGRES_DATA = re.compile(
    r"""postgres\.\w+ | [\w-]+\.sql | (postgresql|pg_\w+)\.conf\.sample | sql_features\.txt
    | (extension|timezone|timezonesets|tsearch_data)(/.*)?""",
    re.VERBOSE,
)
_POSTGRES_MODULE = re.compile(r"(libpqwalreceiver|(?!lib)[\w.-]+)\.so")
# The compiler of queries would treble the size, and the languages would need their interpreters.
_POSTGRES_LEFT_OUT = re.compile(r"llvmjit|plperl|plpython|pltcl")
# Debian and SUSE keep each version's programs apart, and its data in the same place under `share`.
_VERSIONED_HOME = re.compile(r"(?P<prefix>.*)/lib/(?P<name>postgresql/?[\d.]+)")
_POSTGRES_VERSION = re.compile(rb"postgres \(PostgreSQL\) (\d[\w.]*)")


def postgres_files(source: FileSystem, server: str, mount: str) -> LayerFiles:
    """Return PostgreSQL's programs, modules and data. They keep their places, since they find each other by those."""
    real_server = source.resolve(server) or server
    programs = posixpath.dirname(real_server)
    home = posixpath.dirname(programs)
    versioned = _VERSIONED_HOME.fullmatch(home)
    prefix = versioned["prefix"] if versioned else home
    data_folders = [f"{prefix}/share/{versioned['name']}"] if versioned else _with_subfolders(source, f"{home}/share")
    data = _folder_with(source, "postgres.bki", data_folders, server)
    module_folders = [*_with_subfolders(source, f"{home}/lib"), *_with_subfolders(source, f"{home}/lib64")]
    modules = _folder_with(source, "plpgsql.so", module_folders, server)

    def moved(path: str) -> str:
        return mount + path.removeprefix(prefix)

    root = start_layer(source, real_server, prefix, mount)
    for name in filter(_POSTGRES_PROGRAMS.fullmatch, source.listing(programs)):
        place = moved(f"{programs}/{name}")
        real = source.find_file(f"{programs}/{name}")
        if real and root.add_program(place, real, of_toolchain=True):
            root.add_link(f"{mount}/bin/{name}", place)
    _require_programs(root, mount, _POSTGRES_NEEDED, server)
    for name in filter(_POSTGRES_MODULE.fullmatch, source.listing(modules)):
        real = source.find_file(f"{modules}/{name}")
        if real and not _POSTGRES_LEFT_OUT.search(name):
            root.add_program(moved(f"{modules}/{name}"), real, of_toolchain=True)

    files = source.walk(data, lambda path: not _POSTGRES_DATA.fullmatch(path))
    for path, real in _own_files(source, prefix, files):
        root.add_bytes(moved(f"{data}/{path}"), source.read(real))
    if prefix not in SHARED_PREFIXES:  # otherwise it reads the runtime's time zones
        zones = source.walk(f"{prefix}/share/zoneinfo", lambda path: path in ("localtime", "posix", "right"))
        for path, real in _own_files(source, prefix, zones):
            root.add_bytes(f"{mount}/share/zoneinfo/{path}", source.read(real))

    version = _POSTGRES_VERSION.search(source.read(real_server))
    return finish_layer(root, Origin(recipe="postgres", version=version[1].decode() if version else None))


def redis_files(source: FileSystem, server: str, mount: str) -> LayerFiles:
    """Return the programs of Redis or of Valkey, under the names of Redis."""
    folder, name = posixpath.split(server)
    real_server = source.resolve(server) or server
    family = "valkey" if "valkey" in posixpath.basename(real_server) + name else "redis"
    root = start_layer(source, real_server, posixpath.dirname(posixpath.dirname(real_server)), mount)
    for program in _REDIS_PROGRAMS:
        real = real_server if program == "server" else source.find_file(f"{folder}/{family}-{program}")
        place = f"{mount}/bin/redis-{program}"
        if real and root.add_program(place, real, of_toolchain=True):
            root.add_link(f"{mount}/bin/{family}-{program}", place)
    _require_programs(root, mount, ["redis-server"], server)
    return finish_layer(root, Origin(recipe="redis", programs=(f"{family}-server",)))


def program_files(source: FileSystem, programs: Sequence[str], mount: str) -> LayerFiles:
    """Return programs of the system by name, with what `--program` would carry for each."""
    # Any program of the system shows which loader and which machine the others have.
    root = start_layer(source, source.resolve("/bin/sh") or "/bin/sh", "/usr", mount)
    add_programs(root, programs)
    return finish_layer(root, Origin(recipe=PROGRAMS_RECIPE, programs=tuple(programs)))


KNOWN_FILES = {"postgres": postgres_files, "redis": redis_files}


def _with_subfolders(source: FileSystem, folder: str) -> list[str]:
    """Return a folder, and those within it that are named after PostgreSQL."""
    named_after_it = [name for name in source.listing(folder) if name.startswith(("postgres", "pgsql"))]
    return [folder, *(f"{folder}/{name}" for name in named_after_it)]


def _folder_with(source: FileSystem, file: str, folders: Sequence[str], server: str) -> str:
    for folder in folders:
        if source.find_file(f"{folder}/{file}"):
            return folder
    raise _incomplete(f"the installation of {server} has no {file} in any of the usual places")


def _own_files(source: FileSystem, prefix: str, files: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield those files that the installation offers to every user. A link out of it may lead to local settings."""
    real_prefix = (source.resolve(prefix) or prefix).rstrip("/")
    for path, real in files:
        is_private = prefix in SHARED_PREFIXES and not source.mode(real) & stat.S_IROTH
        if real.startswith(f"{real_prefix}/") and not is_private:
            yield path, real


def _require_programs(root: RootBuilder, mount: str, names: Sequence[str], server: str) -> None:
    for name in names:
        if not root.has(f"{mount}/bin/{name}"):
            raise _incomplete(f"the installation of {server} has no {name}, or lacks a library that it loads")


def _incomplete(message: str) -> CannotRun:
    return CannotRun("no-service", message, "if you are packing, name another one with --service NAME=PREFIX")
