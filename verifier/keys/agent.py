"""Signing through ssh-agent, whose signature is plain Ed25519 over the bytes that it is given."""

import os
import socket
import sys
from collections.abc import Collection
from dataclasses import dataclass

from exhibit_format.envelope.keys import SIGNATURE_BYTES, PublicKey
from exhibit_format.errors import CannotRun, UsageError

# The agent protocol's message numbers.
_REQUEST_IDENTITIES = b"\x0b"
_IDENTITIES_ANSWER = b"\x0c"
_SIGN_REQUEST = b"\x0d"
_SIGN_RESPONSE = b"\x0e"

_NO_FLAGS = bytes(4)
_MAX_MESSAGE_BYTES = 256 * 1024
_TIMEOUT_SECONDS = 120  # an agent may ask its owner first


@dataclass(frozen=True)
class AgentKey:
    """A signer whose private key stays in ssh-agent."""

    public_key: PublicKey

    def sign(self, message: bytes) -> bytes:
        """Return the agent's signature of the message, after checking it."""
        answer = _ask(_SIGN_REQUEST + _with_length(self.public_key.wire) + _with_length(message) + _NO_FLAGS)
        signature = answer[-SIGNATURE_BYTES:]
        if not answer.startswith(_SIGN_RESPONSE) or not self.public_key.verifies(message, signature):
            hint = "it may be locked, or hold the key for certain hosts only; see `ssh-add -l`"
            raise CannotRun("agent-refused", f"ssh-agent did not sign with {self.public_key.fingerprint}", hint)
        return signature


def find_in_agent(fingerprints: Collection[str]) -> AgentKey | None:
    """Return the agent's first Ed25519 key that has one of these fingerprints, or None."""
    answer = _ask(_REQUEST_IDENTITIES)
    rest = answer[5:] if answer.startswith(_IDENTITIES_ANSWER) else b""  # past the number of keys
    while rest:
        wire, rest = _split_string(rest)
        _comment, rest = _split_string(rest)
        try:
            key = PublicKey.from_wire(wire)
        except UsageError:
            continue  # another type of key, or a certificate
        if key.fingerprint in fingerprints:
            return AgentKey(key)
    return None


def _ask(request: bytes) -> bytes:
    """Send one message to the agent, and return its answer."""
    if sys.platform == "win32":
        raise UsageError("no-agent", "exf cannot use ssh-agent on Windows", "name the private key's file with --key")
    hint = "start ssh-agent and `ssh-add` the key, or name the private key's file with --key"
    address = os.environ.get("SSH_AUTH_SOCK")
    if not address:
        raise UsageError("no-agent", "signing with a public key takes ssh-agent, and SSH_AUTH_SOCK is not set", hint)
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
            connection.settimeout(_TIMEOUT_SECONDS)
            connection.connect(address)
            connection.sendall(_with_length(request))
            length = int.from_bytes(answers.read(4))
            return answers.read(min(length, _MAX_MESSAGE_BYTES))
    except OSError as error:
        raise CannotRun(
            "no-agent", f"ssh-agent does not answer at {address}: {error.strerror or error}", hint
        ) from None


def _with_length(data: bytes) -> bytes:
    """Return the data as an SSH string, which begins with its length."""
    return len(data).to_bytes(4) + data


def _split_string(data: bytes) -> tuple[bytes, bytes]:
    """Return the SSH string at the start of the data, and what follows it."""
    end = 4 + int.from_bytes(data[:4])
    return data[4:end], data[end:]
