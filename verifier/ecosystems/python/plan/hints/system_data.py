"""Name what the tests missed of an ordinary Linux system, other than a program."""

import os
import re
from pathlib import Path

from verifier.ecosystems.planning import Symptoms

_MAX_LOG_BYTES = 200_000

# By a pattern that the failure, the reason for a skip or the log matches.
_HINTS = {
    r"unsupported locale setting|cannot change locale|(?i:\blocale\b.{0,40}\bnot (available|installed|supported))": (
        "the tests ask for a locale, and an exhibit has only C, POSIX and C.UTF-8: use one of those, or a library "
        "that brings its own locale data, such as Babel"
    ),
    r"No time zone found with key": (
        "the tests ask for a time zone that the exhibit's /usr/share/zoneinfo lacks: add --with tzdata"
    ),
    r"unable to get local issuer certificate|/etc/(ssl|pki)/|\b(get_ca_certs|cert_store_stats)\(": (
        "the tests may need the system's CA certificates, which an exhibit leaves out since they can be private: "
        "add --with certifi and load `certifi.where()`, or keep a certificate among the test files"
    ),
    r"setupterm: could not find terminal": (
        "the tests ask for a terminal type that the exhibit's terminfo lacks: add --env TERM=xterm"
    ),
    r"get(pw|gr)(nam|uid|gid)\(\): \w+ not found": (
        "the tests look up an account or a group that the exhibit's /etc/passwd and /etc/group lack: "
        "use root, nobody or the current user"
    ),
    r"OSError: (service/proto|port/proto|protocol) not found": (
        "the tests look up a name that is not in /etc/services or /etc/protocols, which are copied from the system "
        "that Python came from: install them there (the package netbase on Debian), or use the number"
    ),
    r"cannot open shared object file|Error loading shared library|\bfind_library\(": (
        "the tests may need a system library, and an exhibit's ldconfig lists for `find_library` only those that "
        "Python and the programs load: add a wheel that bundles it with --with, or a program that loads it with "
        "--program"
    ),
}
_MIME_HINT = (
    "the tests may need /etc/mime.types, which the system that Python came from lacks: install it there (the package "
    "media-types on Debian, mailcap on Fedora), or call `mimetypes.add_type`"
)
_SYSTEM_FILE = re.compile(r"No such file or directory: b?'(/(?:etc|sys|usr/share|usr/lib|var/lib)/[^'\0]+)'")


def missing_system_data(symptoms: Symptoms) -> str | None:
    """Return a hint if the tests missed something that an exhibit does not carry."""
    root = symptoms.system.root
    messages = [*symptoms.load_errors, *symptoms.failures]
    # A log also has what other tests said, so the chosen tests' own words come first.
    hint = hint_for("\n".join([*messages, *symptoms.skips]), root)
    if hint or not messages:
        return hint
    logs = [log[-_MAX_LOG_BYTES:].decode(errors="replace") for log in symptoms.logs]
    return hint_for("\n".join(logs), root)


def hint_for(text: str, root: Path) -> str | None:
    """Return a hint if `text` shows that a test missed something in the runtime at `root`."""
    for pattern, hint in _HINTS.items():
        if re.search(pattern, text):
            return hint
    if re.search(r"\bmimetypes\b|\bguess_(type|extension)\(", text) and not (root / "etc/mime.types").exists():
        return _MIME_HINT
    for path in _SYSTEM_FILE.findall(text):
        if os.path.exists(path):
            return f"the tests read {path}, which an exhibit does not carry: keep a copy among the test files"
    return None
