"""The `exf verify` command that a report offers. It keeps the rules of the policy under which the report was made."""

import shlex
from collections.abc import Iterable
from datetime import datetime

from exhibit_format.trust.policy import Role, TrustPolicy, standing_of_key
from verifier.publish.inspection import Inspection
from verifier.support.wording import accept_options
from verifier.verify.blobs import options_for_dependencies


def exhibit_command(inspection: Inspection, name: str | None = None) -> str:
    """Return the command that verifies an exhibit. Its default name has no folder, which might be private."""
    opened = inspection.opened
    signer = opened.archive.signed.signer.fingerprint
    options = trust_options(inspection.policy, inspection.now, [signer], inspection.witness_keys)
    options += accept_options([opened.predicate.claim.verdict])
    options += options_for_dependencies(opened)
    return verify_command(name or opened.archive.path.name, options)


def verify_command(name: str, options: Iterable[str]) -> str:
    """Return `exf verify` for a file or a folder, quoted for a POSIX shell."""
    if name.startswith("-"):
        name = f"./{name}"
    return shlex.join(["exf", "verify", name, *options])


def trust_options(policy: TrustPolicy, now: datetime, signers: Iterable[str], witnesses: Iterable[str]) -> list[str]:
    """Return the options that apply a policy to these keys. No other key is named, since a report may be published.

    An unknown signer is offered, for the reader to confirm. An expired one is not, since `--signer` knows no end.
    """
    options = []
    revoked = set()
    keys: dict[Role, Iterable[str]] = {"author": signers, "witness": witnesses}
    for role, fingerprints in keys.items():
        for fingerprint in dict.fromkeys(fingerprints):
            standing, _ = standing_of_key(policy, fingerprint, role, now)
            if standing == "revoked":
                revoked.add(fingerprint)
            elif standing == "trusted":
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
