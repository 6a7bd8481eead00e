"""The author's half of the Python ecosystem, as the registry hands it out."""

import dataclasses

from verifier.ecosystems.planning import PlanRequest, Plans
from verifier.ecosystems.python.plan.hints import PythonHints
from verifier.ecosystems.python.runners.pytest_discovery import PytestDiscovery
from verifier.ecosystems.python.runners.pytest_setup import PytestSetup
from verifier.ecosystems.python.runners.pytest_writing import PytestWriting
from verifier.ecosystems.python.runners.unittest_setup import DjangoSetup, ScriptSetup, UnittestSetup
from verifier.sandbox.context import Context


class PythonPlanner:
    """Implements `planning.Planner` for projects that pytest or unittest can test."""

    discovery = PytestDiscovery()
    runners = (PytestSetup(), ScriptSetup(), DjangoSetup(), UnittestSetup())
    hints = PythonHints()
    test_writing = PytestWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        """Yield a small environment first, and then the retries that the feedback calls for."""
        # The resolver is slow to import, and finding tests does not need it.
        from verifier.ecosystems.python.plan.retries import plans

        options = dataclasses.replace(request.options, python=request.options.python or request.options.toolchain)
        return plans(dataclasses.replace(request, options=options), context)
