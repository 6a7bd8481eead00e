"""What every form of report says about an exhibit, whatever the kind of its claim."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from exhibit_format.errors import Untrusted
from exhibit_format.trust.policy import Trust, Witness, count
from verifier.publish.inspection import Inspection
from verifier.publish.reports.text import first_line
from verifier.support.wording import counted

_ABOUT_WITNESSES = ("witness-dissent", "too-few-witnesses")


@dataclass(frozen=True)
class Fact:
    """`label` is exf's own. `value` may be a stranger's."""

    label: str
    value: str


@dataclass(frozen=True)
class Standing:
    """How a signer stood with whoever made the report. `label` is exf's own; `why` may quote a stranger."""

    trusted: bool
    label: str
    why: str = ""


def standing_of(inspection: Inspection) -> Standing:
    return standing_from(inspection.opened.trust, inspection.distrust)


def standing_from(trust: Trust, distrust: Untrusted | None) -> Standing:
    if distrust:
        label = "not accepted" if distrust.reason in _ABOUT_WITNESSES else "not trusted"
        return Standing(False, label, "" if distrust.reason == "unknown-signer" else distrust.message)
    if trust.basis == "vouched":
        vouching = counted(count(trust.witnesses), "trusted witness", "trusted witnesses")
        return Standing(True, f"vouched for by {vouching}")
    return Standing(True, "trusted") if trust.basis == "trusted" else Standing(False, "not trusted")


def title_of(inspection: Inspection) -> str:
    return first_line(inspection.opened.predicate.claim.text) or "An exhibit with no claim in words"


def is_thin(inspection: Inspection) -> bool:
    return len(inspection.opened.blobs) < len(inspection.opened.predicate.blobs)


def witnesses_of(inspection: Inspection) -> list[Witness]:
    """Anyone can add attestations, so the trusted ones come first, and among equals the dissent."""
    return sorted(
        inspection.opened.trust.witnesses,
        key=lambda each: (each.standing != "trusted", each.attestation.testimony.outcome != "diverged"),
    )


def witness_deed(witness: Witness) -> str:
    said = witness.attestation.testimony
    if said.outcome == "intact":
        return "checked its integrity only"
    return f"{'reproduced' if said.outcome == 'reproduced' else 'could not reproduce'} it by {said.checked} replay"


def verify_command(name: str, signers: Iterable[str], *options: str) -> str:
    """`name` has no folder, since a report travels and its maker's paths should not."""
    trust = [word for fingerprint in dict.fromkeys(signers) for word in ("--signer", fingerprint)]
    return shlex.join(["exf", "verify", f"./{name}" if name.startswith("-") else name, *trust, *options])


def exhibit_command(inspection: Inspection) -> str:
    opened = inspection.opened
    options = ["--accept", "partial"] if opened.predicate.claim.verdict == "PARTIAL" else []
    options += ["--blobs", "DIR"] if is_thin(inspection) else []
    return verify_command(opened.archive.path.name, [opened.archive.signed.signer.fingerprint], *options)
