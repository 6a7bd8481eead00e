"""Ask the agent, have its test judged as `pack` would judge it, and ask again. No key is needed here."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import UNSET

from exhibit_format.git.source import read_states
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.provenance import Attempt, Intent, Provenance
from verifier.agents.execution import Access, Agent, AgentRun, run_agent
from verifier.agents.investigation.answers import labelled_intent, proposed_test
from verifier.agents.investigation.briefing import Refusal, review_task, task, with_feedback
from verifier.agents.investigation.placing import choose_path, with_test
from verifier.agents.investigation.reviewing import SILENCE_HINT, objection_to_finding
from verifier.ecosystems.registry import planner_of
from verifier.pack.language_choice import language_of_request, settings_for
from verifier.pack.proof import Proof, prove
from verifier.pack.proposal import last_state, propose
from verifier.pack.request import PackRequest
from verifier.pack.settings import read_settings
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.support.errors import NotProven
from verifier.support.wording import counted


@dataclass(frozen=True)
class Investigator:
    """An agent, what it may reach, and how often it is asked."""

    agent: Agent
    access: Access
    attempts: int


@dataclass(frozen=True)
class Finding:
    """What came of all the attempts."""

    proof: Proof | None  # of the last test that was judged, unless only a review's own rules refused that
    provenance: Provenance
    refusals: tuple[Refusal, ...]
    agent_log: Path  # of the last attempt

    @property
    def silence(self) -> NotProven | None:
        """The error that says why nothing was shown, or None if a test was admitted."""
        if self.proof and not self.proof.case.judgement.reason:
            return None
        with_a_test = [refusal for refusal in self.refusals if refusal.test]
        last = (with_a_test or self.refusals)[-1]
        tries = counted(len(self.refusals), "attempt")
        message = f"{self.provenance.agent} showed nothing in {tries}; {last.message}"
        meaning = SILENCE_HINT if self.provenance.review_base else "that settles the claim neither way"
        hint = f"{meaning}; what the agent last printed is in {self.agent_log}"
        return NotProven(last.reason, message, hint)


def inquire(
    request: PackRequest, intake: Intake, investigator: Investigator, context: Context, *, is_review: bool = False
) -> Finding:
    """Ask the agent for a test until the judge admits one, or the attempts are used up.

    In a review, the buggy state is a branch and the fixed state is its base.
    """
    agent = investigator.agent
    progress = context.progress
    states = read_states(intake.objects, intake.states, intake.submodules)
    language = language_of_request(request, states)
    planner = planner_of(language)
    path = choose_path(states, planner, intake.submodules)
    request = dataclasses.replace(request, tests=(path,))
    claim = _checked_claim(request, with_test(intake, path, b""))
    runner = request.runner or settings_for(read_settings(last_state(states)), language).runner
    if is_review:
        first_brief = review_task(request.expect, path, states, planner.test_writing, runner)
    else:
        first_brief = task(claim, request.expect, path, states, planner.test_writing, runner)
    progress.event("started", {"agent": agent.name, "attempts": investigator.attempts, "path": path})

    proof = None
    intent = None
    refusals: list[Refusal] = []
    for number in range(1, investigator.attempts + 1):
        progress.event("attempt", {"attempt": number})
        progress.step(f"Asking {agent.name} for a test, attempt {number} of {investigator.attempts}")
        brief = with_feedback(first_brief, refusals)
        run = run_agent(agent, brief, states[BUGGY], investigator.access, context, read_only=True)
        test = proposed_test(run.outputs, run.stdout, planner.test_writing)
        progress.event("answered", {"attempt": number, "proposed": bool(test), **_how_it_ended(run)})

        if test:
            progress.event("proposed", {"path": path, "source": test.decode(errors="replace")})
            proof = prove(request, with_test(intake, path, test), context)
            intent = labelled_intent(run.outputs)
            verdict = proof.case.judgement.verdict
            refusal = _refusal_of(proof, test)
            if is_review and not refusal:
                refusal = objection_to_finding(request, intake, proof, test, context)
                if refusal:  # its records say VERIFIED, so they must not be signed, even for the ledger
                    proof = None
                    verdict = "UNCERTAIN"
        else:
            verdict = "UNCERTAIN"
            refusal = _refusal_for_no_test(run)
        judged = {"attempt": number, "verdict": verdict, "reason": None, "message": None}
        if not refusal:
            progress.event("judged", judged)
            break
        note = f"attempt {number} was refused ({refusal.reason}): {refusal.message}"
        progress.event("judged", judged | {"reason": refusal.reason, "message": refusal.message}, note)
        refusals.append(refusal)
        if is_review and refusal.reason == "no-test" and run.status == 0:
            break  # most branches break nothing, and asking again would only press for a false alarm

    review_base = intake.states[FIXED].commit if is_review else None
    provenance = _provenance(investigator, refusals, intent, review_base, was_admitted=refusal is None)
    if proof:
        proof = _with_provenance(proof, provenance, intake)
    return Finding(proof, provenance, tuple(refusals), context.cache.save_log("agent", run.log))


def _checked_claim(request: PackRequest, intake: Intake) -> str:
    """Return the claim's text. Whatever would have every test refused is raised now, before an agent is paid for."""
    proposal = propose(request, intake)
    if not proposal.sides().changed:
        raise NotProven("no-change", "the states hold no product code that a test could tell apart")
    return proposal.claim.text


def _how_it_ended(run: AgentRun) -> dict[str, object]:
    return {"exit_status": run.status, "stopped": run.stopped, "seconds": round(run.seconds, 1)}


def _refusal_of(proof: Proof, test: bytes) -> Refusal | None:
    """Return why the judge refused a test, with the log that it objected to or else the first, or None."""
    reason = proof.case.judgement.reason
    if not reason:
        return None
    if proof.log:
        return Refusal(reason, proof.message, test, proof.log.read_bytes())
    logs = [log for path, log in sorted(proof.draft.evidence.items()) if path.endswith(".log")]
    return Refusal(reason, proof.message, test, logs[0] if logs else b"")


def _refusal_for_no_test(run: AgentRun) -> Refusal:
    if run.stopped:
        return Refusal("agent-stopped", f"the agent was stopped ({run.stopped}) before it proposed a test")
    return Refusal("no-test", f"the agent proposed no test, and ended with status {run.status}")


def _provenance(
    investigator: Investigator,
    refusals: Sequence[Refusal],
    intent: Intent | None,
    review_base: str | None,
    *,
    was_admitted: bool,
) -> Provenance:
    attempts = [Attempt(reason=refusal.reason) for refusal in refusals]
    if was_admitted:
        attempts.append(Attempt())
    return Provenance(
        agent=investigator.agent.name,
        attempts=tuple(attempts),
        network=investigator.access.network,
        variables=investigator.access.variables,
        model_labelled_intent=intent if was_admitted else None,
        review_base=review_base or UNSET,
    )


def _with_provenance(proof: Proof, provenance: Provenance, intake: Intake) -> Proof:
    """Return the proof with the agent's part recorded, and a warning if its test took a state off its commit."""
    side = FIXED if FIXED in intake.states else BUGGY
    warnings = list(proof.warnings)
    commit = intake.states[side].commit
    if commit and not provenance.review_base:  # every view of a review says so already
        warnings.append(f"the {side} state is {commit[:12]} plus the agent's test, so it names no commit")
    draft = dataclasses.replace(proof.draft, provenance=provenance)
    return dataclasses.replace(proof, draft=draft, warnings=warnings)
