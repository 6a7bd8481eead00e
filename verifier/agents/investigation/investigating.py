"""Run an investigation, and write its result: an exhibit if it showed the bug, and otherwise a note in the ledger."""

from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope.keys import Signer
from verifier.agents.execution import check_agent
from verifier.agents.investigation.inquiry import Finding, Investigator, inquire
from verifier.agents.investigation.reviewing import read_review, review_path
from verifier.collection import ledger
from verifier.pack.packing import Output, Packed, default_path, refuse_own_key, write_proof
from verifier.pack.proof import read_request
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.support.outputs import check_file


@dataclass(frozen=True)
class Investigated:
    """The result of an investigation. `record` is the ledger's signed record of the last test that was refused."""

    finding: Finding
    packed: Packed | None = None
    record: Path | None = None


def investigate(
    request: PackRequest,
    investigator: Investigator,
    output: Output,
    signer: Signer,
    context: Context,
    *,
    is_review: bool = False,
) -> Investigated:
    """Ask an agent for a test that shows a claim, and sign what came of it.

    A review has no claim. Its request names a branch as `buggy`, and what the branch started from as `base`.
    """
    check_agent(investigator.agent, investigator.access, context)
    summary = (request.claim or "").strip().partition("\n")[0]
    if is_review:
        summary = f"review of {request.buggy or 'HEAD'} against {request.base}"
    with ledger.noting_failures(what=summary):
        if is_review:
            request, intake = read_review(request, context)
            path = output.path or review_path(intake)
        else:
            intake = read_request(request, context)
            path = output.path or default_path(intake)
        check_file(path, overwrite=output.overwrite)
        refuse_own_key(intake.objects, signer.public_key)
        finding = inquire(request, intake, investigator, context, is_review=is_review)
    silence = finding.silence
    if silence and finding.proof:
        return Investigated(finding, record=ledger.keep_silence(finding.proof.draft, signer, silence.message))
    if silence:
        ledger.note_failure(silence, what=summary)
        return Investigated(finding)
    assert finding.proof
    return Investigated(finding, write_proof(finding.proof, path, output, signer, context))
