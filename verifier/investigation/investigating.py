"""An investigation ends in exactly one of two places: an exhibit, or the ledger."""

from dataclasses import dataclass
from pathlib import Path

from exhibit_format.keys import Signer
from verifier import ledger
from verifier.agents import check_agent
from verifier.investigation.inquiry import Finding, Investigator, Listener, inquire
from verifier.outputs import check_file
from verifier.pack.packing import Output, Packed, default_path, refuse_own_key, write_proof
from verifier.pack.proof import read_request
from verifier.pack.request import PackRequest
from verifier.workshop import Workshop


@dataclass(frozen=True)
class Investigated:
    """`record` is the ledger's signed record of the last test that was refused."""

    finding: Finding
    packed: Packed | None = None
    record: Path | None = None


def investigate(
    request: PackRequest, investigator: Investigator, output: Output, signer: Signer, shop: Workshop, listen: Listener
) -> Investigated:
    check_agent(investigator.agent, investigator.access, shop)
    what = (request.claim or "").strip().partition("\n")[0]
    with ledger.noting_failures(what=what):
        intake = read_request(request, shop)
        path = output.path or default_path(intake)
        check_file(path, overwrite=output.overwrite)
        refuse_own_key(intake.objects, signer.public_key)
        finding = inquire(request, intake, investigator, shop, listen)
    if silence := finding.silence:
        if finding.proof:
            return Investigated(finding, record=ledger.keep_silence(finding.proof.draft, signer, silence.message))
        ledger.note_failure(silence, what=what)
        return Investigated(finding)
    assert finding.proof
    return Investigated(finding, write_proof(finding.proof, path, output, signer, shop))
