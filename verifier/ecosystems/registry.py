"""Find the ecosystem and the runner for an exhibit or a project.

This is the only module that imports an ecosystem. Each is imported when it is first asked for, so a command pays only
for the languages that it meets.
"""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import TYPE_CHECKING, Any

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import NoEnvironment, PythonEnvironment
from exhibit_format.model.fields import kind_of
from verifier.ecosystems.capabilities import Capabilities
from verifier.ecosystems.interfaces import Ecosystem, Environment, EnvironmentSummary, Runner, RunSettings

if TYPE_CHECKING:  # verifying imports nothing of the author's half
    from verifier.ecosystems.planning import Planner

if TYPE_CHECKING:
    from verifier.sandbox.base import Sandbox, System
    from verifier.sandbox.context import Context


def _python() -> Ecosystem[Any]:
    from verifier.ecosystems.python.ecosystem import PythonEcosystem

    return PythonEcosystem()


def _pytest() -> Runner:
    from verifier.ecosystems.python.runners.pytest_runner import PytestRunner

    return PytestRunner()


def _pytest2() -> Runner:
    from verifier.ecosystems.python.runners.pytest2_runner import Pytest2Runner

    return Pytest2Runner()


def _unittest() -> Runner:
    from verifier.ecosystems.python.runners.unittest_runner import UnittestRunner

    return UnittestRunner()


def _python_capabilities(environment: PythonEnvironment) -> Capabilities:
    from verifier.ecosystems.python.capabilities import PythonCapabilities

    return PythonCapabilities(environment)


def _python_planner() -> "Planner":
    # By name, so that the import contracts can show that no other route leads from verifying to the author's half.
    planner: Planner = import_module("verifier.ecosystems.python.plan.author").PythonPlanner()
    return planner


# The keys are the `kind` of a statement's `environment`, and of its `run`.
ECOSYSTEMS: dict[str, Callable[[], Ecosystem[Any]]] = {"cpython": _python, "cpython-per-side": _python}
RUNNERS: dict[str, Callable[[], Runner]] = {"pytest": _pytest, "pytest/2": _pytest2, "unittest": _unittest}
CAPABILITIES: dict[str, Callable[[Any], Capabilities]] = {  # optional
    "cpython": _python_capabilities,
    "cpython-per-side": _python_capabilities,
}

# In the order in which they are asked whether a project is theirs.
PLANNERS: list[Callable[[], "Planner"]] = [_python_planner]
# How the names of source files end, in any of the ecosystems.
SOURCE_SUFFIXES = (".py",)


def ecosystem_for(environment: Environment) -> Ecosystem[Any]:
    """Return the ecosystem that installs this kind of environment. Raise CannotRun for an exhibit that has none."""
    return ECOSYSTEMS[kind_of(require_environment(environment))]()


def supervisor_system(sandbox: "Sandbox", context: "Context") -> "System":
    """Return a system for jobs that need no ecosystem. It holds only a CPython for the supervisor."""
    from verifier.ecosystems.python.install.own_system import own_system

    return own_system(sandbox, context)


def require_environment(environment: Environment) -> Environment:
    """Return an exhibit's environment, or raise CannotRun if it has none."""
    if isinstance(environment, NoEnvironment):
        raise CannotRun("no-environment", "this exhibit was settled without a run, and has no environment")
    return environment


def runner_for(settings: RunSettings) -> Runner:
    """Return the runner for this kind of run."""
    return RUNNERS[kind_of(settings)]()


def planner_for(tree: Tree, changed: Collection[str] = ()) -> "Planner":
    """Return the planner that detects this project. If none does, the first is left to say what it lacks."""
    for make_planner in PLANNERS:
        planner = make_planner()
        if planner.detect(tree, changed):
            return planner
    return PLANNERS[0]()


def capabilities_for(environment: Environment) -> Capabilities:
    """Return the optional capabilities of an environment. One whose ecosystem is not in `CAPABILITIES` has none."""
    if isinstance(environment, NoEnvironment) or kind_of(environment) not in CAPABILITIES:
        return Capabilities()
    return CAPABILITIES[kind_of(environment)](environment)


def describe_environment(environment: Environment) -> EnvironmentSummary | None:
    """Return the summary of an exhibit's environment, or None if it has none."""
    if isinstance(environment, NoEnvironment):
        return None
    return ecosystem_for(environment).describe(environment)


def blobs_for_replay(environment: Environment, *, independent: bool) -> set[str]:
    """Return the digests of the toolchain and the dependencies that a replay needs."""
    if isinstance(environment, NoEnvironment):
        return set()
    return ecosystem_for(environment).blobs_for_replay(environment, independent=independent)
