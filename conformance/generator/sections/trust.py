"""§7, and the place of trust among the steps of §9."""

from collections.abc import Callable, Iterator
from typing import Any

from conformance.generator.cases import TRUSTED_AUTHOR, Case, case
from conformance.generator.signing import AUTHOR, SECOND_WITNESS, STRANGER, WITNESS, grant
from conformance.generator.witnesses import TRUSTED_ALL, TRUSTED_WITNESSES, attestation

LEVEL = 1

_MAY = 'valid-after="20250501Z",valid-before="20250531235959Z"'
_FIRST, _SECOND, _DISSENT = attestation(), attestation(SECOND_WITNESS), attestation(outcome="diverged")


def cases() -> Iterator[Case]:
    yield from _authors()
    yield from _witnesses()
    yield from _dissents()
    yield from _vouching()
    yield from _order()


def _authors() -> Iterator[Case]:
    yield case("no-grants", "U1 U5", "unknown-signer", trust="")
    yield case("other-key-trusted", "U1 U5", "unknown-signer", trust=grant(STRANGER, "author"))
    yield case("trusted-only-as-witness", "U1", "unknown-signer", trust=grant(AUTHOR, "witness"))
    yield case("any-signer", "U5", "ok", trust="", policy={"any_signer": True})
    in_may = grant(AUTHOR, "author", _MAY)
    for name, clock, answer in (
        ("before-the-window", "2025-04-30T23:59:59Z", "expired-key"),
        ("first-instant", "2025-05-01T00:00:00Z", "ok"),
        ("last-instant", "2025-05-31T23:59:59Z", "ok"),
        ("after-the-window", "2025-06-01T00:00:00Z", "expired-key"),
    ):
        yield case(name, "U1 U5", answer, trust=in_may, clock=clock)
    yield case("backdated", "U1", "expired-key", trust=in_may, predicate={"created": "2025-05-15T00:00:00Z"})
    yield case("renewed", "U1", "ok", trust=in_may + grant(AUTHOR, "author", 'valid-after="20250601Z"'))
    yield case("expired-with-any-signer", "U5", "ok", trust=in_may, policy={"any_signer": True})
    yield case("revoked", "U1 U4", "revoked-key", revoked=f"{AUTHOR.text}\n")
    yield case("revoked-by-fingerprint", "U4", "revoked-key", revoked=f"{AUTHOR.fingerprint}\n", trust="")
    yield case("revoked-with-any-signer", "U4", "revoked-key", revoked=AUTHOR.text, policy={"any_signer": True})
    yield case("other-key-revoked", "U4", "ok", revoked=f"{STRANGER.text}\n")


def _witnesses() -> Iterator[Case]:
    few = "too-few-witnesses"
    yield _witnessed("no-witness", "U7", few, 1)
    yield _witnessed("two-of-two", "U3 U7", "ok", 2, _FIRST, _SECOND)
    yield _witnessed("one-of-two", "U7", few, 2, _FIRST)
    yield _witnessed("one-key-signs-twice", "U3", few, 2, _FIRST, attestation(checked="independent"))
    two_names = TRUSTED_ALL + grant(WITNESS, "witness", name="alias")
    yield _witnessed("one-key-under-two-names", "U3", few, 2, _FIRST, trust=two_names)
    own = TRUSTED_ALL + grant(AUTHOR, "witness")
    yield _witnessed("author-as-witness", "U2", few, 1, attestation(AUTHOR), trust=own)
    yield _witnessed("authors-own-dissent", "U2", "ok", 0, attestation(AUTHOR, outcome="diverged"), trust=own)
    yield _witnessed("unknown-witness", "U2", few, 1, attestation(STRANGER))
    yield _witnessed("witness-trusted-as-author", "U1", few, 1, _FIRST, trust=TRUSTED_AUTHOR + grant(WITNESS, "author"))
    yield _witnessed("expired-witness", "U2", few, 1, _FIRST, trust=TRUSTED_AUTHOR + grant(WITNESS, "witness", _MAY))
    yield _witnessed("revoked-witness", "U2", few, 1, _FIRST, revoked=WITNESS.text)
    yield _witnessed("witness-did-not-replay", "U3", few, 1, attestation(checked="integrity", outcome="intact"))
    independent = {"independent": True}
    yield _witnessed("sealed-is-not-independent", "U3", few, 1, _FIRST, policy=independent)
    yield _witnessed("independent", "U3", "ok", 1, _SECOND, attestation(checked="independent"), policy=independent)
    yield _witnessed("any-signer-is-not-any-witness", "U7", few, 1, _FIRST, trust="", policy={"any_signer": True})
    host = {"platform": "linux-x86_64", "machine": "a" * 64}
    yield _witnessed("witness-on-authors-machine", "U3", "ok", 1, attestation(host=host), predicate={"host": host})


def _dissents() -> Iterator[Case]:
    yield _witnessed("dissent", "U6", "witness-dissent", 0, _DISSENT)
    yield _witnessed("dissent-outweighs", "U6", "witness-dissent", 1, _DISSENT, _SECOND)
    yield _witnessed("dissent-and-reproduction-by-one-key", "U6", "witness-dissent", 1, _DISSENT, _FIRST)
    yield _witnessed("dissent-before-count", "U6", "witness-dissent", 2, _DISSENT, policy={"independent": True})
    yield _witnessed("strangers-dissent", "U2", "ok", 0, attestation(STRANGER, outcome="diverged"))
    yield _witnessed("revoked-witnesses-dissent", "U2", "ok", 0, _DISSENT, revoked=WITNESS.text)
    yield _witnessed("author-before-dissent", "U5", "unknown-signer", 0, _DISSENT, trust=TRUSTED_WITNESSES)


def _vouching() -> Iterator[Case]:
    vouch: dict[str, Any] = {"trust": TRUSTED_WITNESSES, "policy": {"vouch": True}}
    yield _witnessed("vouched", "U5", "ok", 0, _FIRST, **vouch)
    yield _witnessed("vouched-by-nobody", "U5", "unknown-signer", 0, **vouch)
    yield _witnessed("vouched-by-too-few", "U5", "unknown-signer", 2, _FIRST, **vouch)
    yield _witnessed("vouched-but-revoked", "U4", "revoked-key", 1, _FIRST, revoked=AUTHOR.text, **vouch)
    yield _witnessed("vouched-with-dissent", "U6", "witness-dissent", 1, _SECOND, _DISSENT, **vouch)
    yield _witnessed("vouching-not-asked-for", "U5", "unknown-signer", 1, _FIRST, trust=TRUSTED_WITNESSES)
    expired = TRUSTED_WITNESSES + grant(AUTHOR, "author", _MAY)
    yield _witnessed("vouched-though-expired", "U5", "ok", 1, _FIRST, trust=expired, policy={"vouch": True})


def _order() -> Iterator[Case]:
    yield case("integrity-before-trust", "N1", "digest-mismatch", trust="", pin={"size": 1})
    yield case("trust-before-kinds", "N1", "unknown-signer", trust="", predicate={"claim": {"kind": "later"}})
    yield case("trust-before-fields", "N1", "unknown-signer", trust="", predicate={"created": "never"})
    yield case("trust-before-zstd", "N1 N2", "unknown-signer", trust="", frame=lambda pack: b"not zstd")


def _witnessed(
    name: str, rules: str, answer: str, minimum: int, *attestations: Callable[[str], bytes], **changes: Any
) -> Case:
    policy = {"min_witnesses": minimum} | changes.pop("policy", {})
    return case(name, rules, answer, attestations=attestations, policy=policy, **{"trust": TRUSTED_ALL} | changes)
