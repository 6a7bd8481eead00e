"""Keys, and the short forms in which these tests put questions to exf."""

import subprocess

from tests.helpers.cli import Done, call
from tests.helpers.exhibits import key

OK = (0, "ok", None)


def ask(*args) -> Done:
    return call(*args, "--json")


def check(path, *options):
    """The exit code, status and reason of verifying without a replay."""
    return ask("verify", path, "--no-replay", *options).result


def untrusted(reason):
    return 4, "untrusted", reason


def usage(reason):
    return 2, "usage", reason


def line(name) -> str:
    return key(name).public_key.openssh


def fingerprint(name) -> str:
    return key(name).public_key.fingerprint


def key_file(folder, name):
    path = folder / f"{name}.key"
    path.touch(0o600)
    path.write_bytes(key(name).to_file_bytes())
    return path


def tool(*argv, stdin=b"") -> str:
    return subprocess.run(list(map(str, argv)), input=stdin, check=True, capture_output=True).stdout.decode()


def ssh_keygen(path, passphrase="", *options):
    tool("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-C", "a comment", "-f", path, *options)
    return path
