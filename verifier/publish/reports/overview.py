"""What every form of report says about an exhibit, whatever the kind of its claim."""

from dataclasses import dataclass

from exhibit_format.errors import Untrusted
from exhibit_format.trust.policy import Trust, Witness, count
from verifier.publish.inspection import Inspection
from verifier.publish.reports.text import first_line
from verifier.support.wording import clock_text, counted, emulation_text

_ABOUT_WITNESSES = ("witness-dissent", "too-few-witnesses")


@dataclass(frozen=True)
class Fact:
    """One line of a summary. `label` is exf's own, and `value` may be a stranger's."""

    label: str
    value: str


@dataclass(frozen=True)
class Standing:
    """Whether the maker of a report trusted a signer. `label` is exf's own; `why` may quote a stranger."""

    trusted: bool
    label: str
    why: str = ""
    revoked: bool = False


def standing_of(inspection: Inspection) -> Standing:
    """Return whether the exhibit's signer is trusted, in words for a report."""
    return standing_from(inspection.opened.trust, inspection.distrust)


def standing_from(trust: Trust, distrust: Untrusted | None) -> Standing:
    """Return a decision on trust in words for a report."""
    if distrust and distrust.reason == "revoked-key":
        return Standing(False, "not trusted", distrust.message, revoked=True)
    if distrust:
        label = "not accepted" if distrust.reason in _ABOUT_WITNESSES else "not trusted"
        has_revoked_witness = any(witness.standing == "revoked" for witness in trust.witnesses)
        label_says_all = distrust.reason == "unknown-signer" and not has_revoked_witness
        return Standing(False, label, "" if label_says_all else distrust.message)
    if trust.basis == "vouched":
        vouching = counted(count(trust.witnesses), "trusted witness", "trusted witnesses")
        return Standing(True, f"vouched for by {vouching}")
    return Standing(True, "trusted") if trust.basis == "trusted" else Standing(False, "not trusted")


def title_of(inspection: Inspection) -> str:
    return first_line(inspection.opened.predicate.claim.text) or "An exhibit with no claim in words"


def is_thin(inspection: Inspection) -> bool:
    """Return whether the exhibit names blobs that its file does not hold."""
    return len(inspection.opened.blobs) < len(inspection.opened.predicate.blobs)


def witnesses_of(inspection: Inspection) -> list[Witness]:
    """Return the witnesses: the trusted ones first, since anyone can add more, and among equals the dissent."""
    return sorted(
        inspection.opened.trust.witnesses,
        key=lambda each: (each.standing != "trusted", each.attestation.testimony.outcome != "diverged"),
    )


def witness_deed(witness: Witness) -> str:
    """Return what a witness did, in words."""
    testimony = witness.attestation.testimony
    if testimony.outcome == "intact":
        return "checked its integrity only"
    verb = "reproduced" if testimony.outcome == "reproduced" else "could not reproduce"
    return f"{verb} it by {testimony.checked} replay{clock_text(testimony.clock)}{emulation_text(testimony.emulated)}"
