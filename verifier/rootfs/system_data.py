"""The data files of a Linux system that a runtime carries, since ordinary tests take them for granted."""

from collections.abc import Callable

from verifier.rootfs.builder import RootBuilder
from verifier.sandbox.base import HOSTNAME, USER, USER_ID, Places

ZONEINFO = "/usr/share/zoneinfo"

# Public tables that a distribution ships. Nothing that describes the author's own machine is copied from /etc.
_COPIED_TABLES = ("mime.types", "services", "protocols")
_TERMINALS = (
    "ansi", "dumb", "linux", "screen", "screen-256color", "tmux", "tmux-256color", "vt100", "vt220", "xterm",
    "xterm-256color", "xterm-color",
)  # fmt: skip
# For a system that has no such tables, as many images do not.
_SERVICES = {
    "echo": 7, "ftp": 21, "ssh": 22, "telnet": 23, "smtp": 25, "domain": 53, "http": 80, "pop3": 110, "ntp": 123,
    "imap": 143, "snmp": 161, "ldap": 389, "https": 443, "submission": 587, "ldaps": 636, "imaps": 993, "pop3s": 995,
    "mysql": 3306, "postgresql": 5432, "amqp": 5672, "redis": 6379,
}  # fmt: skip
_PROTOCOLS = {"ip": 0, "icmp": 1, "igmp": 2, "tcp": 6, "udp": 17, "ipv6": 41, "ipv6-icmp": 58, "sctp": 132}


def add_system_data(root: RootBuilder) -> None:
    """Add time zones, the C.UTF-8 locale, terminal descriptions and the files of /etc."""
    _add_zones_and_locale(root)
    _add_terminals(root)
    for name in _COPIED_TABLES:
        real = root.source.find_file(f"/etc/{name}", f"/usr/etc/{name}")
        if real:
            root.add_bytes(f"/etc/{name}", root.source.read(real))
    for name, lines in _etc_files().items():  # a copied table stays in its place
        root.add_bytes(f"/etc/{name}", "".join(line + "\n" for line in lines).encode())


def _add_zones_and_locale(root: RootBuilder) -> None:
    def copy(place: str, folder: str, skip: Callable[[str], bool] = lambda _: False) -> None:
        for path, real in root.source.walk(folder, skip):
            root.add_bytes(f"{place}/{path}", root.source.read(real))

    for folder in (ZONEINFO, f"{root.toolchain.relocation.prefix}/share/zoneinfo"):
        # `localtime` would give away the author's zone; the two folders repeat all the others.
        copy(ZONEINFO, folder, lambda path: path in ("localtime", "posix", "right"))
    for name in ("C.utf8", "C.UTF-8"):
        copy("/usr/lib/locale/C.utf8", f"/usr/lib/locale/{name}")


def _add_terminals(root: RootBuilder) -> None:
    """Add terminal descriptions. curses needs them, and without them some builds of readline always complain."""
    relocation = root.toolchain.relocation
    for name in _TERMINALS:
        # Each build of curses files them either by their first letter or by its code.
        for folder in (name[0], f"{ord(name[0]):x}"):
            entry = f"terminfo/{folder}/{name}"
            real = root.source.find_file(f"{relocation.prefix}/share/{entry}", f"/usr/share/{entry}", f"/lib/{entry}")
            if not real:
                continue
            for prefix in ("/usr", relocation.new_prefix):  # an installation's own curses looks only under its prefix
                root.add_bytes(f"{prefix}/share/{entry}", root.source.read(real))


def _etc_files() -> dict[str, list[str]]:
    """Return the lines of each file of /etc that exf writes itself."""
    return {
        "passwd": [
            "root:x:0:0:root:/root:/bin/sh",
            f"{USER}:x:{USER_ID}:{USER_ID}:{USER}:{Places().home}:/bin/sh",
            "nobody:x:65534:65534:nobody:/nonexistent:/bin/false",
        ],
        "group": ["root:x:0:", f"{USER}:x:{USER_ID}:", "nogroup:x:65534:"],
        "hostname": [HOSTNAME],
        "mailname": [f"{HOSTNAME}.invalid"],  # from which a program makes up the user's address, as git does to commit
        "hosts": ["127.0.0.1 localhost", "::1 localhost ip6-localhost", f"127.0.0.1 {HOSTNAME}"],
        "os-release": ["NAME=Linux", "ID=linux", "PRETTY_NAME=Linux"],  # the defaults of os-release(5)
        "shells": ["/bin/sh"],
        "host.conf": ["multi on"],
        "nsswitch.conf": [f"{database}: files" for database in ("passwd", "group", "hosts", "services", "protocols")],
        "services": [f"{name} {port}/{kind}" for name, port in _SERVICES.items() for kind in ("tcp", "udp")],
        "protocols": [f"{name} {number} {name.upper()}" for name, number in _PROTOCOLS.items()],
    }
