"""Exhibit A's files, built from their description and without the reader's code."""

import base64
import hashlib
import hmac
import json
import zipfile

from nacl.signing import SigningKey

from tests.helpers.cli import BUGGY, FIXED, TEST

HMAC_KEY = b"k" * 31 + b"\n"
KEYS = [SigningKey(bytes([number]) * 32) for number in range(3)]
IN_TOTO, PUBLISHER = "application/vnd.in-toto+json", "https://example.org/publisher"
ARGV = ["python3", "-m", "pytest", "-x", "-q", "test_case.py"]
CASE = {
    "id": "0123456789ab",
    "repo": "nowhere",
    "created_at": "2026-06-01T12:00:00.5+00:00",
    "claim_text": "An unknown SKU has no stock ✓",
    "test_file": {"path": "test_case.py", "code": TEST, "language": "python", "framework": "pytest"},
    "run_command": " ".join(ARGV),
    "evidence": {"fail_log": "F", "pass_log": ".", "fail_signature": "KeyError: 'x'", "reruns": 5},
    "minimization": {"reduction_ratio": 0.25},
    "verdict": "VERIFIED",
}
SOURCES = {"target": BUGGY, "base": {"shop.py": FIXED["shop.py"]}}


def spelled(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def line(value):
    return spelled(value) + b"\n"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def b64(data):
    return base64.b64encode(data).decode()


def archive(version=2, *, case=CASE, sources=SOURCES, altered=None, predicate=None, signers=KEYS[:1]):
    """The entries of an archive. `altered` ones are put in before it is signed, and None takes one out."""
    start = "python@sha256:00" if version == 4 else "python:3.12-slim"
    replay = {"command_argv": ARGV, "expected_signature": "KeyError: 'x'", "reruns": 5, "verdict": case["verdict"]}
    entries = {"case.json": line(case), "reproduce.json": line(replay)}
    entries["Dockerfile"] = f"FROM {start}\nCMD ".encode() + line(ARGV)
    for name in ("fail", "pass", "control", "bisect", "existing_suite"):
        entries[f"logs/{name}_log.txt"] = case["evidence"].get(f"{name}_log", "").encode()
    for folder, files in sources.items():
        files = files | {"test_case.py": case["test_file"]["code"]}
        entries |= {f"sources/{folder}/{path}": text.encode() for path, text in files.items()}
    shared = {"case_id": case["id"]} | ({"claim_type": "bug_flip"} if version > 1 else {})
    said = {"verdict": case["verdict"], "created_at": case["created_at"]}
    if version == 3:
        entries["connector_receipts.json"] = receipts = line({"receipts": [{}]})
        shared |= {
            "receipt_schema": "connector-receipts/v1",
            "receipt_count": 1,
            "receipt_root_sha256": sha256(receipts),
        }
    if version == 4:
        image = {"reference": "python", "digest": "sha256:00"}
        entries["environment.json"] = line({"schemaVersion": "eef-replay-environment/v1", "image": image})
        said |= {"claimType": "bug_flip", "format": "eef/v4", "signatureProfile": "eef-ed25519-v1"}
        said["publisher"] = {"id": PUBLISHER}
    entries = {name: data for name, data in (entries | (altered or {})).items() if data is not None}
    listing = {name: {"sha256": sha256(data), "size": len(data)} for name, data in entries.items()}
    manifest = line(shared | {"format": f"eef/v{version}", "entries": listing})
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "manifest.json", "digest": {"sha256": sha256(manifest)}}],
        "predicateType": f"https://exhibit-a.dev/eef/v{version}",
        "predicate": shared | said | (predicate or {}),
    }
    return entries | {"manifest.json": manifest, "attestation.json": line(attestation(statement, version, signers))}


def attestation(statement, version, signers):
    payload = spelled(statement)
    if version < 4:
        value = hmac.new(HMAC_KEY, payload, "sha256").hexdigest()
        return {"statement": statement, "signature": {"algorithm": "hmac-sha256", "value": value}}
    message = f"DSSEv1 {len(IN_TOTO)} {IN_TOTO} {len(payload)} ".encode() + payload
    sigs = [base64.urlsafe_b64encode(key.sign(message).signature).decode() for key in signers]
    return {"payloadType": IN_TOTO, "payload": b64(payload), "signatures": [{"keyid": "", "sig": sig} for sig in sigs]}


def write_zip(path, entries, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as out:
        for name, data in entries.items():
            out.writestr(name, data)
    return path


def trust_files(folder, *, threshold=1, status="active", root=None, anchor=None):
    """A root that authorises the first two keys, and its anchor."""
    raws = [bytes(key.verify_key) for key in KEYS]
    ids = ["sha256:" + sha256(bytes.fromhex("302a300506032b6570032100") + raw) for raw in raws]
    keys = [
        {
            "algorithm": "ed25519",
            "keyId": name,
            "publicKey": {"encoding": "raw-base64", "value": b64(raw)},
            "status": status,
        }
        for name, raw in zip(ids, raws, strict=True)
    ]
    policy = {"policyId": "p", "profile": "eef-ed25519-v1", "purpose": "eef", "payloadType": IN_TOTO}
    policy |= {"predicateType": "https://exhibit-a.dev/eef/v4", "publisherId": PUBLISHER}
    policy |= {"authorizedKeyIds": ids[:2], "threshold": threshold}
    fields = {"schemaVersion": "exhibit-a-trust-root/v1", "rootId": "https://example.org/root", "rootVersion": 2}
    data = line(fields | {"expiresAt": "2999-01-01T00:00:00Z", "keys": keys, "policies": [policy]} | (root or {}))
    pin = {"schemaVersion": "exhibit-a-trust-anchor/v1", "rootId": fields["rootId"], "pinnedRootSha256": sha256(data)}
    pin |= {"minimumRootVersion": 2, "expectedPolicyIds": {"eef": "p"}} | (anchor or {})
    (folder / "root.json").write_bytes(data)
    (folder / "anchor.json").write_bytes(line(pin))
    return {"trust_root": folder / "root.json", "trust_anchor": folder / "anchor.json"}
