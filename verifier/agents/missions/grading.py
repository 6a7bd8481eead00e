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
from exhibit_format.model.mission2 import Mission2Claim
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.mission2.sides import paths_asked_for, selectors_of_tests, to_set_aside
from exhibit_format.rules.registry import rules_for, rules_named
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
from verifier.ecosystems.runner_choice import RunnerChoice
from verifier.pack.environment_search import harness_for
from verifier.pack.language_choice import settings_for
from verifier.pack.request import DEFAULT_RERUNS
from verifier.pack.runner_options import runners_for
from verifier.pack.settings import nearest_settings
from verifier.sandbox.context import Context
from verifier.source.intake import needed_objects
from verifier.support.errors import NotProven
from verifier.support.wording import some_of
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.harness import Harness
from verifier.trial.mission_runs import (
    MissionRuns,
    change_filter,
    has_passing_tests,
    run_checks,
    trace_checks,
    with_neighbours,
    without_added_plugins,
)
from verifier.trial.remarks import remarks_on
from verifier.trial.untrusted_change import SetAside


@dataclass(frozen=True)
class Graded:
    """The unsigned exhibit of one agent's work, and its grade."""

    draft: Draft
    case: MissionCase
    warnings: Sequence[str]


@dataclass(frozen=True)
class _Checked:
    """The runs of a mission's tests on one agent's tree, and the claim and sides that they are about.

    There is no plan if they could not run. `set_aside` is what the agent's build may not gain by.
    """

    claim: MissionClaim
    sides: Sides
    runs: MissionRuns = dataclasses.field(default_factory=MissionRuns)
    plan: Plan | None = None
    error: ExhibitError | None = None
    set_aside: SetAside = dataclasses.field(default_factory=SetAside)


