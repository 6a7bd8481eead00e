"""Targets for what is signed: envelopes, an exhibit's statement, attestations, timestamps and collections."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from conformance.generator import authorities, signing, zip_bytes
from conformance.generator.draft import CREATED, Draft, build
from conformance.generator.edits import to_json
from conformance.generator.signing import AUTHOR, WITNESS, Key
from conformance.generator.witnesses import TRUSTED_ALL
from exhibit_format.envelope import container, dsse, in_toto, strict_json
from exhibit_format.envelope.keys import PublicKey
from exhibit_format.errors import Rejected, Untrusted
from exhibit_format.model import collection
from exhibit_format.model.layers import layers_of, services_of
from exhibit_format.model.statement import EXHIBIT_TYPE, Predicate, read_header
from exhibit_format.rules.decoding import read_predicate
from exhibit_format.rules.kinds import references_of
from exhibit_format.trust import tokens
from exhibit_format.trust.attestations import read_statement_about
from exhibit_format.trust.policy import TrustPolicy
from fuzz.mutate import mutate_byte, mutate_json
from fuzz.seeds import formats as seeds
from fuzz.seeds.reports import events
from fuzz.target import SIGNED_INPUTS, Submission, Target
from fuzz.targets.files import file_with
from verifier.cli.summary import report_fields
from verifier.ecosystems.registry import describe_environment
from verifier.sandbox.context import Context
from verifier.verify.verifying import Checks, verify_exhibit

_AUTHORS_KEY = PublicKey.from_openssh(AUTHOR.text)
_WITNESSES_KEY = PublicKey.from_openssh(WITNESS.text)
_ROOTS = [authorities.ROOT.certificate]
_PINNED_DIGEST = re.compile(rb'"sha256":"([0-9a-f]{64})","size"')


def json_text(data: bytes) -> None:
    value = strict_json.parse(data, "bad-statement", "the text")
    assert strict_json.parse(strict_json.encode(value), "bad-statement", "the text") == value == json.loads(data)


def envelope(data: bytes) -> None:
    signed, fields = dsse.unseal(data), json.loads(data)
    assert (fields["payload"], fields["signatures"][0]["keyid"]) == (signing.b64(signed.payload), signed.signer.openssh)
    assert signed.payload in _signed_payloads()


def statement(data: bytes) -> None:
    """Run all of `exf verify --no-replay --json` on a statement, with whichever of the vectors' blobs it pins."""
    _predicate_of(data)  # most inputs end here, and so cost no signature and no container
    checks = Checks(policy=TrustPolicy(any_signer=True), now=datetime.now(UTC), replay=None)
    report = verify_exhibit(file_with(_with_statement(data).exhibit), checks, Context())
    json.dumps(report_fields(report))
    if report.error:
        raise report.error


def layers(data: bytes) -> None:
    """Decode a statement, and describe its environment. No layer may hide another, the runtime or the system."""
    environment = _predicate_of(data).environment
    describe_environment(environment)
    packs = references_of(environment).packs
    mounts = ["/opt/python"]
    for layer in layers_of(environment):
        folder, _, name = layer.mount.rpartition("/")
        assert folder == "/opt" and name.strip(".") and layer.mount not in mounts
        assert layer.pack in packs
        mounts.append(layer.mount)
    for service in services_of(environment):
        assert service.start and "\0" not in "".join(service.start)


def testimony(data: bytes) -> None:
    """Read a statement about an exhibit, as if a witness had signed it."""
    with _payloads_signed_by(_WITNESSES_KEY):
        read_statement_about(data, seeds.EXHIBIT_ID)


def timestamp(data: bytes) -> None:
    """Read and check an authority's response. A trusted one has to date what the seeds date, at their time."""
    token = tokens.read_token(data)
    if token is None:
        raise Rejected("bad-timestamp", "the response has no token")
    if not tokens.is_trusted(token, _ROOTS):
        raise Untrusted("bad-timestamp", "the token is not the authority's")
    assert token.imprint == hashlib.sha256(seeds.DATED_BYTES).digest()
    assert token.time == seeds.DATED_AT


