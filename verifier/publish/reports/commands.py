"""The `exf verify` command that a report offers. It keeps the rules of the policy under which the report was made."""

import shlex
from collections.abc import Container, Iterable
from datetime import datetime

from exhibit_format.trust.policy import Role, Trust, TrustPolicy, standing_of_key, trusted_time
from verifier.publish.inspection import Inspection
from verifier.support.wording import accept_options
from verifier.verify.blobs import options_for_dependencies


def exhibit_command(inspection: Inspection, name: str | None = None) -> str:
    """Return the command that verifies an exhibit. Its default name has no folder, which might be private."""
    opened = inspection.opened
    signer = opened.archive.signed.signer.fingerprint
    dated = [signer] if is_accepted_by_date(opened.trust) else []
    options = trust_options(inspection.policy, inspection.now, [signer], inspection.witness_keys, dated)
    options += accept_options([opened.predicate.claim.verdict])
    options += options_for_dependencies(opened)
    return verify_command(name or opened.archive.path.name, options)


def verify_command(name: str, options: Iterable[str]) -> str:
    """Return `exf verify` for a file or a folder, quoted for a POSIX shell."""
    if name.startswith("-"):
        name = f"./{name}"
    return shlex.join(["exf", "verify", name, *options])


def is_accepted_by_date(trust: Trust) -> bool:
    """Return whether a signer was trusted at the time that a trusted token gives."""
    return trust.basis == "trusted" and trusted_time(trust.timestamps) is not None


def trust_options(
    policy: TrustPolicy, now: datetime, signers: Iterable[str], witnesses: Iterable[str], dated: Container[str] = ()
) -> list[str]:
    """Return the options that apply a policy to these keys. No other key is named, since a report may be published.

    An unknown signer is offered, for the reader to confirm. An expired one is not, since `--signer` knows no end,
    unless it is among the `dated`, whose signatures a trusted token puts within their windows.
    """
    options = []
    revoked = set()
    keys: dict[Role, Iterable[str]] = {"author": signers, "witness": witnesses}
    for role, fingerprints in keys.items():
        for fingerprint in dict.fromkeys(fingerprints):
            standing, _ = standing_of_key(policy, fingerprint, role, now)
            if standing == "revoked":
                revoked.add(fingerprint)
            elif standing == "trusted" or (role == "author" and fingerprint in dated):
                options += ["--signer" if role == "author" else "--witness", fingerprint]
            elif standing == "unknown" and role == "author" and not policy.vouch:
                options += ["--signer", fingerprint]
    for fingerprint in sorted(revoked):
        options += ["--revoked", fingerprint]
    if policy.min_witnesses:
        options += ["--min-witnesses", str(policy.min_witnesses)]
    if policy.independent:
        options.append("--independent-witnesses")
    if policy.vouch:
        options.append("--vouch")
    return options
