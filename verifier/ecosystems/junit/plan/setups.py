"""The author's side of the two runners: their settings, from the project's files and the author's options."""

import posixpath

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git import paths
from exhibit_format.model.test_ids import file_of, is_whole_file
from exhibit_format.rules.junit.runs import MAX_REPORT_PATTERNS, CommandRun, MavenRun
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.junit.plan import poms
from verifier.ecosystems.runner_choice import Evidence, RunnerChoice, RunnerRequest

_EXAMPLE = '--command "ctest --test-dir build --output-junit report.xml" --junit-xml build/report.xml'


class MavenSetup:
    name = "maven"
    record_versions = (2,)

    def answers_to(self, name: str) -> bool:
        return name == self.name

    def offer(self, request: RunnerRequest) -> RunnerChoice:
        run = self.as_named(request)
        reason = "the project has a pom.xml"
        return RunnerChoice(title=self.title(run), reason=reason, evidence=Evidence.CONFIGURED, run=run, is_usual=True)

    def as_named(self, request: RunnerRequest) -> MavenRun:
        modules = []
        for file in request.modules:
            module = poms.module_of(request.tree, file)
            if module is None or not file.endswith(".java"):
                hint = "for other JVM languages, or for Gradle, name a command with --command and --junit-xml"
                raise UsageError("missing-test", f"{file} is not a Java file of a Maven project", hint)
            modules.append(module)
        modules = sorted(set(modules)) or [request.directory]
        return MavenRun(
            directory=poms.reactor_of(request.tree, modules) or "",
            modules=tuple(modules),
            args=tuple(request.args),
            env=dict(request.env),
            timeout_seconds=request.timeout_seconds,
        )

    def title(self, run: RunSettings) -> str:
        return "Maven"


class CommandSetup:
    name = "junit"
    record_versions = (2,)

    def answers_to(self, name: str) -> bool:
        return name in (self.name, "ctest")

    def offer(self, request: RunnerRequest) -> RunnerChoice:
        run = self.as_named(request)
        reason = "it was asked for"
        return RunnerChoice(title=self.title(run), reason=reason, evidence=Evidence.CONFIGURED, run=run, is_usual=True)

    def as_named(self, request: RunnerRequest) -> CommandRun:
        if not request.command or not request.reports:
            message = "this runner needs the command that runs the tests, and the reports that it writes"
            raise UsageError("bad-option", message, f"add both, as in {_EXAMPLE}")
        if len(request.reports) > MAX_REPORT_PATTERNS:
            raise UsageError(
                "bad-option", f"--junit-xml can be given at most {MAX_REPORT_PATTERNS} times", "use a glob"
            )
        return CommandRun(
            command=tuple(request.command),
            reports=tuple(map(_report_pattern, request.reports)),
            file=_file_of_tests(request),
            build=tuple(map(tuple, request.build)),
            args=tuple(request.args),
            env=dict(request.env),
            timeout_seconds=request.timeout_seconds,
        )

    def title(self, run: RunSettings) -> str:
        assert isinstance(run, CommandRun)
        return paths.name(run.command[0])


def _report_pattern(typed: str) -> str:
    pattern = posixpath.normpath(typed)
    try:
        paths.check(pattern)
    except Rejected:
        message = f"--junit-xml {typed} is not within the repository"
        raise UsageError("bad-option", message, "name the reports from its top, as in build/report.xml") from None
    return pattern


def _file_of_tests(request: RunnerRequest) -> str:
    """Return the one file with which the ids of all the command's tests begin."""
    with_names = list(dict.fromkeys(file_of(each) for each in request.selectors if not is_whole_file(each)))
    if len(with_names) > 1:
        message = "a report does not say which file a test is in, so the ids of a command's tests share one file"
        raise UsageError("bad-option", message, f"begin each --test with {with_names[0]}::")
    candidates = [*with_names, *request.modules]
    if not candidates:
        raise UsageError("missing-test", "exf cannot tell which file holds the tests", "name it with --test")
    return candidates[0]
