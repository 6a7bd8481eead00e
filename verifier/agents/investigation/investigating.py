"""Run an investigation, and write its result: an exhibit if it showed the bug, and otherwise a note in the ledger."""

from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope.keys import Signer
from verifier.agents.execution import check_agent
from verifier.agents.investigation.inquiry import Finding, Investigator, inquire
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
    request: PackRequest, investigator: Investigator, output: Output, signer: Signer, context: Context
) -> Investigated:
    """Ask an agent for a test that shows a claim, and sign what came of it."""
    check_agent(investigator.agent, investigator.access, context)
    summary = (request.claim or "").strip().partition("\n")[0]
    with ledger.noting_failures(what=summary):
        intake = read_request(request, context)
        path = output.path or default_path(intake)
        check_file(path, overwrite=output.overwrite)
        refuse_own_key(intake.objects, signer.public_key)
        finding = inquire(request, intake, investigator, context)
    silence = finding.silence
    if silence and finding.proof:
        return Investigated(finding, record=ledger.keep_silence(finding.proof.draft, signer, silence.message))
    if silence:
        ledger.note_failure(silence, what=summary)
        return Investigated(finding)
    assert finding.proof
    return Investigated(finding, write_proof(finding.proof, path, output, signer, context))
