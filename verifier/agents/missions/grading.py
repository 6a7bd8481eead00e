"""Grade an agent's tree against a mission, and make the unsigned exhibit. No key is needed here."""

import dataclasses
import io
import os
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, ExhibitError, Rejected
from exhibit_format.git import paths
from exhibit_format.git.source import State
from exhibit_format.git.trees import SYMLINK, Tree, write_tree
from exhibit_format.model.mission import AFTER, AGENT_LOG, BEFORE, AgentRecord, MissionClaim
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from exhibit_format.writer import Draft
from verifier.agents.execution import Access, AgentRun
from verifier.agents.missions.environment import (
    MissionEnvironment,
    find_mission_environment,
    known_tests,
    plan_for_agent,
)
from verifier.agents.missions.layout import Layout
from verifier.agents.missions.mission_file import MissionFile
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.planning import Plan
from verifier.ecosystems.registry import runner_for
from verifier.pack.environment_search import harness_for
from verifier.pack.request import DEFAULT_RERUNS, DEFAULT_TIMEOUT
from verifier.pack.settings import read_settings
from verifier.sandbox.context import Context
from verifier.source.intake import needed_objects
from verifier.support.wording import some_of
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.mission_runs import MissionRuns, run_checks
from verifier.trial.remarks import remarks_on


@dataclass(frozen=True)
class Graded:
    """The unsigned exhibit of one agent's work, and its grade."""

    draft: Draft
    case: MissionCase
    warnings: Sequence[str]


@dataclass(frozen=True)
class _Checked:
    """The runs of a mission's tests on one agent's tree. There is no plan if they could not run."""

    runs: MissionRuns = dataclasses.field(default_factory=MissionRuns)
    plan: Plan | None = None
    error: ExhibitError | None = None


