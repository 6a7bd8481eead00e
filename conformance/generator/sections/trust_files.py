"""trust-files.md: the spellings of a grant and of a revocation."""

from collections.abc import Iterator

from conformance.generator.cases import TRUSTED_AUTHOR, Case, case
from conformance.generator.signing import AUTHOR, b64

LEVEL = 1

_KEY = AUTHOR.text
_OTHER_TYPE = "ssh-rsa " + b64(b"\0\0\0\x07ssh-rsa" + bytes(16))


def cases() -> Iterator[Case]:
    for name, answer, trust in (
        ("no-options", "ok", f"ada,bo {_KEY} a comment"),
        ("bom-crlf-and-comments", "ok", f"\ufeff# keys\r\n\r\n \tada\t{_KEY} \r\n"),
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
