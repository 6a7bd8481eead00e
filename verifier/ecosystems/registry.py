"""Find the ecosystem and the runner for an exhibit or a project.

This is the only module that imports an ecosystem. Each is imported when it is first asked for, so a command pays only
for the languages that it meets.
"""

from collections.abc import Callable

from msgspec import Struct

from exhibit_format.errors import CannotRun
from exhibit_format.model.environment import NoEnvironment
from verifier.ecosystems.capabilities import Capabilities
from verifier.ecosystems.interfaces import Ecosystem, Environment, EnvironmentSummary, Runner, RunSettings


def _python() -> Ecosystem:
    from verifier.ecosystems.python.ecosystem import PythonEcosystem

    return PythonEcosystem()


def _pytest() -> Runner:
    from verifier.ecosystems.python.runners.pytest_runner import PytestRunner

    return PytestRunner()


def _python_capabilities(environment: Environment) -> Capabilities:
    from verifier.ecosystems.python.capabilities import PythonCapabilities

    return PythonCapabilities(environment)


# The keys are the `kind` of a statement's `environment`, and of its `run`.
ECOSYSTEMS: dict[str, Callable[[], Ecosystem]] = {"cpython": _python}
RUNNERS: dict[str, Callable[[], Runner]] = {"pytest": _pytest}
CAPABILITIES: dict[str, Callable[[Environment], Capabilities]] = {"cpython": _python_capabilities}  # optional


def kind_of(part: Struct) -> str:
    """Return the `kind` that an environment or a run has in a statement."""
    return str(part.__struct_config__.tag)


def ecosystem_for(environment: Environment) -> Ecosystem:
    """Return the ecosystem that installs this kind of environment."""
    return ECOSYSTEMS[kind_of(environment)]()


def runner_for(settings: RunSettings) -> Runner:
    """Return the runner for this kind of run."""
    return RUNNERS[kind_of(settings)]()


def capabilities_for(environment: Environment | NoEnvironment) -> Capabilities:
    """Return the optional capabilities of an environment. One whose ecosystem is not in `CAPABILITIES` has none."""
    if isinstance(environment, NoEnvironment) or kind_of(environment) not in CAPABILITIES:
        return Capabilities()
    return CAPABILITIES[kind_of(environment)](environment)


def require_environment(environment: Environment | NoEnvironment) -> Environment:
    """Return an exhibit's environment, or raise CannotRun if it has none."""
    if isinstance(environment, NoEnvironment):
        raise CannotRun("no-environment", "this exhibit was settled without a run, and has no environment")
    return environment


def describe_environment(environment: Environment | NoEnvironment) -> EnvironmentSummary | None:
    """Return the summary of an exhibit's environment, or None if it has none."""
    if isinstance(environment, NoEnvironment):
        return None
    return ecosystem_for(environment).describe(environment)
