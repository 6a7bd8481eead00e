"""An `.eef` archive, checked: its signature if there is a key, its hashes, and that its parts agree."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec import field as named

from exhibit_format import limits
from exhibit_format.envelope import strict_json
from exhibit_format.errors import CannotRun, Rejected, Untrusted
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.importers.exhibit_a.case import Case, decode, pytest_argv, read_case, verdict_name
from verifier.importers.exhibit_a.container import MAX_ENTRY_BYTES, read_entries
from verifier.importers.exhibit_a.signatures import PREDICATE_TYPES, PROFILE, Credentials, open_attestation

_VERSIONS = {f"eef/v{number}": number for number in (1, 2, 3, 4)}
_FOLDERS = {BUGGY: "sources/target/", FIXED: "sources/base/"}  # the reverse of the Case's names for its commits
_MANIFEST, _ATTESTATION = "manifest.json", "attestation.json"
_RECEIPTS, _ENVIRONMENT = "connector_receipts.json", "environment.json"
_BUG = "bug_flip"

Entries = Mapping[str, bytes]


@dataclass(frozen=True)
class Bundle:
    """A Case with what came with it. `sources` has each side's files. A Case on its own has none, and no signature."""

    case: Case
    format: str = "case"
    signature: Literal["verified", "not-checked", "none"] = "none"
    sources: Mapping[str, Entries] = field(default_factory=dict)


class _Listed(Struct):
    sha256: str
    size: int


class _Manifest(Struct):
    format: str
    case_id: str
    entries: dict[str, _Listed]
    claim_type: str | None = None
    receipt_schema: str | None = None
    receipt_count: Annotated[int, Meta(ge=1, le=32)] | None = None
    receipt_root_sha256: str | None = None


class _Statement(Struct, rename="camel", kw_only=True):
    type: Literal["https://in-toto.io/Statement/v1"] = named(name="_type")
    subject: list[Any]
    predicate_type: str
    predicate: dict[str, Any]


class _Reproduce(Struct):
    command_argv: list[str]
    reruns: Annotated[int, Meta(ge=1, le=20)]
    verdict: str
    expected_signature: str | None = None


class _Image(Struct):
    reference: str
    digest: str


class _Environment(Struct, rename="camel"):
    schema_version: Literal["eef-replay-environment/v1"]
    image: _Image


def read_bundle(path: Path, credentials: Credentials) -> Bundle:
    """Read and check a Case or an archive, which are told apart by their first bytes."""
    with path.open("rb") as file:
        head = file.read(2)
        if head == b"PK":
            return _read_archive(read_entries(path), credentials)
        data = head + file.read(MAX_ENTRY_BYTES)
    limits.enforce(len(data), MAX_ENTRY_BYTES, "the size of the Case")
    case = read_case(data)
    if credentials.given:
        raise Untrusted("unsigned", "a Case on its own has no signature to check", "import its .eef, or give no key")
    return Bundle(case)


def _read_archive(entries: Entries, credentials: Credentials) -> Bundle:
    """Check the signature, then the hashes, then that the parts agree and that there are no others."""
    manifest = decode(_entry(entries, _MANIFEST), _Manifest, "bad-manifest", "the manifest")
    version = _VERSIONS.get(manifest.format)
    if not version:
        raise CannotRun("unsupported-version", f"exf reads eef/v1 to eef/v4, and this is {manifest.format[:40]!r}")
    signed = open_attestation(_entry(entries, _ATTESTATION), version, credentials)
    statement = strict_json.convert(signed, _Statement, "bad-statement", "the statement")
    _check_hashes(entries, manifest, statement)
    if manifest.claim_type == "behavior_preserving_refactor":
        raise CannotRun("unsupported-kind", "this archive is about a refactoring, and exf imports only bugs")
    case = read_case(_entry(entries, "case.json"))
    _check_statement(statement, manifest, case, version)
    known = {_MANIFEST, _ATTESTATION, "case.json"}
    known |= _check_logs(entries, case)
    known |= _check_replay(entries, case, version)
    known |= _check_receipts(entries, manifest, version)
    source_folders = tuple(_FOLDERS.values())
    for name in entries:
        if name not in known and not name.startswith(source_folders):
            raise Rejected("extra-member", f"{name!r} has no place in a v{version} archive")
    return Bundle(case, manifest.format, "verified" if credentials.given else "not-checked", _sources(entries, case))


def _check_hashes(entries: Entries, manifest: _Manifest, statement: _Statement) -> None:
    """Reject an archive unless the statement pins the manifest, and the manifest pins every other entry."""
    if statement.subject != [{"name": _MANIFEST, "digest": {"sha256": _sha256(entries[_MANIFEST])}}]:
        raise Rejected("digest-mismatch", "the manifest is not the one that the attestation names")
    unlisted = entries.keys() - manifest.entries.keys() - {_MANIFEST, _ATTESTATION}
    if unlisted:
        raise Rejected("extra-member", f"the manifest does not list {min(unlisted)!r}")
    for name, listed in manifest.entries.items():
        data = _entry(entries, name)
        if len(data) != listed.size or _sha256(data) != listed.sha256:
            raise Rejected("digest-mismatch", f"{name!r} is not the file that the manifest lists")


