"""Ask the agent, have its test judged as `pack` would judge it, and ask again. No key is needed here."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.git.source import read_states
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.provenance import Attempt, Intent, Provenance
from verifier.agents.execution import Access, Agent, AgentRun, run_agent
from verifier.agents.investigation.answers import labelled_intent, proposed_test
from verifier.agents.investigation.briefing import Refusal, task, with_feedback
from verifier.agents.investigation.placing import choose_path, with_test
from verifier.pack.proof import Proof, prove
from verifier.pack.proposal import propose
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.support.errors import NotProven
from verifier.support.wording import counted

Listener = Callable[[str, Mapping[str, object]], None]


@dataclass(frozen=True)
class Investigator:
    agent: Agent
    access: Access
    attempts: int


@dataclass(frozen=True)
class Finding:
    """`proof` is that of the last test that was judged, if any was. `agent_log` is of the last run."""

    proof: Proof | None
    provenance: Provenance
    refusals: tuple[Refusal, ...]
    agent_log: Path

    @property
    def silence(self) -> NotProven | None:
        """Why there is nothing to say about the bug, unless there is something."""
        if self.proof and not self.proof.case.judgement.reason:
            return None
        last = next((each for each in reversed(self.refusals) if each.test), self.refusals[-1])
        tries = counted(len(self.refusals), "attempt")
        message = f"{self.provenance.agent} showed nothing in {tries}; {last.message}"
        hint = f"that settles the claim neither way; what the agent last printed is in {self.agent_log}"
        return NotProven(last.reason, message, hint)


def inquire(
    request: PackRequest,
    intake: Intake,
    investigator: Investigator,
    context: Context,
    listen: Listener = lambda event, fields: None,
) -> Finding:
    agent, access = investigator.agent, investigator.access
    states = read_states(intake.objects, intake.states, intake.submodules)
    path = choose_path(states, intake.submodules)
    request = dataclasses.replace(request, tests=(path,))
    brief = task(_checked_claim(request, with_test(intake, path, b"")), request.expect, path, states)
    listen("started", {"agent": agent.name, "attempts": investigator.attempts, "path": path})
    proof, intent, refusals = None, None, list[Refusal]()
    for number in range(1, investigator.attempts + 1):
        listen("attempt", {"attempt": number})
        context.progress.step(f"Asking {agent.name} for a test, attempt {number} of {investigator.attempts}")
        run = run_agent(agent, with_feedback(brief, refusals), states[BUGGY], access, context, read_only=True)
        test = proposed_test(run.outputs, run.stdout)
        listen("answered", {"attempt": number, "proposed": bool(test), **_ending(run)})
        if test:
            proof, intent = prove(request, with_test(intake, path, test), context), labelled_intent(run.outputs)
        refusal = _refusal(proof, test) if proof and test else _no_test(run)
        verdict = proof.case.judgement.verdict if proof and test else "UNCERTAIN"
        said = {"reason": refusal and refusal.reason, "message": refusal and refusal.message}
        listen("judged", {"attempt": number, "verdict": verdict, **said})
        if not refusal:
            break
        refusals.append(refusal)
        context.progress.note(f"attempt {number} was refused ({refusal.reason}): {refusal.message}")
    provenance = _provenance(investigator, refusals, number, intent)
    log = context.cache.save_log("agent", run.log)
    return Finding(proof and _credited(proof, provenance, intake), provenance, tuple(refusals), log)


def _checked_claim(request: PackRequest, intake: Intake) -> str:
    """Whatever would sink every test is raised before any agent is paid for."""
    proposal = propose(request, intake)
    if not proposal.sides().changed:
        raise NotProven("no-change", "the states hold no product code that a test could tell apart")
    return proposal.claim.text


def _ending(run: AgentRun) -> dict[str, object]:
    return {"exit_status": run.status, "stopped": run.stopped, "seconds": round(run.seconds, 1)}


def _refusal(proof: Proof, test: bytes) -> Refusal | None:
    reason = proof.case.judgement.reason
    if not reason:
        return None
    logs = [log for path, log in sorted(proof.draft.evidence.items()) if path.endswith(".log")]
    return Refusal(reason, proof.message, test, proof.log.read_bytes() if proof.log else next(iter(logs), b""))


def _no_test(run: AgentRun) -> Refusal:
    if run.stopped:
        return Refusal("agent-stopped", f"the agent was stopped ({run.stopped}) before it proposed a test")
    return Refusal("no-test", f"the agent proposed no test, and ended with status {run.status}")


def _provenance(investigator: Investigator, refusals: list[Refusal], runs: int, intent: Intent | None) -> Provenance:
    admitted = [Attempt()] if runs > len(refusals) else []
    return Provenance(
        agent=investigator.agent.name,
        attempts=(*(Attempt(reason=each.reason) for each in refusals), *admitted),
        network=investigator.access.network,
        variables=investigator.access.variables,
        model_labelled_intent=intent if admitted else None,
    )


def _credited(proof: Proof, provenance: Provenance, intake: Intake) -> Proof:
    side = FIXED if FIXED in intake.states else BUGGY
    commit = intake.states[side].commit
    notes = [f"the {side} state is {commit[:12]} plus the agent's test, so it names no commit"] if commit else []
    draft = dataclasses.replace(proof.draft, provenance=provenance)
    return dataclasses.replace(proof, draft=draft, warnings=[*proof.warnings, *notes])
