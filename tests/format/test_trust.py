from datetime import UTC, datetime, timedelta

import pytest

from exhibit_format import TrustPolicy, Untrusted, open_exhibit
from exhibit_format.envelope.archive import read_archive
from exhibit_format.trust.policy import Grant, decide
from tests.helpers.exhibits import attach, cosign, key, resign, small_exhibit
from tests.helpers.format import refused

NOW, SECOND = datetime(2030, 1, 1, tzinfo=UTC), timedelta(seconds=1)
DISSENT, NO_REPLAY = {"outcome": "diverged"}, {"checked": "integrity", "outcome": "intact"}


def grant(who, role="witness", **window):
    return Grant(key(who).public_key.fingerprint, role, **window)


def policy(*grants, revoked=(), **options):
    return TrustPolicy(grants=grants, revoked=frozenset(key(who).public_key.fingerprint for who in revoked), **options)


AUTHOR, A, B = grant("author", "author"), grant("a"), grant("b")

# Each case has a policy, who cosigned what, and the basis of trust or the reason against it.
CASES = {
    "a trusted author": (policy(AUTHOR), [], "trusted"),
    "an empty policy": (policy(), [], "unknown-signer"),
    "any signer": (policy(any_signer=True), [], "any-signer"),
    "trusted only as a witness": (policy(grant("author")), [], "unknown-signer"),
    "both ends of the window": (policy(grant("author", "author", valid_after=NOW, valid_before=NOW)), [], "trusted"),
    "too late": (policy(grant("author", "author", valid_before=NOW - SECOND)), [], "expired-key"),
    "too early": (policy(grant("author", "author", valid_after=NOW + SECOND)), [], "expired-key"),
    "renewed": (policy(grant("author", "author", valid_before=NOW - SECOND), AUTHOR), [], "trusted"),
    "revoked beats all": (policy(AUTHOR, A, revoked=["author"], any_signer=True, vouch=True), ["a"], "revoked-key"),
    "two witnesses": (policy(AUTHOR, A, B, min_witnesses=2), ["a", "b"], "trusted"),
    "one key twice": (policy(AUTHOR, A, B, min_witnesses=2), ["a", ("a", {"reruns": 9})], "too-few-witnesses"),
    "one key, two names": (policy(AUTHOR, A, grant("a", name="z"), min_witnesses=2), ["a"], "too-few-witnesses"),
    "the author as witness": (policy(AUTHOR, grant("author"), min_witnesses=1), ["author"], "too-few-witnesses"),
    "a stranger": (policy(AUTHOR, min_witnesses=1, any_signer=True), ["a"], "too-few-witnesses"),
    "trusted only as an author": (policy(AUTHOR, grant("a", "author"), min_witnesses=1), ["a"], "too-few-witnesses"),
    "a revoked witness": (policy(AUTHOR, A, revoked=["a"], min_witnesses=1), ["a"], "too-few-witnesses"),
    "an expired witness": (
        policy(AUTHOR, grant("a", valid_before=NOW - SECOND), min_witnesses=1),
        ["a"],
        "too-few-witnesses",
    ),
    "no replay": (policy(AUTHOR, A, min_witnesses=1), [("a", NO_REPLAY)], "too-few-witnesses"),
    "sealed, not independent": (policy(AUTHOR, A, min_witnesses=1, independent=True), ["a"], "too-few-witnesses"),
    "independent": (
        policy(AUTHOR, A, min_witnesses=1, independent=True),
        [("a", {"checked": "independent"})],
        "trusted",
    ),
    "a trusted dissent": (policy(AUTHOR, A, B), ["a", ("b", DISSENT)], "witness-dissent"),
    "a dissent beside assent": (policy(AUTHOR, A), ["a", ("a", DISSENT)], "witness-dissent"),
    "a stranger's dissent": (policy(AUTHOR), [("a", DISSENT)], "trusted"),
    "vouched": (policy(A, vouch=True), ["a"], "vouched"),
    "vouching was not asked for": (policy(A, min_witnesses=1), ["a"], "unknown-signer"),
    "nobody vouches": (policy(A, vouch=True), [], "unknown-signer"),
    "too few vouch": (policy(A, B, vouch=True, min_witnesses=2), ["a"], "unknown-signer"),
}


@pytest.mark.parametrize(("trust", "cosigners", "expected"), CASES.values(), ids=CASES)
@pytest.mark.slow
def test_decision(exhibit, trust, cosigners, expected):
    for who, changes in ((each, {}) if isinstance(each, str) else each for each in cosigners):
        cosign(exhibit, key(who), **changes)
    archive = read_archive(exhibit)
    assert len(archive.attestations) == len(cosigners)
    try:
        found = decide(trust, archive.signed.signer, list(archive.attestations.values()), NOW).basis
    except Untrusted as error:
        found = error.reason
    assert found == expected


def test_junk_neither_counts_nor_spoils(exhibit, author, tmp_path):
    small_exhibit(other := tmp_path / "other.exf", author, text="another claim")
    attach(exhibit, cosign(other, key("b")))
    cosign(exhibit, key("stranger"), witness=key("b").public_key.openssh)
    cosign(exhibit, key("b"), checked="integrity")
    for junk in (b"", b"[" * 100_000, b"\xff" * 400_000):
        attach(exhibit, junk)
    cosign(exhibit, key("a"))
    assert open_exhibit(exhibit, trust=policy(AUTHOR, A, B)).witnesses == {key("a").public_key}


def test_trust_is_settled_before_a_pack_is_read(exhibit, author):
    def misstate_sizes(statement):
        for blob in statement["predicate"]["blobs"]:
            blob["expanded_size"] = 1

    resign(exhibit, author, misstate_sizes)
    with refused("unknown-signer", Untrusted):
        open_exhibit(exhibit, trust=policy())
    with refused("bad-pack"):
        open_exhibit(exhibit, trust=policy(AUTHOR))
