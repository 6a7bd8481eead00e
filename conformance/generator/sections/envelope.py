"""§4.1: the DSSE envelope."""

import base64
from collections.abc import Iterator

from conformance.generator.cases import Case, case
from conformance.generator.edits import ABSENT, flip, padded, with_member
from conformance.generator.signing import AUTHOR, STRANGER, Key, b64
from conformance.generator.tables import LIMIT

LEVEL = 1

_KEYID, _SIG = "signatures.0.keyid", "signatures.0.sig"


def cases() -> Iterator[Case]:
    for name, more, answer in (("largest", 0, "ok"), ("too-large", 1, "limit-exceeded")):
        yield case(name, "E1 MAX_ENVELOPE_BYTES", answer, envelope_text=padded(LIMIT["MAX_ENVELOPE_BYTES"] + more))
        payload = padded(LIMIT["MAX_STATEMENT_BYTES"] + more)
        yield case(f"{name}-statement", "E5 MAX_STATEMENT_BYTES", answer, payload=payload)
    yield case(
        "size-before-crc",
        "E1",
        "limit-exceeded",
        envelope_text=padded(LIMIT["MAX_ENVELOPE_BYTES"] + 1),
        members=lambda members: [members[0]._replace(crc=1), *members[1:]],
    )
    yield from _shapes()
    yield from _spellings()
    yield from _signatures()


def _shapes() -> Iterator[Case]:
    yield case("array", "E2", "bad-envelope", envelope_text=lambda text: b"[" + text + b"]")
    yield case("no-payload-type", "E2", "bad-envelope", envelope={"payloadType": ABSENT})
    yield case("no-keyid", "E2", "bad-envelope", envelope={_KEYID: ABSENT})
    yield case("no-signature", "E2", "bad-envelope", envelope={"signatures": []})
    yield case("two-signatures", "E2", "bad-envelope", envelope={"signatures": lambda one: one * 2})


def _spellings() -> Iterator[Case]:
    for name, keyid in {
        "with-comment": f"{AUTHOR.text} me",
        "with-newline": f"{AUTHOR.text}\n",
        "fingerprint": AUTHOR.fingerprint,
        "of-other-type": AUTHOR.text.replace("ssh-ed25519", "ssh-rsa"),
        "with-other-wire-type": f"ssh-ed25519 {b64(flip(5)(AUTHOR.wire))}",
        "too-long": f"ssh-ed25519 {b64(AUTHOR.wire + bytes(3))}",
    }.items():
        yield case(f"keyid-{name}", "E3", "bad-envelope", envelope={_KEYID: keyid})
    yield case("base64-unpadded", "E4", "bad-envelope", envelope={_SIG: lambda text: text.rstrip("=")})
    spare = {_SIG: lambda text: text[:-3] + chr(ord(text[-3]) + 1) + "=="}
    yield case("base64-spare-bits", "E4", "bad-envelope", envelope=spare)
    yield case("base64-wrapped", "E4", "bad-envelope", envelope={"payload": lambda text: f"{text[:76]}\n{text[76:]}"})
    url_safe = {"payload": lambda text: text.replace("/", "_")}
    yield case("base64-url-safe", "E4", "bad-envelope", payload=with_member(b'"x":"??????"'), envelope=url_safe)


def _signatures() -> Iterator[Case]:
    for name, changes in {
        "payload-changed": {"payload": lambda text: b64(base64.b64decode(text) + b" ")},
        "payload-not-parsed-first": {"payload": b64(b"not JSON")},
        "payload-type-changed": {"payloadType": "application/json"},
        "keyid-changed": {_KEYID: STRANGER.text},
        "signature-changed": {_SIG: lambda text: b64(flip(40)(base64.b64decode(text)))},
        "signature-empty": {_SIG: ""},
        "signature-too-long": {_SIG: lambda text: b64(base64.b64decode(text) + b"\0")},
    }.items():
        yield case(name, "E6", "bad-signature", envelope=changes)
    # A library that takes signature and message as one string would find this valid.
    spilling = Key(AUTHOR.public, lambda message: AUTHOR.sign(b"!" + message) + b"!")
    yield case("signature-spills-into-the-message", "E6", "bad-signature", signer=spilling)
    yield case("other-payload-type", "E7", "wrong-type", payload_type="application/json")
    yield case("payload-type-counted-in-bytes", "E6 E7", "wrong-type", payload_type="application/caf\u00e9")
