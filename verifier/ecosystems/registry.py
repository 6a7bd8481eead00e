"""Find the ecosystem and the runner for an exhibit or a project.

This is the only module that imports an ecosystem. Each is imported when it is first asked for, so a command pays only
for the languages that it meets.
"""

from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from exhibit_format.errors import CannotRun
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import LayersEnvironment, NoEnvironment, PythonEnvironment, Runtime
from exhibit_format.model.fields import kind_of
from verifier.ecosystems.capabilities import Capabilities
from verifier.ecosystems.interfaces import Ecosystem, Environment, EnvironmentSummary, Runner, RunSettings
from verifier.ecosystems.languages import KnownLanguage, choose_language

if TYPE_CHECKING:  # verifying imports nothing of the author's half
    from verifier.ecosystems.planning import Planner

if TYPE_CHECKING:
    from verifier.ecosystems.layered.language import Language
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


def _by_name(place: str) -> Callable[[], Any]:
    """Return a function that imports a class below this package, given as `module:Class`, and makes one of it."""
    module, _, name = place.partition(":")
    return lambda: getattr(import_module(f"verifier.ecosystems.{module}"), name)()


# The keys are the `ecosystem` of an environment of the kind `layers`.
LAYERED_LANGUAGES: dict[str, Callable[[], "Language"]] = {
    "node": _by_name("node.language:NodeLanguage"),
    "go": _by_name("go.language:GoLanguage"),
    "rust": _by_name("rust.language:RustLanguage"),
    "maven": _by_name("junit.languages:MavenLanguage"),
    "command": _by_name("junit.languages:CommandLanguage"),
}

# The keys are the `kind` of a statement's `environment`, and of its `run`.
ECOSYSTEMS: dict[str, Callable[[], Ecosystem[Any]]] = {"cpython": _python, "cpython-per-side": _python}
RUNNERS: dict[str, Callable[[], Runner]] = {
    "pytest": _pytest,
    "pytest/2": _pytest2,
    "unittest": _unittest,
    "node-test": _by_name("node.runners:NodeTestRunner"),
    "vitest": _by_name("node.runners:VitestRunner"),
    "jest": _by_name("node.runners:JestRunner"),
    "mocha": _by_name("node.runners:MochaRunner"),
    "go-test": _by_name("go.runner:GoTestRunner"),
    "cargo-test": _by_name("rust.runner:CargoTestRunner"),
    "maven": _by_name("junit.runners:MavenRunner"),
    "junit": _by_name("junit.runners:CommandRunner"),
}
CAPABILITIES: dict[str, Callable[[Any], Capabilities]] = {  # optional
    "cpython": _python_capabilities,
    "cpython-per-side": _python_capabilities,
}

# Of two languages with the same signs, the earlier is chosen.
LANGUAGES = (
    KnownLanguage(
        name="python",
        title="Python",
        planner="python.plan.author:PythonPlanner",
        runners=("pytest", "unittest", "django", "runtests"),
        endings=(".py",),
        manifests=("pyproject.toml", "setup.py", "setup.cfg"),
        test_names=("test*.py", "*_test.py", "*_tests.py"),
        needs_manifest=False,
        needs_sandbox=False,
    ),
    KnownLanguage(
        name="node",
        title="JavaScript",
        planner="node.plan.author:NodePlanner",
        runners=("node", "node:test", "vitest", "jest", "mocha"),
        endings=(".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"),
        manifests=("package.json",),
        test_names=("*.test.*", "*.spec.*", "test.*"),
    ),
    KnownLanguage(
        name="go",
        title="Go",
        planner="go.plan.author:GoPlanner",
        runners=("go",),
        endings=(".go",),
        manifests=("go.mod", "go.work"),
        test_names=("*_test.go",),
    ),
    KnownLanguage(
        name="rust",
        title="Rust",
        planner="rust.plan.author:RustPlanner",
        runners=("cargo",),
        endings=(".rs",),
        manifests=("Cargo.toml",),
        test_names=("tests.rs",),
    ),
    KnownLanguage(
        name="maven",
        title="Java",
        planner="junit.plan.author:MavenPlanner",
        runners=("maven",),
        endings=(".java",),
        manifests=("pom.xml",),
        test_names=("Test*.java", "*Test.java", "*Tests.java", "*TestCase.java"),
    ),
    KnownLanguage(
        name="command",
        title="a command that writes JUnit XML",
        planner="junit.plan.author:CommandPlanner",
        runners=("junit", "ctest"),
    ),
)
# How the names of source files end, in any of the languages.
SOURCE_SUFFIXES = tuple(ending for language in LANGUAGES for ending in language.endings)


