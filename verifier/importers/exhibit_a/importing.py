"""From a checked Case to an exhibit, by the path that `pack` takes. Only its test is carried over, and is run anew."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exhibit_format.envelope.keys import Signer
from exhibit_format.model.flip import FIXED
from verifier.importers.exhibit_a.bundle import Bundle
from verifier.importers.exhibit_a.case import verdict_name
from verifier.importers.exhibit_a.states import take_case_states
from verifier.pack.packing import Output, Packed, refuse_own_key, write_proof
from verifier.pack.proof import prove
from verifier.pack.request import PackRequest
from verifier.pack.withholding import withhold
from verifier.sandbox.context import Context
from verifier.support.outputs import check_file

_MAX_CLAIM_LENGTH = 12_000  # leaves room for the lines on where it came from
_SIGNATURES = {
    "verified": "whose signature was checked",
    "not-checked": "whose signature was not checked",
    "none": "which is unsigned",
}


@dataclass(frozen=True)
class Imported:
    """What was read, and the exhibit that was made from it."""

    bundle: Bundle
    packed: Packed

    def fields(self) -> dict[str, Any]:
        """Return what the bundle says of itself, as the fields of a JSON object."""
        bundle = self.bundle
        case = bundle.case
        return {
            "format": bundle.format,
            "case_id": case.id,
            "signature": bundle.signature,
            "claimed_verdict": verdict_name(case.verdict),
            "claimed_commits": {"buggy": case.buggy_commit, "fixed": case.fixed_commit},
            "minimized": case.was_minimized,
        }


def origin_of(bundle: Bundle) -> str:
    """Return words that say where an imported claim came from."""
    return f"Exhibit A's Case {bundle.case.id} ({bundle.format}), {_SIGNATURES[bundle.signature]}"


def import_bundle(bundle: Bundle, options: PackRequest, output: Output, signer: Signer, context: Context) -> Imported:
    """Run the bundle's test on its states, and write the exhibit.

    `options` says how to run the test and in what, and may name the repository or the states.
    """
    case = bundle.case
    path = output.path or Path(f"case-{case.id}.exf")
    check_file(path, overwrite=output.overwrite)
    intake, notes = take_case_states(bundle, options, context)
    intake = withhold(intake, options.withhold)
    refuse_own_key(intake.objects, signer.public_key)
    case_text = (case.claim_text or "").replace("\0", "").strip()
    text = case_text[:_MAX_CLAIM_LENGTH] or f"{case.test.path} shows the bug"
    origin = "; ".join([origin_of(bundle), *notes])
    request = dataclasses.replace(
        options,
        tests=(case.test.path,),
        runner=options.runner or "pytest",  # as in the case's own command
        claim=f"{text}\n\nImported from {origin}.",
        # With no fix to tell by, a claim has to say how the test fails.
        expect=options.expect or (None if FIXED in intake.states else case.exception),
    )
    proof = prove(request, intake, context)
    warnings = [*_remarks(bundle, proof.case.judgement.verdict), *notes, *proof.warnings]
    return Imported(bundle, write_proof(dataclasses.replace(proof, warnings=warnings), path, output, signer, context))


def _remarks(bundle: Bundle, verdict: str) -> list[str]:
    """Return warnings about an unchecked signature, and about a verdict that differs from the Case's."""
    remarks = []
    if bundle.signature == "not-checked":
        option = "--trust-root and --trust-anchor" if bundle.format == "eef/v4" else "--hmac-key"
        remarks.append(f"the archive's signature was not checked, so anyone could have made it; add {option}")
    claimed = verdict_name(bundle.case.verdict)
    if claimed and claimed != verdict:
        remarks.append(f"the Case says {claimed[:40]}, but running its test gives {verdict}")
    return remarks
