"""The attestation of an `.eef` archive: a shared-key HMAC up to v3, and Ed25519 under a trust root in v4."""

import base64
import hashlib
import hmac
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.envelope.dsse import PAYLOAD_TYPE, signed_bytes
from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import Rejected, Untrusted, UsageError
from verifier.importers.exhibit_a.case import canonical, decode

T = TypeVar("T")
Statement = dict[str, Any]

PREDICATE_TYPES = "https://exhibit-a.dev/eef/v"
PROFILE = "eef-ed25519-v1"
_PURPOSE = "eef"
_MIN_HMAC_KEY_BYTES = 32
_MAX_FILE_BYTES = limits.MIB
_KEY_ID_PREFIX = bytes.fromhex("302a300506032b6570032100")  # of an Ed25519 public key in DER


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """The files with which the user asks for an archive's signature to be checked."""

    hmac_key: Path | None = None
    trust_root: Path | None = None
    trust_anchor: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.trust_root) != bool(self.trust_anchor):
            raise UsageError("bad-option", "--trust-root and --trust-anchor go together")

    @property
    def given(self) -> bool:
        return bool(self.hmac_key or self.trust_root)


class _Mac(Struct):
    algorithm: Literal["hmac-sha256"]
    value: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class _MacAttestation(Struct):
    statement: Statement
    signature: _Mac


class _Signature(Struct):
    sig: str


class _Envelope(Struct, rename="camel"):
    payload_type: str
    payload: str
    signatures: Annotated[list[_Signature], Meta(min_length=1, max_length=16)]


class _KeyValue(Struct):
    encoding: Literal["raw-base64"]
    value: bytes


class _Key(Struct, rename="camel"):
    algorithm: Literal["ed25519"]
    key_id: str
    public_key: _KeyValue
    status: Literal["active", "revoked"]


class _Policy(Struct, rename="camel"):
    policy_id: str
    profile: str
    purpose: str
    payload_type: str
    predicate_type: str
    publisher_id: str
    authorized_key_ids: list[str]
    threshold: Annotated[int, Meta(ge=1)]


class _Root(Struct, rename="camel"):
    schema_version: Literal["exhibit-a-trust-root/v1"]
    root_id: str
    root_version: int
    expires_at: Annotated[datetime, Meta(tz=True)]
    keys: list[_Key]
    policies: list[_Policy]


class _Anchor(Struct, rename="camel"):
    schema_version: Literal["exhibit-a-trust-anchor/v1"]
    root_id: str
    pinned_root_sha256: str
    minimum_root_version: int
    expected_policy_ids: dict[str, str]


def open_attestation(data: bytes, version: int, credentials: Credentials) -> Statement:
    """Return the statement in an archive's attestation, with its signature checked if there are credentials.

    Given any key, the signature has to hold under it, so no archive can pick a scheme that goes unchecked.
    """
    limits.enforce(len(data), _MAX_FILE_BYTES, "the size of the attestation")
    if version >= 4:
        if credentials.given and not credentials.trust_root:
            raise _wrong_scheme(version, "--trust-root")
        return _open_envelope(data, credentials)
    if credentials.given and not credentials.hmac_key:
        raise _wrong_scheme(version, "--hmac-key")
    return _open_mac(data, credentials.hmac_key)


def _wrong_scheme(version: int, option: str) -> Untrusted:
    return Untrusted("wrong-scheme", f"this is a v{version} archive, whose signature only {option} can check")


def _open_mac(data: bytes, key_file: Path | None) -> Statement:
    """Return the statement of an archive up to v3, with its HMAC checked if there is a key."""
    attestation = decode(data, _MacAttestation, "bad-envelope", "the attestation")
    if key_file:
        key = _read(key_file)
        if len(key) < _MIN_HMAC_KEY_BYTES:
            raise UsageError("bad-key", f"{key_file} has fewer than the {_MIN_HMAC_KEY_BYTES} bytes of an HMAC key")
        expected = hmac.new(key, canonical(attestation.statement), "sha256").hexdigest()
        if not hmac.compare_digest(expected, attestation.signature.value):
            hint = "the key is the file's exact bytes, a last newline included"
            raise Rejected("bad-signature", "the archive was altered, or signed with another key", hint)
    return attestation.statement


