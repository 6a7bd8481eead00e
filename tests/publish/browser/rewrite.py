"""Variations on the specification's example, signed again with its public seeds. Shares no code with a verifier."""

import base64
import hashlib
import json
import struct
import zipfile
import zlib
from pathlib import Path

from nacl.signing import SigningKey

EXAMPLE = Path(__file__).parents[3] / "spec" / "example.exf"
ENVELOPE = "statement.dsse.json"
PAYLOAD_TYPE = "application/vnd.in-toto+json"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def b64(data):
    return base64.b64encode(data).decode()


class Signer:
    def __init__(self, name):
        self.secret = SigningKey(hashlib.sha256(name.encode()).digest())
        wire = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(self.secret.verify_key)
        self.key = f"ssh-ed25519 {b64(wire)}"
        self.fingerprint = "SHA256:" + b64(hashlib.sha256(wire).digest()).rstrip("=")

    def envelope(self, statement):
        payload = json.dumps(statement).encode()
        signed = f"DSSEv1 {len(PAYLOAD_TYPE)} {PAYLOAD_TYPE} {len(payload)} ".encode() + payload
        signatures = [{"keyid": self.key, "sig": b64(self.secret.sign(signed).signature)}]
        return json.dumps({"payloadType": PAYLOAD_TYPE, "payload": b64(payload), "signatures": signatures}).encode()


AUTHOR, WITNESS, STRANGER = map(Signer, ["author", "witness", "stranger"])


class Draft:
    """The example without its attestation. Change `predicate` first: an attestation names the statement as it is."""

    def __init__(self):
        with zipfile.ZipFile(EXAMPLE) as example:
            members = {name: example.read(name) for name in example.namelist()}
        self.blobs = {name: data for name, data in members.items() if name.startswith("blobs/")}
        self.statement, self.witnessed = (
            json.loads(base64.b64decode(json.loads(data)["payload"]))
            for name, data in members.items()
            if name not in self.blobs
        )
        self.predicate = self.statement["predicate"]
        self.attestations = []

    def add_blob(self, data):
        self.blobs[f"blobs/{sha256(data)}"] = data
        self.predicate["blobs"].append(
            {"sha256": sha256(data), "size": len(data), "expanded_size": 0, "format": "wheel"}
        )
        self.predicate["blobs"].sort(key=lambda blob: blob["sha256"])

    def attest(self, signer, **said):
        subject = [{"name": "exhibit", "digest": {"sha256": sha256(json.dumps(self.statement).encode())}}]
        predicate = {**self.witnessed["predicate"], "witness": signer.key, **said}
        self.attestations.append(signer.envelope({**self.witnessed, "subject": subject, "predicate": predicate}))

    def write(self, path):
        attestations = sorted((f"attestations/{sha256(data)}.json", data) for data in self.attestations)
        members = [(ENVELOPE, AUTHOR.envelope(self.statement)), *sorted(self.blobs.items()), *attestations]
        path.write_bytes(container(members))
        return path


def container(members):
    body, centrals, full = bytearray(), bytearray(), 0xFFFFFFFF
    for name, data in members:
        shared = struct.pack("<5H3IH", 45, 0x800, 0, 0, 0x21, zlib.crc32(data), full, full, len(name))
        centrals += b"PK\1\2\x2d\3" + shared + struct.pack("<4H2I", 28, 0, 0, 0, 0x81A40000, full) + name.encode()
        centrals += struct.pack("<2H3Q", 1, 24, len(data), len(data), len(body))
        body += (
            b"PK\3\4" + shared + b"\x14\0" + name.encode() + struct.pack("<2H2Q", 1, 16, len(data), len(data)) + data
        )
    count = len(members)
    end64 = b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 0x32D, 45, 0, 0, count, count, len(centrals), len(body))
    locator = b"PK\6\7" + struct.pack("<IQI", 0, len(body) + len(centrals), 1)
    return body + centrals + end64 + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)
