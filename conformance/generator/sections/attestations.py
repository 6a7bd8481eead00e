"""§8: which attestations are read, and which are ignored. A policy of one witness tells the two apart."""

from collections.abc import Callable, Iterator

from conformance.generator.cases import Case, case
from conformance.generator.edits import ABSENT, padded, with_member
from conformance.generator.signing import SECOND_WITNESS, b64
from conformance.generator.tables import LIMIT
from conformance.generator.witnesses import TRUSTED_ALL, attestation

LEVEL = 1

_LARGEST = LIMIT["MAX_ENVELOPE_BYTES"]
_IGNORED: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "empty": ("A2", lambda _: b""),
    "too-large": ("A2 MAX_ENVELOPE_BYTES", attestation(envelope_text=padded(_LARGEST + 1))),
    "statement-too-large": ("A2", attestation(payload=padded(LIMIT["MAX_STATEMENT_BYTES"] + 1))),
    "bad-signature": ("A2", attestation(envelope={"signatures.0.sig": b64(bytes(64))})),
    "other-payload-type": ("A2", attestation(payload_type="application/json")),
    "duplicate-key": ("A3", attestation(payload=with_member(b'"x":1,"x":1'))),
    "later-version": ("A3", attestation(statement={"predicateType": "urn:exhibit-format:witness:v2"})),
    "other-type": ("A3", attestation(statement={"predicateType": "urn:example:review"})),
    "no-host": ("A3", attestation(host=ABSENT)),
    "time-of-no-day": ("A3", attestation(created="2025-02-30T00:00:00Z")),
    "seed-as-text": ("A3", attestation(hash_seeds=["7"])),
    "clock-as-number": ("A3", attestation(clock=1)),
    "emulated-as-boolean": ("A3", attestation(emulated=True)),
    "unknown-check": ("A3", attestation(checked="glanced")),
    "moved-from-another-exhibit": ("A4", attestation(statement={"subject.0.digest.sha256": "0" * 64})),
    "other-subject-name": ("A4", attestation(statement={"subject.0.name": "buggy"})),
    "two-subjects": ("A4", attestation(statement={"subject": lambda one: one * 2})),
    "two-digests": ("A4", attestation(statement={"subject.0.digest.sha512": "0" * 128})),
    "names-another-witness": ("A5", attestation(witness=SECOND_WITNESS.text)),
    "reproduced-without-replay": ("A6", attestation(checked="integrity")),
}


def cases() -> Iterator[Case]:
    yield _wanting_one("good", "A1 A2 A3 A4 A5 A6", "ok", attestation())
    yield _wanting_one("largest", "A2 MAX_ENVELOPE_BYTES", "ok", attestation(envelope_text=padded(_LARGEST)))
    full = attestation(python="3.12.1", reruns=3, verdict="VERIFIED", reason=None, detail="", later=[1])
    yield _wanting_one("optional-and-unknown-fields", "A3 J7", "ok", full)
    yield _wanting_one("own-seeds-and-clock", "A3", "ok", attestation(hash_seeds=[4021, 977], clock="packed"))
    yield _wanting_one("emulated", "A3", "ok", attestation(emulated="linux-aarch64"))
    for name, (rules, ignored) in _IGNORED.items():
        yield _wanting_one(name, rules, "too-few-witnesses", ignored)
    every = [ignored for _, ignored in _IGNORED.values()]
    yield _wanting_one("junk-spoils-nothing", "A2 A3 A4 A5 A6", "ok", attestation(), *every)
    unfounded = attestation(SECOND_WITNESS, checked="integrity", outcome="diverged")
    yield _wanting_one("dissent-without-replay", "A6", "ok", attestation(), unfounded)
    moved = attestation(SECOND_WITNESS, outcome="diverged", statement={"subject.0.digest.sha256": "0" * 64})
    yield _wanting_one("dissent-from-another-exhibit", "A4", "ok", attestation(), moved)
    yield case(
        "misnamed",
        "A1",
        "digest-mismatch",
        attestations=[attestation()],
        members=lambda members: [*members[:-1], members[-1]._replace(name=f"attestations/{'0' * 64}.json")],
    )


def _wanting_one(name: str, rules: str, answer: str, *attestations: Callable[[str], bytes]) -> Case:
    return case(name, rules, answer, attestations=attestations, trust=TRUSTED_ALL, policy={"min_witnesses": 1})
