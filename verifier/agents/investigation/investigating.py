"""An investigation ends in exactly one of two places: an exhibit, or the ledger."""

from dataclasses import dataclass
from pathlib import Path

from exhibit_format.envelope.keys import Signer
from verifier.agents.execution import check_agent
from verifier.agents.investigation.inquiry import Finding, Investigator, Listener, inquire
from verifier.collection import ledger
from verifier.pack.packing import Output, Packed, default_path, refuse_own_key, write_proof
from verifier.pack.proof import read_request
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.support.outputs import check_file


@dataclass(frozen=True)
class Investigated:
    """`record` is the ledger's signed record of the last test that was refused."""

    finding: Finding
    packed: Packed | None = None
    record: Path | None = None


def investigate(
    request: PackRequest, investigator: Investigator, output: Output, signer: Signer, context: Context, listen: Listener
) -> Investigated:
    check_agent(investigator.agent, investigator.access, context)
    what = (request.claim or "").strip().partition("\n")[0]
    with ledger.noting_failures(what=what):
        intake = read_request(request, context)
        path = output.path or default_path(intake)
        check_file(path, overwrite=output.overwrite)
        refuse_own_key(intake.objects, signer.public_key)
        finding = inquire(request, intake, investigator, context, listen)
    if silence := finding.silence:
        if finding.proof:
            return Investigated(finding, record=ledger.keep_silence(finding.proof.draft, signer, silence.message))
        ledger.note_failure(silence, what=what)
        return Investigated(finding)
    assert finding.proof
    return Investigated(finding, write_proof(finding.proof, path, output, signer, context))