def _open_envelope(data: bytes, credentials: Credentials) -> Statement:
    """Return the statement of a v4 archive, with its signers and publisher checked if there is a trust root."""
    envelope = decode(data, _Envelope, "bad-envelope", "the attestation")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Rejected("wrong-type", "the attestation does not hold an in-toto statement")
    payload = _from_base64(envelope.payload)
    signatures = [_from_base64(signature.sig) for signature in envelope.signatures]
    policy = None
    if credentials.trust_root and credentials.trust_anchor:
        policy, keys = _policy(credentials.trust_root, credentials.trust_anchor)
        message = signed_bytes(PAYLOAD_TYPE, payload)
        count = 0
        for key in keys:
            if any(key.verifies(message, signature) for signature in signatures):
                count += 1
        if count < policy.threshold:
            raise Untrusted(
                "too-few-signers", f"{count} of the trust root's keys signed, and it asks for {policy.threshold}"
            )
    statement = strict_json.decode(payload, Statement, "bad-statement", "the statement")
    if canonical(statement) != payload:
        raise Rejected("bad-statement", "the statement is not in its canonical spelling")
    predicate = statement.get("predicate")
    if policy and not (isinstance(predicate, dict) and predicate.get("publisher") == {"id": policy.publisher_id}):
        raise Untrusted("wrong-publisher", f"the archive is not published by {policy.publisher_id}")
    return statement


def _policy(root_file: Path, anchor_file: Path) -> tuple[_Policy, set[PublicKey]]:
    """Return the trust root's policy that the anchor names, and the distinct keys that may sign under it."""
    data = _read(root_file)
    root = _trust_file(data, _Root, root_file)
    anchor = _trust_file(_read(anchor_file), _Anchor, anchor_file)
    is_pinned = anchor.pinned_root_sha256.removeprefix("sha256:") == hashlib.sha256(data).hexdigest()
    if not is_pinned or root.root_id != anchor.root_id or root.root_version < anchor.minimum_root_version:
        raise Untrusted("bad-trust-root", f"{root_file} is not the trust root that {anchor_file} pins")
    if root.expires_at <= datetime.now(UTC):
        raise Untrusted("bad-trust-root", f"{root_file} expired on {root.expires_at:%Y-%m-%d}")
    named = [each for each in root.policies if each.policy_id == anchor.expected_policy_ids.get(_PURPOSE)]
    kinds = [(each.purpose, each.profile, each.payload_type, each.predicate_type) for each in named]
    if kinds != [(_PURPOSE, PROFILE, PAYLOAD_TYPE, f"{PREDICATE_TYPES}4")]:
        raise Untrusted("bad-trust-root", f"{root_file} lacks the one policy for archives that {anchor_file} names")
    for key in root.keys:
        raw = key.public_key.value
        if len(raw) != 32 or key.key_id != f"sha256:{hashlib.sha256(_KEY_ID_PREFIX + raw).hexdigest()}":
            raise UsageError("bad-trust-file", f"in {root_file}, {key.key_id[:80]} is not the id of its key")
    [policy] = named
    revoked = {key.key_id for key in root.keys if key.status == "revoked"}
    allowed = set(policy.authorized_key_ids) - revoked
    return policy, {PublicKey(key.public_key.value) for key in root.keys if key.key_id in allowed}


def _trust_file(data: bytes, model: type[T], path: Path) -> T:
    try:
        return decode(data, model, "bad-trust-file", str(path))
    except Rejected as error:  # the archive is not at fault
        raise UsageError(error.reason, error.message) from None


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise UsageError("bad-key", f"{path} is too large to be a key or a trust file")
    return data


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, altchars=b"-_", validate=True)
    except ValueError:
        raise Rejected("bad-envelope", "the attestation is not in padded base64") from None
