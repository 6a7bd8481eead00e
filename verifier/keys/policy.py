"""From what the user typed and saved to a trust policy."""

from collections.abc import Sequence
from pathlib import Path

from exhibit_format.trust.policy import Grant, Role, TrustPolicy
from verifier.keys.public import is_pasted, named_keys
from verifier.keys.signing import own_public_key
from verifier.keys.trust_store import load_revoked, load_signers


def build_policy(
    *,
    signers: Sequence[str] = (),
    witnesses: Sequence[str] = (),
    any_signer: bool = False,
    min_witnesses: int = 0,
    trust_files: Sequence[Path] = (),
    revocations: Sequence[str] = (),
    independent: bool = False,
    vouch: bool = False,
    tsa_roots: Sequence[Path] = (),
) -> TrustPolicy:
    """Return the trust policy that these options and the user's saved files make.

    `signers` replace every other author, and `trust_files` the user's own. The user's revocations always apply.
    """
    saved = _saved_grants(trust_files)
    names = {grant.fingerprint: grant.name for grant in reversed(saved)}  # a key's first name wins
    grants = [grant for grant in saved if not signers or grant.role != "author"]
    grants += _grants_for(signers, "author", names)
    grants += _grants_for(witnesses, "witness", names)
    revoked = load_revoked()
    for revocation in revocations:
        if is_pasted(revocation):
            revoked |= {key.fingerprint for key in named_keys(revocation)}
        else:
            revoked |= load_revoked(Path(revocation))
    if independent and not min_witnesses:
        min_witnesses = 1
    return TrustPolicy(
        grants=tuple(grants),
        revoked=revoked,
        any_signer=any_signer,
        min_witnesses=min_witnesses,
        independent=independent,
        vouch=vouch,
        tsa_roots=_certificates(tsa_roots),
    )


def _certificates(paths: Sequence[Path]) -> tuple[bytes, ...]:
    if not paths:
        return ()
    from verifier.keys.tsa_roots import load_tsa_roots  # slow to import

    return load_tsa_roots(paths)


def _saved_grants(trust_files: Sequence[Path]) -> list[Grant]:
    """Return the grants in these trust files, or with none in the user's own, and one for the user's key."""
    lines = [] if trust_files else load_signers()
    for path in trust_files:
        lines += load_signers(path)
    grants: list[Grant] = []
    for line in lines:
        grants += line.grants
    own_key = own_public_key()
    if own_key:
        grants.append(Grant(own_key.fingerprint, "author", "you"))
    return grants


def _grants_for(arguments: Sequence[str], role: Role, names: dict[str, str | None]) -> list[Grant]:
    """Return a grant of the role for each key that the arguments stand for."""
    grants = []
    for argument in arguments:
        for key in named_keys(argument):
            grants.append(Grant(key.fingerprint, role, names.get(key.fingerprint)))
    return grants