def ecosystem_for(environment: Environment) -> Ecosystem[Any]:
    """Return the ecosystem that installs this kind of environment. Raise CannotRun for an exhibit that has none."""
    if isinstance(environment, LayersEnvironment):
        return _layered(environment.ecosystem)
    return ECOSYSTEMS[kind_of(require_environment(environment))]()


def all_ecosystems() -> list[Ecosystem[Any]]:
    """Return each ecosystem once."""
    return [*(make() for make in dict.fromkeys(ECOSYSTEMS.values())), *map(_layered, LAYERED_LANGUAGES)]


def _layered(name: str) -> Ecosystem[Any]:
    from verifier.ecosystems.layered.ecosystem import LayeredEcosystem

    if name not in LAYERED_LANGUAGES:
        raise CannotRun("unsupported-kind", f"this exf does not know the ecosystem {name!r}", "use a later exf")
    return LayeredEcosystem(LAYERED_LANGUAGES[name]())


def capture_supervisor_runtime(programs: Sequence[str], context: "Context") -> tuple[Runtime, BlobFile]:
    """Return a runtime that is made from the CPython that exf runs on, with `programs` added, and its blob."""
    from verifier.ecosystems.python.install.own_system import own_runtime

    captured = own_runtime(context, programs)
    return captured.runtime, captured.blob


def base_system(runtime: Runtime, blob: BlobFile, context: "Context") -> "System":
    """Return the system that has a runtime and nothing else."""
    from verifier.ecosystems.python.install.layers import prepare_root

    return prepare_root(runtime, blob, context.sandbox, context.cache, context.progress)


def supervisor_system(sandbox: "Sandbox", context: "Context") -> "System":
    """Return a system for jobs that need no ecosystem. It holds only a CPython for the supervisor."""
    from verifier.ecosystems.python.install.own_system import own_system

    return own_system(sandbox, context)


def installed_python_versions() -> list[str]:
    """Return the full version of each Python that exf finds on this machine."""
    from verifier.ecosystems.python.install.interpreters import list_interpreters

    return [interpreter.version for interpreter in list_interpreters()]


def python_probe_sources() -> dict[str, bytes]:
    """Return the modules that watch Python's tests inside a sandbox, by file name."""
    from verifier.ecosystems.python.jobs import guest_sources

    return guest_sources()


def download_npm_package(name: str, version: str) -> bytes | None:
    """Return a package's tarball from the user's own npm registry, or None if that does not have it."""
    from verifier.ecosystems.node.npmrc import NpmSettings
    from verifier.ecosystems.node.registry_client import RegistryClient

    return RegistryClient(NpmSettings.of_user()).tarball(name, version)


def require_environment(environment: Environment) -> Environment:
    """Return an exhibit's environment, or raise CannotRun if it has none."""
    if isinstance(environment, NoEnvironment):
        raise CannotRun("no-environment", "this exhibit was settled without a run, and has no environment")
    return environment


def runner_for(settings: RunSettings) -> Runner:
    """Return the runner for this kind of run."""
    return RUNNERS[kind_of(settings)]()


def language_for(
    tree: Tree, changed: Collection[str] = (), named: Collection[str] = (), runner: str | None = None
) -> KnownLanguage:
    """Return the language of a runner, or else of the named or changed files. Raise UsageError if it is unknown."""
    return choose_language(LANGUAGES, tree.files, changed, named, runner)


def planner_of(language: KnownLanguage) -> "Planner":
    """Return the author's half of a language."""
    # By name, so that the import contracts can show that no other route leads from verifying to the author's half.
    planner: Planner = _by_name(language.planner)()
    return planner


def planner_for(tree: Tree, changed: Collection[str] = ()) -> "Planner":
    """Return the planner for the language of the changed files, or else of the project."""
    return planner_of(language_for(tree, changed))


def capabilities_for(environment: Environment) -> Capabilities:
    """Return the optional capabilities of an environment. One whose ecosystem is not in `CAPABILITIES` has none."""
    if isinstance(environment, LayersEnvironment) and environment.ecosystem in LAYERED_LANGUAGES:
        from verifier.ecosystems.layered.capabilities import LayeredCapabilities

        return LayeredCapabilities(LAYERED_LANGUAGES[environment.ecosystem]())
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