class Grader:
    """One mission, made ready before any agent runs, so that all of them meet the same checks."""

    def __init__(self, mission: MissionFile, layout: Layout, context: Context) -> None:
        self._layout = layout
        self._context = context
        discovery = layout.planner.discovery
        tree, modules = layout.own_tree, layout.named_modules
        directory = discovery.working_directory(tree, modules)
        settings = dataclasses.replace(read_settings(tree, directory), **mission.settings)
        run = discovery.run_settings(
            directory=directory,
            config=discovery.config_file(tree, modules) if modules else None,
            args=settings.pytest_args,
            env=settings.env,
            timeout_seconds=settings.timeout or DEFAULT_TIMEOUT,
        )
        self._run = runner_for(run).continuing_after_load_errors(run)  # each check gets its own result
        self._claim = MissionClaim(
            text=mission.brief,
            allow=mission.allow,
            checks=layout.checks,
            hidden=layout.hidden,
            reruns=settings.reruns or DEFAULT_RERUNS,
            agent=AgentRecord(name="", network=False),
            verdict="UNCERTAIN",
        )
        self._environment: MissionEnvironment | None = None
        self._environment_error: CannotRun | None = None
        if self._claim.selectors:
            self._find_environment(settings.fill(EnvironmentOptions()))

    def grade(self, name: str, access: Access, work: AgentRun, *, pack_home: bool) -> Graded:
        """Run the checks on an agent's tree, and judge them. With `pack_home`, its home and /tmp are attached."""
        trees = self._layout.trees | {AFTER: work.tree}
        sides = rules_for(self._claim).sides(self._claim, self._run, trees)
        checked = self._run_checks(sides)

        claim = replace(self._claim, agent=_agent_record(name, access, work), hindrance=_hindrance(checked, work))
        grade = rules_for(claim).judge(claim, sides, checked.runs.records, {})
        claim = replace(claim, verdict=grade.verdict, reason=grade.reason)
        case = MissionCase(claim, sides, checked.runs.records, grade)

        plan = checked.plan
        draft = make_draft(
            case,
            self._source_with(work.tree),
            self._run,
            sandbox=self._context.sandbox if plan else None,
            environment=plan.environment if plan else None,
            blobs=plan.blobs.values() if plan else (),
            attachments={**dict(checked.runs.logs()), **_agent_files(work, pack_home=pack_home)},
        )
        remarks = remarks_on(case, self._run, draft.environment, {})
        return Graded(draft, case, [*self._warnings(checked, work), *remarks])

    def _find_environment(self, options: EnvironmentOptions) -> None:
        """Find the environment and the tests that it runs. Without one, agents are still graded on other checks."""
        progress = self._context.progress
        try:
            environment = find_mission_environment(self._claim, self._run, self._layout, options, self._context)
        except CannotRun as error:
            self._environment_error = error
            progress.note(f"the tests cannot run, so no agent can be VERIFIED: {error.message}")
            return
        self._environment = environment
        self._run = environment.plan.run
        tests = known_tests(environment, self._claim.selectors, self._layout, progress)
        self._claim = replace(self._claim, tests=tests)

    def _run_checks(self, sides: Sides) -> _Checked:
        if not self._environment:
            return _Checked(error=self._environment_error)
        baseline = self._environment.baseline
        reusable = baseline if baseline.record.tree == sides.ids[BEFORE] else None
        try:
            plan, build_error = plan_for_agent(self._environment, sides, self._context)
            runs = run_checks(harness_for(plan, self._context), self._claim, self._context.progress, reusable)
        except (CannotRun, Rejected) as error:  # such as a tree with a link where the import path leads
            return _Checked(error=error)
        return _Checked(runs, plan, build_error)

    def _source_with(self, agent_tree: Tree) -> DraftSource:
        """Return the mission's states and this agent's, with none of another agent's files."""
        intake = self._layout.intake
        states = self._layout.states | {AFTER: State(tree=write_tree(agent_tree.objects, agent_tree.files))}
        objects = needed_objects(intake.objects, states, intake.submodules)
        return DraftSource(objects, states, intake.submodules, intake.name, intake.repository)

    def _warnings(self, checked: _Checked, work: AgentRun) -> list[str]:
        warnings = list(self._layout.intake.warnings)
        if checked.plan:
            warnings += checked.plan.warnings
        if error := checked.error:
            warnings.append(f"{error.message}; {error.hint}" if error.hint else error.message)
        if work.redacted:
            warnings.append(f"the value of a passed variable was taken out of {some_of(work.redacted)}")
        if work.status and not work.stopped:
            warnings.append(f"the agent ended with exit status {work.status}, which has no part in the grade")
        return warnings


def _hindrance(checked: _Checked, work: AgentRun) -> str | None:
    """Return what kept exf from grading fairly, in the words that go into the claim."""
    if not work.collected:
        return "the agent's sandbox had to be ended before its tree was taken"
    if checked.error:
        # Only the code of an error goes in, since its message may name this machine's paths or its index.
        return f"exf met the error {checked.error.reason}"
    return None


def _agent_record(name: str, access: Access, work: AgentRun) -> AgentRecord:
    return AgentRecord(
        name=name,
        network=access.network,
        variables=access.variables,
        exit_status=work.status,
        stopped=work.stopped,
        home=work.home_digest,
        tmp=work.tmp_digest,
    )


def _agent_files(work: AgentRun, *, pack_home: bool) -> Mapping[str, bytes]:
    files = {AGENT_LOG: work.log}
    if pack_home:
        files["agent/home.tar"] = _tar(work.home)
        files["agent/tmp.tar"] = _tar(work.tmp)
    return files


def _tar(tree: Tree) -> bytes:
    """Return a tree as an archive, which keeps the modes and links that its digest covers."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for path, entry in sorted(tree.files.items()):
            member = tarfile.TarInfo(os.fsdecode(paths.to_bytes(path)))
            content = tree.read(path)
            if entry.mode == SYMLINK:
                member.type = tarfile.SYMTYPE
                member.linkname = os.fsdecode(content)
            else:
                member.mode = entry.mode & 0o777
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()
