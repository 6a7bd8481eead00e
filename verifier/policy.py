"""From what the user typed and saved to a trust policy."""

from collections.abc import Sequence
from pathlib import Path

from exhibit_format.keys import PublicKey
from exhibit_format.trust import Grant, Role, TrustPolicy
from verifier.signing import own_public_key


def build_policy(
    *, signers: Sequence[str] = (), witnesses: Sequence[str] = (), any_signer: bool = False, min_witnesses: int = 0
) -> TrustPolicy:
    grants = [*_grants(signers, "author"), *_grants(witnesses, "witness")]
    if not signers and (own := own_public_key()):
        grants.append(Grant(own.fingerprint, "author", "you"))
    return TrustPolicy(grants=tuple(grants), any_signer=any_signer, min_witnesses=min_witnesses)


def _grants(keys: Sequence[str], role: Role) -> list[Grant]:
    return [
        Grant(key if key.startswith("SHA256:") else PublicKey.from_openssh(Path(key).read_text()).fingerprint, role)
        for key in keys
    ]