def _check_statement(statement: _Statement, manifest: _Manifest, case: Case, version: int) -> None:
    """Reject a statement or a manifest that does not agree with the Case."""
    claim_type = _BUG if version > 1 else None
    expected = {
        "case_id": case.id,
        "created_at": case.created_at,
        "verdict": verdict_name(case.verdict),
        "claim_type": claim_type,
        "receipt_schema": manifest.receipt_schema,
        "receipt_count": manifest.receipt_count,
        "receipt_root_sha256": manifest.receipt_root_sha256,
    }
    if version >= 4:
        expected |= {"claimType": _BUG, "format": manifest.format, "signatureProfile": PROFILE}
    _agree(statement.predicate_type == f"{PREDICATE_TYPES}{version}", "the statement's type", "the manifest")
    _agree((manifest.case_id, manifest.claim_type) == (case.id, claim_type), "the manifest")
    found = statement.predicate | {"verdict": verdict_name(str(statement.predicate.get("verdict")))}
    for name, value in expected.items():
        _agree(found.get(name) == value, f"the statement's {name}", "the rest of the archive")


def _check_logs(entries: Entries, case: Case) -> set[str]:
    """Compare the logs with the Case's copies of them, and return their names.

    They are compared with nothing else: after minimisation they are logs of another test than the archived one.
    """
    texts = {
        "logs/fail_log.txt": case.evidence.fail_log,
        "logs/pass_log.txt": case.evidence.pass_log,
        "logs/control_log.txt": case.evidence.control_log,
        "logs/bisect_log.txt": case.evidence.bisect_log,
        "logs/existing_suite_log.txt": case.existing_suite_log,
    }
    for name, text in texts.items():
        _agree(_entry(entries, name) == (text or "").encode(), name)
    return set(texts)


def _check_replay(entries: Entries, case: Case, version: int) -> set[str]:
    """Compare the files that say how to replay with the Case, and return their names."""
    replay = decode(_entry(entries, "reproduce.json"), _Reproduce, "bad-case", "reproduce.json")
    argv = pytest_argv(case.run_command or "", case.test.path)
    evidence = case.evidence
    stated = (replay.command_argv, replay.expected_signature, replay.reruns, verdict_name(replay.verdict))
    _agree(stated == (argv, evidence.fail_signature, evidence.reruns, verdict_name(case.verdict)), "reproduce.json")
    # The Dockerfile is never built, so only what it says about the claim is compared.
    dockerfile = _entry(entries, "Dockerfile")
    if version < 4:
        command = json.dumps(argv, separators=(",", ":"))
        _agree(dockerfile.endswith(f"\nCMD {command}\n".encode()), "the Dockerfile")
        return {"reproduce.json", "Dockerfile"}
    image = decode(_entry(entries, _ENVIRONMENT), _Environment, "bad-case", _ENVIRONMENT).image
    _agree(f"{image.reference}@{image.digest}".encode() in dockerfile, "the Dockerfile", _ENVIRONMENT)
    return {"reproduce.json", "Dockerfile", _ENVIRONMENT}


def _check_receipts(entries: Entries, manifest: _Manifest, version: int) -> set[str]:
    """Compare the receipts, if there should be any, with the manifest, and return the name of their file."""
    # Receipts came with v3, which requires them. In v4 they are optional.
    if version < 3 or (version > 3 and manifest.receipt_root_sha256 is None):
        return set()
    digest = (manifest.receipt_root_sha256 or "").removeprefix("sha256:")
    _agree(digest == _sha256(_entry(entries, _RECEIPTS)), _RECEIPTS, "the manifest")
    return {_RECEIPTS}


def _sources(entries: Entries, case: Case) -> dict[str, Entries]:
    """Return the files of each side that the archive has. Each side must hold the Case's test."""
    sources: dict[str, Entries] = {}
    for side, folder in _FOLDERS.items():
        files = {name.removeprefix(folder): data for name, data in entries.items() if name.startswith(folder)}
        if files or side == BUGGY:
            _agree(files.get(case.test.path) == case.test.code.encode(), f"the test in {folder}")
            sources[side] = files
    return sources


def _agree(holds: bool, what: str, other: str = "the Case") -> None:
    """Reject the archive as inconsistent unless the condition holds."""
    if not holds:
        raise Rejected("inconsistent", f"{what} does not agree with {other}")


def _entry(entries: Entries, name: str) -> bytes:
    if name not in entries:
        raise Rejected("missing-member", f"the archive lacks {name[:200]!r}")
    return entries[name]


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
