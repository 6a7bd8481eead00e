"""From what the user typed and saved to a trust policy."""

from collections.abc import Sequence
from pathlib import Path

from exhibit_format.trust.policy import Grant, Role, TrustPolicy
from verifier.keys.public import named_keys
from verifier.keys.signing import own_public_key
from verifier.keys.trust_store import load_revoked, load_signers


def build_policy(
    *,
    signers: Sequence[str] = (),
    witnesses: Sequence[str] = (),
    any_signer: bool = False,
    min_witnesses: int = 0,
    trust_files: Sequence[Path] = (),
    revoked_files: Sequence[Path] = (),
    independent: bool = False,
    vouch: bool = False,
) -> TrustPolicy:
    """`signers` replace every other author, and `trust_files` the user's own. The user's revocations always apply."""
    lines = [line for path in trust_files for line in load_signers(path)] if trust_files else load_signers()
    saved = [grant for line in lines for grant in line.grants]
    if own := own_public_key():
        saved.append(Grant(own.fingerprint, "author", "you"))
    names = {grant.fingerprint: grant.name for grant in reversed(saved)}
    grants = [grant for grant in saved if not signers or grant.role != "author"]
    grants += [*_named(signers, "author", names), *_named(witnesses, "witness", names)]
    return TrustPolicy(
        grants=tuple(grants),
        revoked=load_revoked().union(*map(load_revoked, revoked_files)),
        any_signer=any_signer,
        min_witnesses=min_witnesses or int(independent),
        independent=independent,
        vouch=vouch,
    )


def _named(keys: Sequence[str], role: Role, names: dict[str, str | None]) -> list[Grant]:
    return [Grant(key.fingerprint, role, names.get(key.fingerprint)) for value in keys for key in named_keys(value)]
