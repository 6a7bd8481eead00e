"""The planners for Maven and for a command that writes JUnit XML."""

import re

from exhibit_format.errors import UsageError
from exhibit_format.git import paths
from exhibit_format.model.flip import EXPECT_CRASH, EXPECT_TIMEOUT
from verifier.ecosystems.junit.plan.command_plans import command_plans
from verifier.ecosystems.junit.plan.discovery import CommandDiscovery, MavenDiscovery
from verifier.ecosystems.junit.plan.maven_plans import maven_plans
from verifier.ecosystems.junit.plan.setups import CommandSetup, MavenSetup
from verifier.ecosystems.junit.syntax import C
from verifier.ecosystems.junit.written_tests import JAVA
from verifier.ecosystems.layered.plan.hints import LayeredHints
from verifier.ecosystems.layered.plan.writing import LayeredWriting
from verifier.ecosystems.planning import PlanRequest, Plans, Surroundings
from verifier.sandbox.context import Context


class _Hints(LayeredHints):
    not_started = (r'Cannot run program "{name}"', r"make(?:\[\d+\])?: {name}: (?:No such file|Command not found)")


class _JavaWriting(LayeredWriting):
    language = "Java"
    suffix = ".java"
    fence_labels = ("java",)
    framework = "the version of JUnit that the project uses"
    test_pattern = re.compile(rb"@(\w+\.)*\w*Test\b|\bvoid\s+test\w*\s*\(")

    def framework_for(self, runner: str | None) -> str:
        return self.framework

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        module = surroundings.nearest_module
        folder = paths.parent(module) if module else paths.join(surroundings.project, "src/test/java")
        return paths.join(folder, f"{name.capitalize()}Test.java")

    def is_source(self, data: bytes) -> bool:
        return not JAVA.parse(data).has_error


class _CommandWriting(LayeredWriting):
    language = "C"
    suffix = ".c"
    fence_labels = ("c",)
    framework = "a main function that returns 0 only if the test passes"
    test_pattern = re.compile(rb"\bmain\s*\(")

    def framework_for(self, runner: str | None) -> str:
        return self.framework

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        message = "exf cannot add a test to a project that --command tests, since it does not know what builds one"
        raise UsageError("bad-option", message, "commit the test yourself, and use `exf pack`")

    def is_source(self, data: bytes) -> bool:
        return not C().parse(data).has_error


class MavenPlanner:
    """Implements `planning.Planner` for a Java project with a pom.xml."""

    discovery = MavenDiscovery()
    runners = (MavenSetup(),)
    hints = _Hints()
    test_writing = _JavaWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        _refuse_expected_ending(request)
        return maven_plans(request, context)


class CommandPlanner:
    """Implements `planning.Planner` for an author who names the commands."""

    discovery = CommandDiscovery()
    runners = (CommandSetup(),)
    hints = _Hints()
    test_writing = _CommandWriting()

    def plans(self, request: PlanRequest, context: Context) -> Plans:
        _refuse_expected_ending(request)
        return command_plans(request, context)


def _refuse_expected_ending(request: PlanRequest) -> None:
    if request.expect in (EXPECT_TIMEOUT, EXPECT_CRASH):
        message = f"--expect {request.expect} does not work with JUnit XML, which a run writes only when it ends well"
        hint = "let the runner report it as a failure, as @Timeout and CTest do, and leave out --expect"
        raise UsageError("bad-option", message, hint)
