"""Attestations (spec §8), and a caller who trusts their signers."""

from collections.abc import Callable, Mapping
from typing import Any

from conformance.generator import signing
from conformance.generator.cases import TRUSTED_AUTHOR
from conformance.generator.draft import CREATED, HOST
from conformance.generator.edits import Edit, edited, to_json, unchanged
from conformance.generator.signing import SECOND_WITNESS, WITNESS, Key, grant

TRUSTED_WITNESSES = grant(WITNESS, "witness") + grant(SECOND_WITNESS, "witness", name="second")
TRUSTED_ALL = TRUSTED_AUTHOR + TRUSTED_WITNESSES


def attestation(
    signer: Key = WITNESS,
    *,
    statement: Mapping[str, Any] | None = None,
    payload: Edit = unchanged,
    payload_type: str = signing.PAYLOAD_TYPE,
    envelope: Mapping[str, Any] | None = None,
    envelope_text: Edit = unchanged,
    **changes: Any,
) -> Callable[[str], bytes]:
    """A sealed replay that reproduced the claim. `changes` are fields of its predicate."""
    predicate = {"witness": signer.text, "created": CREATED, "producer": "conformance", "host": HOST}
    predicate |= {"checked": "sealed", "outcome": "reproduced"}

    def attest(exhibit_id: str) -> bytes:
        fields = {
            "_type": signing.STATEMENT_TYPE,
            "subject": [{"name": "exhibit", "digest": {"sha256": exhibit_id}}],
            "predicateType": "urn:exhibit-format:witness:v1",
            "predicate": edited(predicate, changes),
        }
        sealed = signing.envelope(payload(to_json(edited(fields, statement or {}))), signer, payload_type)
        return envelope_text(to_json(edited(sealed, envelope or {})))

    return attest
