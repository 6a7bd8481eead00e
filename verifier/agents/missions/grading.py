"""From a mission and an agent's tree to an unsigned exhibit. No key is needed here."""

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
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.mission import AFTER, AGENT_LOG, BEFORE, AgentRecord, MissionClaim, TestsCheck
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.mission1.judge import MissionCase, judge_mission
from exhibit_format.rules.mission1.sides import mission_sides
from exhibit_format.rules.sides import Sides
from exhibit_format.writer import Draft
from verifier.agents.execution import Access, AgentRun
from verifier.agents.missions.environment import MissionEnvironment, find_mission_environment, known_tests, plan_for
from verifier.agents.missions.layout import Layout
from verifier.agents.missions.mission_file import MissionFile
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.python.plan.planner import Plan
from verifier.ecosystems.python.runners.pytest_config import (
    PytestConfig,
    config_for_older_pytest,
    find_config,
    working_directory,
)
from verifier.pack.environment_search import harness_for
from verifier.pack.request import DEFAULT_RERUNS, DEFAULT_TIMEOUT
from verifier.pack.settings import read_settings
from verifier.sandbox.context import Context
from verifier.source.intake import needed_objects
from verifier.support.wording import some_of
from verifier.trial.draft import DraftSource, make_draft
from verifier.trial.mission_runs import MissionRuns, run_checks
from verifier.trial.remarks import remarks_on

_UNCOLLECTED = "the agent's sandbox had to be ended before its tree was taken"


@dataclass(frozen=True)
class Graded:
    draft: Draft
    case: MissionCase
    warnings: Sequence[str]


@dataclass(frozen=True)
class _Evidence:
    runs: MissionRuns = dataclasses.field(default_factory=MissionRuns)
    plan: Plan | None = None
    trouble: ExhibitError | None = None


class Grader:
    """One mission, made ready before any agent runs, so that all of them meet the same checks."""

    def __init__(self, mission: MissionFile, layout: Layout, context: Context) -> None:
        self._layout, self._shop = layout, context
        named = (check.tests for check in layout.checks if isinstance(check, TestsCheck) and not check.function)
        tree, modules = layout.own_tree, [file_of(test) for tests in named for test in tests]
        directory = working_directory(tree, modules)
        config = find_config(tree, modules) if modules else PytestConfig(None, {})
        settings = dataclasses.replace(read_settings(tree, directory), **mission.settings)
        self._run = PytestRun(
            directory=directory,
            config=config.path,
            args=(*settings.pytest_args, "--continue-on-collection-errors"),  # each check gets its own result
            env=dict(settings.env),
            timeout_seconds=settings.timeout or DEFAULT_TIMEOUT,
        )
        self._claim = MissionClaim(
            text=mission.brief,
            allow=mission.allow,
            checks=layout.checks,
            hidden=layout.hidden,
            reruns=settings.reruns or DEFAULT_RERUNS,
            agent=AgentRecord(name="", network=False),
            verdict="UNCERTAIN",
        )
        self._grounds: MissionEnvironment | None = None
        self._trouble: CannotRun | None = None
        if self._claim.selectors:
            self._prepare(settings.fill(EnvironmentOptions()), config)
            wheels = self._grounds.plan.environment.wheels if self._grounds and modules else ()
            if older := config_for_older_pytest(tree, modules, wheels):
                self._run, self._grounds = replace(self._run, config=older.path), None
                self._prepare(settings.fill(EnvironmentOptions()), older)

    def grade(self, name: str, access: Access, work: AgentRun, *, pack_home: bool) -> Graded:
        layout = self._layout
        trees = layout.trees | {AFTER: work.tree}
        states = layout.states | {AFTER: State(tree=write_tree(work.tree.objects, work.tree.files))}
        sides = mission_sides(self._claim, self._run, trees)
        evidence = self._run_checks(sides)
        # Only the code of an error goes in, since its message may name this machine's paths or its index.
        hindrance = f"exf met the error {evidence.trouble.reason}" if evidence.trouble else None
        claim = replace(self._claim, agent=_record(name, access, work), hindrance=hindrance)
        claim = claim if work.collected else replace(claim, hindrance=_UNCOLLECTED)
        grade = judge_mission(claim, trees, sides, evidence.runs.records)
        case = MissionCase(
            replace(claim, verdict=grade.verdict, reason=grade.reason), sides, evidence.runs.records, grade
        )
        intake = layout.intake
        objects = needed_objects(intake.objects, states, intake.submodules)  # no other agent's files
        draft = make_draft(
            case,
            DraftSource(objects, states, intake.submodules, intake.name, intake.repository),
            self._run,
            sandbox=self._shop.sandbox if evidence.plan else None,
            environment=evidence.plan.environment if evidence.plan else None,
            blobs=evidence.plan.blobs.values() if evidence.plan else (),
            attachments={**dict(evidence.runs.logs()), **_agent_files(work, pack_home=pack_home)},
        )
        return Graded(
            draft, case, [*self._warnings(evidence, work), *remarks_on(case, self._run, draft.environment, {})]
        )

    def _prepare(self, options: EnvironmentOptions, config: PytestConfig) -> None:
        trees = self._layout.trees
        untouched = mission_sides(self._claim, self._run, trees | {AFTER: trees[BEFORE]})
        start = dataclasses.replace(untouched, trees={BEFORE: untouched.trees[BEFORE]})
        try:
            self._grounds = find_mission_environment(
                self._claim, self._run, start, self._layout.intake, options, self._shop, native_toml=config.native_toml
            )
        except CannotRun as error:
            self._trouble = error
            self._shop.progress.note(f"the tests cannot run, so no agent can be VERIFIED: {error.message}")
        else:
            tests = known_tests(self._grounds, self._claim.selectors, config, self._shop.progress)
            self._claim = replace(self._claim, tests=tests)

    def _run_checks(self, sides: Sides) -> _Evidence:
        if not self._grounds:
            return _Evidence(trouble=self._trouble)
        baseline = self._grounds.baseline
        try:
            plan, unbuilt = plan_for(self._grounds, sides, self._shop)
            harness = harness_for(plan, self._run, sides, self._shop)
            before = baseline if baseline.record.tree == sides.ids[BEFORE] else None
            return _Evidence(run_checks(harness, self._claim, self._shop.progress, before), plan, unbuilt)
        except (CannotRun, Rejected) as error:  # such as a tree with a link where the import path leads
            return _Evidence(trouble=error)

    def _warnings(self, evidence: _Evidence, work: AgentRun) -> list[str]:
        found = [*self._layout.intake.warnings, *(evidence.plan.warnings if evidence.plan else ())]
        if trouble := evidence.trouble:
            found.append("; ".join(filter(None, [trouble.message, trouble.hint])))
        if work.redacted:
            found.append(f"the value of a passed variable was taken out of {some_of(work.redacted)}")
        if work.status and not work.stopped:
            found.append(f"the agent ended with exit status {work.status}, which has no part in the grade")
        return found


def _record(name: str, access: Access, work: AgentRun) -> AgentRecord:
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
    folders = {"agent/home.tar": work.home, "agent/tmp.tar": work.tmp} if pack_home else {}
    return {AGENT_LOG: work.log, **{path: _tar(tree) for path, tree in folders.items()}}


def _tar(tree: Tree) -> bytes:
    """An archive keeps modes and links, which the digest covers."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for path, entry in sorted(tree.files.items()):
            member, content = tarfile.TarInfo(os.fsdecode(paths.to_bytes(path))), tree.read(path)
            if entry.mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
            else:
                member.mode, member.size = entry.mode & 0o777, len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()
