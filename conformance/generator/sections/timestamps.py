"""§28: timestamps. A case with `tsa_roots` in its policy is only for a verifier that supports them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from conformance.generator import authorities, signing
from conformance.generator.authorities import AUTHORITY, ROOT, SERVER_AUTH, SHA1, SHA3_256, TIME_STAMPING, Holder
from conformance.generator.cases import TRUSTED_AUTHOR, Case, case
from conformance.generator.draft import Draft, build
from conformance.generator.edits import Edit, edited, to_json, unchanged
from conformance.generator.signing import AUTHOR, STRANGER, WITNESS, Key, b64, grant
from conformance.generator.witnesses import attestation

LEVEL = 1

TYPE = "urn:exhibit-format:timestamp:v1"
EARLY, LATE, FUTURE = "2025-01-02T03:04:05Z", "2025-04-01T00:00:00Z", "2026-01-01T00:00:00Z"
EXPIRED = grant(AUTHOR, "author", 'valid-before="20250301Z"')  # between EARLY and LATE

Attest = Callable[[str], bytes]


def dated_bytes(draft: Draft) -> bytes:
    """What a token has to cover in order to date the signature of the exhibit that a draft gives."""
    file, exhibit_id = build(draft)
    envelope = json.loads(ZipFile(BytesIO(file)).read("statement.dsse.json"))
    return f"{TYPE} {exhibit_id} {envelope['signatures'][0]['sig']}".encode()


OWN = dated_bytes(Draft())


def stamp(
    time: str = EARLY,
    *,
    message: bytes = OWN,
    signer: Key = STRANGER,
    der: Edit = unchanged,
    statement: Mapping[str, Any] | None = None,
    envelope: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Attest:
    """A timestamp attestation. `der` damages the response, and `changes` are options of `authorities.response`."""
    compact_time = time.replace("-", "").replace("T", "").replace(":", "")
    response = der(authorities.response(message, compact_time, **changes))

    def attest(exhibit_id: str) -> bytes:
        fields = {
            "_type": signing.STATEMENT_TYPE,
            "subject": [{"name": "exhibit", "digest": {"sha256": exhibit_id}}],
            "predicateType": TYPE,
            "predicate": {"response": b64(response)},
        }
        sealed = signing.envelope(to_json(edited(fields, statement or {})), signer)
        return to_json(edited(sealed, envelope or {}))

    return attest


def dated(
    name: str,
    rules: str,
    answer: str,
    attestations: Sequence[Attest],
    listed: Sequence[tuple[str, bool]] = (),
    *,
    roots: Sequence[Holder] = (ROOT,),
    trust: str = EXPIRED,
    policy: Mapping[str, Any] | None = None,
    **changes: Any,
) -> Case:
    """A case whose caller has roots. `listed` has the time of each timestamp, and whether it is trusted."""
    policy = {"tsa_roots": [b64(root.certificate) for root in roots], **(policy or {})}
    plain = case(name, rules, answer, attestations=attestations, trust=trust, policy=policy, **changes)
    return replace(plain, timestamps=[{"time": time, "trusted": trusted} for time, trusted in listed])


def cases() -> Iterator[Case]:
    yield case("no-roots", "TS1", "ok", attestations=[stamp()])
    yield case("no-roots-and-an-expired-key", "TS1", "expired-key", attestations=[stamp()], trust=EXPIRED)
    yield from _windows()
    yield from _trusted()
    for name, rules, attest in _ignored():
        yield dated(name, f"{rules} TS1", "ok", [attest], trust=TRUSTED_AUTHOR)
    for name, rules, attest in _untrusted():
        yield dated(name, f"{rules} TS1", "ok", [attest], [(EARLY, False)], trust=TRUSTED_AUTHOR)


def _ignored() -> Iterator[tuple[str, str, Attest]]:
    other_exhibit = [{"name": "exhibit", "digest": {"sha256": "0" * 64}}]
    yield "bad-envelope", "TS2", stamp(envelope={"payload": b64(b"{}")})
    yield "other-subject", "TS2", stamp(statement={"subject": other_exhibit})
    yield "later-version", "TS2", stamp(statement={"predicateType": "urn:exhibit-format:timestamp:v2"})
    yield "no-response", "TS2", stamp(statement={"predicate": {}})
    yield "not-base64", "TS2", stamp(statement={"predicate": {"response": "?"}})
    yield "cut-short", "TS3", stamp(der=lambda der: der[:-1])
    yield "trailing-byte", "TS3", stamp(der=lambda der: der + b"\0")
    yield "imprint-of-another-algorithm", "TS4", stamp(imprint_algorithm=SHA3_256)
    yield "token-of-another-exhibit", "TS4", stamp(message=dated_bytes(Draft(claim={"text": "another"})))
    yield "token-of-the-statement-alone", "TS4", stamp(message=OWN.rpartition(b" ")[0])
    yield "token-of-another-signature", "TS4", stamp(message=OWN.rpartition(b" ")[0] + b" " + b64(bytes(64)).encode())


def _untrusted() -> Iterator[tuple[str, str, Attest]]:
    other_root = Holder("other root", issues=True)
    stranger = replace(AUTHORITY, issuer=other_root)
    false_root = replace(ROOT, key_name="false root")
    impostor = replace(AUTHORITY, issuer=false_root)
    not_an_issuer = Holder("not an issuer", ROOT)
    below_a_leaf = replace(AUTHORITY, issuer=not_an_issuer)
    yield "not-granted", "TS5", stamp(status=2)
    yield "signature-changed", "TS5", stamp(der=lambda der: der[:-1] + bytes([der[-1] ^ 1]))
    yield (
        "time-changed",
        "TS5",
        stamp("2025-01-03T03:04:05Z", after_signing=lambda info: info.replace(b"0103", b"0102")),
    )
    yield "other-version", "TS5", stamp(der=lambda der: der.replace(b"\x02\x01\x03\x31", b"\x02\x01\x01\x31", 1))
    yield "other-signature-algorithm", "TS5", stamp(der=_naming_sha384)
    yield "root-copy-changed", "TS6", stamp(carried=(AUTHORITY, ROOT), der=_with_changed_root)
    yield "signed-with-sha1", "TS5", stamp(digest=SHA1)
    yield "no-certificate", "TS6", stamp(carried=())
    yield "no-key-usage", "TS6", stamp(authority=replace(AUTHORITY, purposes=()))
    yield "other-key-usage", "TS6", stamp(authority=replace(AUTHORITY, purposes=(SERVER_AUTH,)))
    yield "further-key-usage", "TS6", stamp(authority=replace(AUTHORITY, purposes=(TIME_STAMPING, SERVER_AUTH)))
    yield "key-usage-not-critical", "TS6", stamp(authority=replace(AUTHORITY, critical=False))
    yield "unknown-authority", "TS7", stamp(authority=stranger, carried=(stranger, other_root))
    yield "root-with-the-same-name", "TS7", stamp(authority=impostor, carried=(impostor, false_root))
    yield "issuer-is-no-authority", "TS7", stamp(authority=below_a_leaf, carried=(below_a_leaf, not_an_issuer))
    yield "certificate-had-expired", "TS7", stamp(authority=replace(AUTHORITY, years=(2020, 2024)))
    yield "certificate-not-yet-valid", "TS7", stamp(authority=replace(AUTHORITY, years=(2026, 2040)))


def _naming_sha384(der: bytes) -> bytes:
    """The response, with its last mention of ECDSA with SHA-256, which is the signer's, turned into SHA-384."""
    ecdsa_with = bytes.fromhex("06082a8648ce3d0403")
    before, _, after = der.rpartition(ecdsa_with + b"\x02")
    return before + ecdsa_with + b"\x03" + after


