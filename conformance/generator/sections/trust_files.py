"""trust-files.md: the spellings of a grant and of a revocation."""

import base64
from collections.abc import Iterator

from conformance.generator.cases import TRUSTED_AUTHOR, Case, case
from conformance.generator.signing import AUTHOR, WITNESS, b64

LEVEL = 1

_KEY = AUTHOR.text
_OTHER_TYPE = "ssh-rsa " + b64(b"\0\0\0\x07ssh-rsa" + bytes(16))
_CERTIFICATE_TYPE = "ssh-ed25519-cert-v01@openssh.com"


def cases() -> Iterator[Case]:
    yield from _spellings()
    yield from _refused_trust_files()
    yield from _revocation_lists()


def _certificate(key: str, nonce_size: int = 32, length: int | None = None) -> str:
    """Return a line with a certificate for the key. What follows the key is not read, so it is zeros."""
    raw_key = base64.b64decode(key.split()[1])[-32:]
    strings = (_CERTIFICATE_TYPE.encode(), bytes(nonce_size), raw_key)
    wire = b"".join(len(each).to_bytes(4) + each for each in strings) + bytes(64)
    return f"{_CERTIFICATE_TYPE} {b64(wire[:length])}"


def _refused_trust_files() -> Iterator[Case]:
    other = WITNESS.text
    for name, rule, line in (
        ("no-name", "Q2", other),
        ("unknown-option", "Q2", f"bo no-touch-required {other}"),
        ("option-with-dotted-capital", "Q2", f'bo VAL\u0130D-BEFORE="20200101Z" {other}'),
        ("namespace-with-next-line", "Q2", f'bo namespaces="exf-witness\x85" {other}'),
        ("unknown-key-type", "Q2", "bo ssh-ed2551 AAAA"),
        ("key-type-alone", "Q2", "bo ssh-rsa"),
        ("damaged-key", "Q2", f"bo {other[:-4]}"),
        ("time-without-zone", "Q2", f'bo valid-before="20270101" {other}'),
        ("second-key", "Q3", f"ada {_KEY} laptopbo {other}"),
        ("key-after-other-type", "Q3", f"cy {_OTHER_TYPE}bo {other}"),
        ("key-after-other-namespace", "Q3", f'ada namespaces="git" {_KEY} bo {other}'),
        ("key-under-other-type", "Q3", f"bo ssh-rsa {other.split()[1]}"),
        ("certificate", "Q3", f"bo {_certificate(other)}"),
    ):
        yield case(name, rule, "bad-trust-file", trust=f"{TRUSTED_AUTHOR}\n{line}\n")
    yield case("fingerprint-in-comment", "Q3", "ok", trust=f"ada {_KEY} replaces {WITNESS.fingerprint}\n")


def _revocation_lists() -> Iterator[Case]:
    other, refused = WITNESS.text, "bad-revocation-list"
    for name, rule, answer, line in (
        ("certificate", "Q4", "revoked-key", f"{_certificate(_KEY)} laptop"),
        ("certificate-with-short-nonce", "Q4", "revoked-key", _certificate(_KEY, nonce_size=16)),
        ("certificate-of-another", "Q4", "ok", _certificate(other)),
        ("certificate-cut-short", "Q5", refused, _certificate(_KEY, length=107)),
        ("key-as-certificate", "Q5", refused, f"{_CERTIFICATE_TYPE} {_KEY.split()[1]}"),
        ("named-key", "Q5", refused, f"ada {_KEY}"),
        ("krl", "Q5", refused, "SSHKRL\n\0"),
        ("second-key", "Q6", refused, f"{other} laptop{_KEY}"),
        ("second-fingerprint", "Q6", refused, f"{WITNESS.fingerprint} {AUTHOR.fingerprint}"),
        ("key-after-fingerprint", "Q6", refused, f"{WITNESS.fingerprint} {_KEY}"),
        ("key-after-certificate", "Q6", refused, f"{_certificate(other)} {_KEY}"),
        ("key-after-other-type", "Q6", refused, f"{_OTHER_TYPE}{_KEY}"),
        ("fingerprint-after-other-type", "Q6", refused, f"{_OTHER_TYPE}{AUTHOR.fingerprint}"),
        ("key-under-other-type", "Q6", refused, f"ssh-ed255199 {_KEY.split()[1]}"),
        ("own-fingerprint-in-comment", "Q6", "revoked-key", f"{_KEY} {AUTHOR.fingerprint}"),
    ):
        yield case(f"revocation-{name}", rule, answer, revoked=f"{line}\n")


def _spellings() -> Iterator[Case]:
    for name, answer, trust in (
        ("no-options", "ok", f"ada,bo {_KEY} a comment"),
        ("bom-crlf-and-comments", "ok", f"\ufeff# keys\r\n\r\n \tada\t{_KEY} \r\n"),
        ("rare-white-space", "ok", f"\x1c#bo ssh-ed25519 damaged\nada\x85{_KEY}\x1f\n"),
        ("bom-within-a-line", "unknown-signer", f'ada namespaces="exf-author\ufeff" {_KEY}\n'),
        ("quoted-name", "ok", f'"Ada L" NameSpaces="git,exf-author" {_KEY}\n'),
        ("other-key-type-skipped", "ok", f"bo {_OTHER_TYPE}\n{TRUSTED_AUTHOR}"),
        ("namespace-pattern", "ok", f'ada namespaces="e?f-*" {_KEY}\n'),
        ("namespace-negated", "unknown-signer", f'ada namespaces="*,!exf-author" {_KEY}\n'),
        ("other-namespace", "unknown-signer", f'ada namespaces="git" {_KEY}\n'),
        ("commented-out", "unknown-signer", f"#ada {_KEY}\n"),
        ("names-negated", "unknown-signer", f"!ada {_KEY}\n"),
        ("certificate-authority", "unknown-signer", f"ada cert-authority {_KEY}\n"),
        ("time-in-minutes", "ok", f'ada valid-before="202506011200UTC" {_KEY}\n'),
        ("day-ends-at-its-start", "expired-key", f'ada valid-before="20250601Z" {_KEY}\n'),
    ):
        yield case(name, "U1", answer, trust=trust)
    revoked = f"\ufeff# lost\r\n{_OTHER_TYPE}\r\n{AUTHOR.fingerprint} laptop\r\n"
    yield case("revocation-with-comments", "U4", "revoked-key", revoked=revoked)
