"""Prove a fix, with an agent's help only if the fix brings no test."""

from exhibit_format.errors import UsageError
from exhibit_format.git.source import read_states
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.test_ids import file_of
from verifier.agents.investigation.inquiry import Investigator, inquire
from verifier.pack.proof import Proof, prove
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.source.intake import Intake


def prove_or_inquire(request: PackRequest, intake: Intake, investigator: Investigator, context: Context) -> Proof:
    """Return the proof by the fix's own tests, or else by the last test that the agent proposed."""
    try:
        proof = prove(request, intake, context)
        if request.tests or proof.case.judgement.reason in (None, "no-change") or _brings_its_test(proof, intake):
            return proof
    except UsageError as error:
        if request.tests or error.reason != "missing-test":
            raise
    finding = inquire(request, intake, investigator, context)
    if not finding.proof:
        assert finding.silence
        raise finding.silence
    return finding.proof


def _brings_its_test(proof: Proof, intake: Intake) -> bool:
    """Return whether the fix changed a module of the claim. If not, exf tried an older one because of its name."""
    states = read_states(intake.objects, intake.states, intake.submodules)
    modules = map(file_of, proof.case.claim.tests)
    return any(states[BUGGY].files.get(module) != states[FIXED].files.get(module) for module in modules)
