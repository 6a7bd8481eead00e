"""Proving a fix, with an agent's help only if the fix brings no test."""

from exhibit_format.claims.flip import BUGGY, FIXED, module_of
from exhibit_format.errors import UsageError
from exhibit_format.source import read_states
from verifier.investigation.inquiry import Investigator, inquire
from verifier.pack.intake import Intake
from verifier.pack.proof import Proof, prove
from verifier.pack.request import PackRequest
from verifier.workshop import Workshop


def prove_or_inquire(request: PackRequest, intake: Intake, investigator: Investigator, shop: Workshop) -> Proof:
    try:
        proof = prove(request, intake, shop)
        if request.tests or proof.case.judgement.reason in (None, "no-change") or _brings_its_test(proof, intake):
            return proof
    except UsageError as error:
        if request.tests or error.reason != "missing-test":
            raise
    finding = inquire(request, intake, investigator, shop)
    if not finding.proof:
        assert finding.silence
        raise finding.silence
    return finding.proof


def _brings_its_test(proof: Proof, intake: Intake) -> bool:
    """As opposed to an older test that exf tried because of its name."""
    states = read_states(intake.objects, intake.states, intake.submodules)
    modules = map(module_of, proof.case.claim.tests)
    return any(states[BUGGY].files.get(module) != states[FIXED].files.get(module) for module in modules)
