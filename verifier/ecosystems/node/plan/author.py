"""The `Planner` for JavaScript and TypeScript."""

from verifier.ecosystems.node.plan.discovery import NodeDiscovery
from verifier.ecosystems.node.plan.hints import NodeHints
from verifier.ecosystems.node.plan.planner import Planning
from verifier.ecosystems.node.plan.runner_setups import RUNNER_SETUPS
from verifier.ecosystems.node.plan.writing import NodeWriting
from verifier.ecosystems.planning import PlanRequest, Plans
from verifier.sandbox.context import Context


class NodePlanner:
    """Finds a JavaScript project's tests, and plans an environment for them."""

    discovery = NodeDiscovery()
    runners = RUNNER_SETUPS
    hints = NodeHints()
    test_writing = NodeWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        return Planning(request, context).plans()
