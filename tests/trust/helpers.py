"""exf in this process, which is what keeps these tests cheap."""

import io
import subprocess
from contextlib import redirect_stderr, redirect_stdout

from tests.support.cli import Done
from tests.support.exhibits import key
from verifier.cli.main import run

OK = (0, "ok", None)


def call(*args) -> Done:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = run([str(each) for each in args])
    assert code != 70, err.getvalue()
    return Done(code, out.getvalue(), err.getvalue())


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
