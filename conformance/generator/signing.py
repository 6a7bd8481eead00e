"""Test keys and envelopes (spec §4.1). A key is derived from its name, so none is stored and none is secret."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nacl.signing import SigningKey

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


def b64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Key:
    public: bytes
    sign: Callable[[bytes], bytes]

    @property
    def wire(self) -> bytes:
        return b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + self.public

    @property
    def text(self) -> str:
        return f"ssh-ed25519 {b64(self.wire)}"

    @property
    def fingerprint(self) -> str:
        return "SHA256:" + b64(hashlib.sha256(self.wire).digest()).rstrip("=")


def key(name: str) -> Key:
    secret = SigningKey(hashlib.sha256(f"exf conformance key: {name}".encode()).digest())
    return Key(bytes(secret.verify_key), lambda message: secret.sign(message).signature)


AUTHOR, WITNESS, SECOND_WITNESS, STRANGER = map(key, ("author", "witness", "second witness", "stranger"))


def envelope(payload: bytes, signer: Key, payload_type: str = PAYLOAD_TYPE) -> dict[str, Any]:
    kind = payload_type.encode()
    signature = signer.sign(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    signatures = [{"keyid": signer.text, "sig": b64(signature)}]
    return {"payloadType": payload_type, "payload": b64(payload), "signatures": signatures}


def grant(holder: Key, role: str, options: str = "", name: str | None = None) -> str:
    """A line of a trust file."""
    return f'{name or role}@example.org namespaces="exf-{role}"{options and ","}{options} {holder.text}\n'