def _with_changed_root(der: bytes) -> bytes:
    root = ROOT.certificate
    return der.replace(root, root[:-1] + bytes([root[-1] ^ 1]))


def _trusted() -> Iterator[Case]:
    early = [(EARLY, True)]
    middle = Holder("intermediate", ROOT, issues=True)
    below = replace(AUTHORITY, issuer=middle)
    retired = stamp(authority=replace(AUTHORITY, years=(2020, 2025)))
    yield dated("carried-intermediate", "TS7", "ok", [stamp(authority=below, carried=(below, middle))], early)
    yield dated("carried-root", "TS6", "ok", [stamp(carried=(AUTHORITY, ROOT))], early)
    yield dated("callers-intermediate", "TS7", "ok", [stamp(authority=below)], early, roots=(middle, ROOT))
    yield dated("intermediate-alone", "TS7", "expired-key", [stamp(authority=below)], roots=(middle,))
    yield dated("certificate-expired-since", "TS7", "ok", [retired], early, clock="2045-01-01T00:00:00Z")
    yield dated("fraction-of-a-second", "TS3", "ok", [stamp("2025-01-02T03:04:05.9Z")], early)
    yield dated("added-by-a-revoked-key", "TS2", "ok", [stamp()], early, revoked=STRANGER.text)


def _windows() -> Iterator[Case]:
    begins_later = grant(AUTHOR, "author", 'valid-after="20250301Z"')
    ends_later = grant(AUTHOR, "author", 'valid-before="20251201Z"')
    ends_at_the_token = grant(AUTHOR, "author", 'valid-before="20250102030405Z"')
    ends_just_before = grant(AUTHOR, "author", 'valid-before="20250102030404Z"')
    witness_expired = EXPIRED + grant(WITNESS, "witness", 'valid-before="20250301Z"')
    forged = stamp(authority=Holder("self-signed", purposes=(TIME_STAMPING,)))
    early = [(EARLY, True)]
    yield dated("outlives-the-key", "TS8", "ok", [stamp()], early)
    yield dated("dated-after-the-window", "TS8", "expired-key", [stamp(LATE)])
    yield dated("dated-before-the-window", "TS8", "expired-key", [stamp()], trust=begins_later)
    yield dated("last-second-of-the-window", "TS8", "ok", [stamp()], early, trust=ends_at_the_token)
    yield dated("a-second-after-the-window", "TS8", "expired-key", [stamp()], trust=ends_just_before)
    yield dated("earliest-counts", "TS8", "ok", [stamp(LATE), stamp()], [*early, (LATE, True)])
    yield dated("later-than-the-clock", "TS8", "ok", [stamp(FUTURE)], [(FUTURE, True)], trust=ends_later)
    yield dated("untrusted-extends-nothing", "TS8 TS1", "expired-key", [forged, stamp(LATE)])
    listed = [(LATE, True), (EARLY, False)]
    yield dated("untrusted-spoils-nothing", "TS8 TS1", "ok", [forged, stamp(LATE)], listed, trust=begins_later)
    yield dated("revoked-all-the-same", "TS9", "revoked-key", [stamp()], revoked=AUTHOR.text)
    yield dated("unknown-all-the-same", "TS9", "unknown-signer", [stamp()], trust="")
    one_witness = {"min_witnesses": 1}
    cosigned = [stamp(), attestation()]
    yield dated("witness-is-not-dated", "TS9", "too-few-witnesses", cosigned, trust=witness_expired, policy=one_witness)