def index(data: bytes) -> None:
    """Read a collection's index and its history, as if the curator had signed it."""
    with _payloads_signed_by(_AUTHORS_KEY):
        found = collection.read_index(data)
        collection.check_history(found, collection.read_entries(io.BytesIO(), found), lambda _: data, None)


def member_list(data: bytes) -> None:
    count, digest = len(io.BytesIO(data).readlines()), signing.sha256(data)
    predicate = collection.IndexPredicate(curator="", created=CREATED, producer="", count=count, previous=None)
    entries = collection.read_entries(io.BytesIO(data), replace(_any_index(), predicate=predicate, digest=digest))
    assert b"".join(entry.line for entry in entries) == data


@contextmanager
def _payloads_signed_by(key: PublicKey) -> Iterator[None]:
    """Let a bare payload stand for its envelope. Signatures would take most of the time, and `envelope` has those."""
    unseal = dsse.unseal
    dsse.unseal = partial(dsse.Signed, key)
    try:
        yield
    finally:
        dsse.unseal = unseal


def _predicate_of(payload: bytes) -> Predicate:
    """Return a statement's predicate, by the steps of a verifier that need no more than the statement."""
    signed = dsse.Signed(_AUTHORS_KEY, payload)
    found = in_toto.read_statement(signed, EXHIBIT_TYPE)
    header = read_header(found)
    in_toto.check_signer(signed, header.author)
    return read_predicate(found, header)


def _sealed(payload: bytes, signer: Key = AUTHOR) -> bytes:
    return to_json(signing.envelope(payload, signer))


def _with_statement(data: bytes) -> Submission:
    """Return the exhibit with this statement, and with whichever of the vectors' blobs it pins."""
    members = [zip_bytes.Member(container.STATEMENT, _sealed(data))]
    for digest in sorted(set(map(bytes.decode, _PINNED_DIGEST.findall(data)))):
        if digest in seeds.blobs():
            members.append(zip_bytes.Member(f"blobs/{digest}", seeds.blobs()[digest]))
    return Submission(zip_bytes.container(members))


def _with_unknown_member(data: bytes) -> Submission:
    """Return the exhibit whose statement has this text as the value of a member that no verifier reads."""
    draft = Draft(payload=lambda payload: b'{"unknown":%s,%s' % (data, payload[1:]))
    return Submission(build(draft)[0])


def _with_attestation(data: bytes) -> Submission:
    """Return the exhibit that is trusted only if this envelope counts as a witness's."""
    exhibit, _ = build(Draft(attestations=[lambda _: data]))
    return Submission(exhibit, trust=TRUSTED_ALL.encode(), min_witnesses=1)


def _with_testimony(data: bytes) -> Submission:
    return _with_attestation(_sealed(data, WITNESS))


@cache
def _signed_payloads() -> set[bytes]:
    return set(seeds.testimonies())


@cache
def _any_index() -> collection.Index:
    return collection.read_index(_sealed(next(seeds.indexes())))


TARGETS = {
    "json": Target(json_text, events, 150_000, submit=_with_unknown_member),
    "envelope": Target(envelope, seeds.envelopes, SIGNED_INPUTS, mutate_json, _with_attestation),
    "statement": Target(statement, seeds.statements, SIGNED_INPUTS, mutate_json, _with_statement),
    "layers": Target(layers, seeds.layered_statements, SIGNED_INPUTS, mutate_json, _with_statement),
    "testimony": Target(testimony, seeds.testimonies, SIGNED_INPUTS, mutate_json, _with_testimony),
    "timestamp": Target(timestamp, seeds.timestamp_responses, SIGNED_INPUTS, mutate_byte),
    "index": Target(index, seeds.indexes, SIGNED_INPUTS, mutate_json),
    "member-list": Target(member_list, seeds.member_lists, 100_000),
}