class Grader:
    """One mission, made ready before any agent runs, so that all of them meet the same checks."""

    def __init__(self, mission: MissionFile, layout: Layout, context: Context, rules: str) -> None:
        chosen_rules = rules_named("mission", rules)
        self._layout = layout
        self._context = context
        discovery = layout.planner.discovery
        tree, modules = layout.own_tree, layout.named_modules
        directory = discovery.working_directory(tree, modules)
        of_project = settings_for(nearest_settings(tree, directory), layout.language)
        settings = dataclasses.replace(of_project, **mission.settings)
        self._claim: MissionClaim = chosen_rules.claim_type(
            text=mission.brief,
            allow=mission.allow,
            checks=layout.checks,
            hidden=layout.hidden,
            reruns=settings.reruns or DEFAULT_RERUNS,
            agent=AgentRecord(name="", network=False),
            verdict="UNCERTAIN",
        )
        selectors = selectors_of_tests(self._claim)
        runners = runners_for(
            settings,
            layout.planner,
            tree,
            selectors=selectors,
            directory=directory,
            record_version=chosen_rules.record_version,
        )
        runner = _runner_for_checks(runners, has_functions=bool(layout.function_sources))
        if self._claim.selectors:
            context.progress.note(f"running the tests with {runner.title}, since {runner.reason}")
        run = runner.run
        self._run = runner_for(run).continuing_after_load_errors(run)  # each check gets its own result
        if isinstance(self._claim, Mission2Claim) and selectors:
            product = discovery.product_named_as_tests(run, [tree], selectors)
            self._claim = replace(self._claim, removed_test_files=tuple(product))
        self._environment: MissionEnvironment | None = None
        self._environment_error: CannotRun | None = None
        if self._claim.selectors:
            self._find_environment(settings.fill(EnvironmentOptions()))

    def grade(self, name: str, access: Access, work: AgentRun, *, pack_home: bool) -> Graded:
        """Run the checks on an agent's tree, and judge them. With `pack_home`, its home and /tmp are attached."""
        checked = self._check(work.tree)
        sides = checked.sides

        claim = replace(checked.claim, agent=_agent_record(name, access, work), hindrance=_hindrance(checked, work))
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

    def _check(self, agent_tree: Tree) -> _Checked:
        """Make the runs that the grade needs. An error in making them is part of the result."""
        claim = self._claim_with_changed_helpers(agent_tree)
        unchecked = _Checked(claim, self._sides_for(claim, agent_tree), error=self._environment_error)
        if not self._environment:
            return unchecked
        try:
            return self._make_runs(self._environment, claim, unchecked.sides)
        except (CannotRun, Rejected, NotProven) as error:  # such as a tree with a link where the import path leads
            return dataclasses.replace(unchecked, error=error)

    def _make_runs(self, environment: MissionEnvironment, claim: MissionClaim, sides: Sides) -> _Checked:
        """Run the checks. If they pass with a changed file that only they open, run them again without that change."""
        progress = self._context.progress
        harness, checked = self._build_and_run(environment, claim, sides)
        if not isinstance(claim, Mission2Claim) or not has_passing_tests(harness, claim, checked.runs):
            return checked

        traces = trace_checks(harness, claim, progress)
        set_aside = to_set_aside(claim, sides, traces)
        if set_aside:
            claim = replace(claim, set_aside=set_aside)
            harness, checked = self._build_and_run(environment, claim, self._sides_for(claim, sides.states[AFTER]))
        runs = with_neighbours(harness, claim, dataclasses.replace(checked.runs, traces=traces), progress)
        return dataclasses.replace(checked, runs=runs)

    def _build_and_run(
        self, environment: MissionEnvironment, claim: MissionClaim, sides: Sides
    ) -> tuple[Harness, _Checked]:
        """Build the agent's side, and run the checks on it."""
        baseline = environment.baseline
        reusable = baseline if baseline.record.tree == sides.ids[BEFORE] else None
        plan, build_error = plan_for_agent(environment, sides, self._context)
        harness, set_aside = without_added_plugins(harness_for(plan, self._context), claim)
        runs = run_checks(harness, claim, self._context.progress, reusable)
        return harness, _Checked(claim, sides, runs, plan, build_error, set_aside)

    def _sides_for(self, claim: MissionClaim, agent_tree: Tree) -> Sides:
        return rules_for(claim).sides(claim, self._run, self._layout.trees | {AFTER: agent_tree})

    def _claim_with_changed_helpers(self, agent_tree: Tree) -> MissionClaim:
        """Return the claim with the files that the agent changed and that only serve, build or start the tests."""
        claim = self._claim
        if not isinstance(claim, Mission2Claim) or not self._environment or not selectors_of_tests(claim):
            return claim
        start = self._environment.harness
        changes = change_filter(start, claim)
        support = changes.test_support(agent_tree.files)
        # Whether only the tests open a data file is for the trace to show.
        helpers = {path for path in support if path.endswith(start.sides.code_endings)}
        helpers.update(changes.build_files(agent_tree.files), changes.new_test_files(agent_tree.files))
        helpers -= {*paths_asked_for(claim), *claim.removed_test_files}
        return replace(claim, added_test_files=tuple(sorted(helpers)))

    def _source_with(self, agent_tree: Tree) -> DraftSource:
        """Return the mission's states and this agent's, with none of another agent's files."""
        intake = self._layout.intake
        files = self._layout.trees[BEFORE].with_withheld(agent_tree.files)
        states = self._layout.states | {AFTER: State(tree=write_tree(agent_tree.objects, files))}
        objects = needed_objects(intake.objects, states, intake.submodules)
        return DraftSource(objects, states, intake.submodules, intake.name, intake.repository)

    def _warnings(self, checked: _Checked, work: AgentRun) -> list[str]:
        warnings = list(self._layout.intake.warnings)
        if checked.plan:
            warnings += checked.plan.warnings
        warnings += checked.set_aside.warnings(runner_for(self._run).name)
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


def _runner_for_checks(runners: Sequence[RunnerChoice], *, has_functions: bool) -> RunnerChoice:
    """Return the first choice of runner, or the usual one if the first might miss some of the checks."""
    best = runners[0]
    misses_checks = has_functions or not best.finds_all_tests  # a function's test lies outside the project's own
    return runners[-1] if misses_checks and not best.is_usual else best
