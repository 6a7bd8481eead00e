"""Signing through ssh-agent, whose signature is plain Ed25519 over the bytes that it is given."""

import os
import socket
from collections.abc import Collection
from dataclasses import dataclass

from exhibit_format.envelope.keys import SIGNATURE_BYTES, PublicKey
from exhibit_format.errors import CannotRun, UsageError

_LIST, _KEYS, _SIGN, _SIGNATURE = b"\x0b", b"\x0c", b"\x0d", b"\x0e"
_NO_FLAGS = bytes(4)
_MAX_MESSAGE_BYTES = 256 * 1024
_PATIENCE_SECONDS = 120  # an agent may ask its owner first


@dataclass(frozen=True)
class AgentKey:
    public_key: PublicKey

    def sign(self, message: bytes) -> bytes:
        answer = _ask(_SIGN + _string(self.public_key.wire) + _string(message) + _NO_FLAGS)
        signature = answer[-SIGNATURE_BYTES:]
        if not answer.startswith(_SIGNATURE) or not self.public_key.verifies(message, signature):
            hint = "it may be locked, or hold the key for certain hosts only; see `ssh-add -l`"
            raise CannotRun("agent-refused", f"ssh-agent did not sign with {self.public_key.fingerprint}", hint)
        return signature


def find_in_agent(fingerprints: Collection[str]) -> AgentKey | None:
    answer = _ask(_LIST)
    rest = answer[5:] if answer.startswith(_KEYS) else b""  # past the number of keys
    while rest:
        wire, rest = _split(rest)
        _comment, rest = _split(rest)
        try:
            key = PublicKey.from_wire(wire)
        except UsageError:
            continue  # another type of key, or a certificate
        if key.fingerprint in fingerprints:
            return AgentKey(key)
    return None


def _ask(request: bytes) -> bytes:
    hint = "start ssh-agent and `ssh-add` the key, or name the private key's file with --key"
    if not (address := os.environ.get("SSH_AUTH_SOCK")):
        raise UsageError("no-agent", "signing with a public key takes ssh-agent, and SSH_AUTH_SOCK is not set", hint)
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
            connection.settimeout(_PATIENCE_SECONDS)
            connection.connect(address)
            connection.sendall(_string(request))
            return answers.read(min(int.from_bytes(answers.read(4)), _MAX_MESSAGE_BYTES))
    except OSError as error:
        raise CannotRun(
            "no-agent", f"ssh-agent does not answer at {address}: {error.strerror or error}", hint
        ) from None


def _string(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def _split(data: bytes) -> tuple[bytes, bytes]:
    end = 4 + int.from_bytes(data[:4])
    return data[4:end], data[end:]
