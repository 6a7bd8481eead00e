"""The one way to run an agent. Missions and investigations both judge only what it leaves behind."""

from verifier.agents.execution.agent import Access, Agent, parse_agent
from verifier.agents.execution.running import OUTPUTS_VARIABLE, AgentRun, check_agent, run_agent

__all__ = ["OUTPUTS_VARIABLE", "Access", "Agent", "AgentRun", "check_agent", "parse_agent", "run_agent"]
