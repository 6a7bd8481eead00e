"""Find an environment in which the tests run, widening it for as long as that may help."""

import dataclasses
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from exhibit_format.contents import read_builds
from exhibit_format.model.environment import PytestRun
from exhibit_format.model.flip import BUGGY
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.python.install.interpreters import installed_minors
from verifier.ecosystems.python.plan.diagnosis import find_trouble, flipping_warning, warnings_decide
from verifier.ecosystems.python.plan.other_pythons import wanted_minors, worth_trying
from verifier.ecosystems.python.plan.planner import Plan, Planner, PlannerRequest
from verifier.ecosystems.python.plan.resolve import ResolveError, release_date
from verifier.ecosystems.registry import ecosystem_for, runner_for
from verifier.pack.candidate_runs import CandidateRuns, Choice
from verifier.pack.proposal import Proposal
from verifier.sandbox.context import Context
from verifier.source.intake import Intake
from verifier.trial.harness import Harness

_WARNINGS_STAY_WARNINGS = ("-W", "default")


@dataclass(frozen=True)
class EnvironmentAttempt:
    """`advice` says what the environment may lack. `warning` is the class of one that alone would make a flip."""

    plan: Plan
    candidates: CandidateRuns
    choice: Choice
    advice: str | None = None
    warning: str | None = None
    python_advice: str | None = None

    @property
    def merit(self) -> tuple[bool, int, int]:
        kinds = [result.kind for side in self.candidates.results.values() for result in side.values()]
        return self.choice.complete, self.choice.flips, kinds.count("passed") + kinds.count("failed")


def find_environment(proposal: Proposal, intake: Intake, context: Context) -> EnvironmentAttempt:
    sides = proposal.sides()
    planner = _planner(proposal, sides, intake, context)
    first = _rehearse_with(planner, proposal, sides, context)
    current = int(first.plan.environment.runtime.version.split(".")[1])
    if not (wanted := wanted_minors(first.candidates, first.choice, proposal, current)):
        return first
    options = proposal.environment
    others = [] if options.image else worth_trying(wanted, installed_minors(planner.required_python), current)
    if not others or options.python or options.from_venv:  # the author's choice stands
        how = f"try --python 3.{others[0]}, which is installed" if others else f"install 3.{wanted[0]} for --python"
        return dataclasses.replace(first, python_advice=f"the tests may need another Python than 3.{current}: {how}")
    for minor in others:
        context.progress.note(f"no test flips under Python 3.{current}; trying 3.{minor}")
        second = dataclasses.replace(proposal, environment=dataclasses.replace(options, python=f"3.{minor}"))
        try:
            tried = _rehearse_with(_planner(second, sides, intake, context), second, sides, context)
        except (ResolveError, BuildError) as error:
            context.progress.note(f"that environment cannot be made: {error.message}")
            continue
        if tried.choice.complete:
            warning = f"no test flips under Python 3.{current}, so 3.{minor} is packed"
            plan = dataclasses.replace(tried.plan, warnings=(*tried.plan.warnings, warning))
            return dataclasses.replace(tried, plan=plan)
    return first


def _planner(proposal: Proposal, sides: Sides, intake: Intake, context: Context) -> Planner:
    request = PlannerRequest(
        trees=sides.trees,
        test_modules=list(dict.fromkeys(map(file_of, (*proposal.claim.tests, *proposal.claim.also)))),
        changed=sides.changed,
        is_test_file=sides.is_test_file,
        date=_date(intake, proposal),
        version=intake.version,
        options=proposal.environment,
        native_toml=proposal.config.native_toml,
    )
    return Planner(request, context)


def _rehearse_with(planner: Planner, proposal: Proposal, sides: Sides, context: Context) -> EnvironmentAttempt:
    plan: Plan | None = planner.first()
    tries, advice = [], None
    while plan:
        tries.append(_try(proposal, sides, plan, context))
        trouble = find_trouble(tries[-1].candidates, tries[-1].choice)
        plan = planner.widen(trouble) if trouble else None
        advice = planner.advice(trouble) if trouble and not plan else None
    # A wider environment has to earn its size. When nothing ran in any, the last one got furthest.
    best = max(tries, key=lambda each: each.merit)
    if not best.merit[-1] or (best.choice.complete and not trouble):
        best = tries[-1]
    if _shows_no_bug(best, proposal) and (plan := planner.newest()):
        context.progress.note("the test passes without the fix; trying the newest releases of the dependencies")
        if (renewed := _try(proposal, sides, plan, context)).choice.complete:
            return renewed
    return dataclasses.replace(best, advice=advice)


def harness_for(plan: Plan, run: PytestRun, sides: Sides, context: Context) -> Harness:
    environment = plan.environment
    installation = ecosystem_for(environment).install(environment, lambda digests: plan.blobs, context)
    builds = read_builds(environment, sides, plan.blobs)
    return Harness(context.sandbox, installation, runner_for(run), run, sides, builds)


def _try(proposal: Proposal, sides: Sides, plan: Plan, context: Context) -> EnvironmentAttempt:
    def attempt(run: PytestRun, heed_warnings: bool) -> EnvironmentAttempt:
        candidates = CandidateRuns(harness_for(plan, run, sides, context), proposal.claim.tests, expect, heed_warnings)
        candidates.perform(context.progress)
        return EnvironmentAttempt(plan, candidates, candidates.choose(proposal.is_new))

    expect, run = proposal.claim.expect, proposal.run
    # A project's tests may rely on warnings being errors, so that holds until a warning is what decides.
    as_asked = not proposal.config.makes_warnings_errors or (expect or "").endswith("Warning")
    first = attempt(run, as_asked)
    if as_asked or first.choice.complete or not warnings_decide(first.candidates, first.choice):
        return first
    context.progress.note("the project makes warnings errors; here they stay warnings, unless --expect names one")
    lenient = attempt(replace(run, args=(*run.args, *_WARNINGS_STAY_WARNINGS)), True)
    return dataclasses.replace(lenient, warning=flipping_warning(first.candidates))


def _shows_no_bug(tried: EnvironmentAttempt, proposal: Proposal) -> bool:
    """Whether a test that the author named, or that the fix brought, passes on the buggy side."""
    meant = [test for test in tried.choice.tests if file_of(test) not in proposal.claim.tests or proposal.is_new(test)]
    return not tried.choice.flips and any(tried.candidates.result(BUGGY, test).kind == "passed" for test in meant)


def _date(intake: Intake, proposal: Proposal) -> datetime:
    """A reproducible sdist carries a made-up date, but the index knows when it was published."""
    ask = intake.release and not intake.date_is_certain and not proposal.environment.exclude_newer
    return (release_date(*intake.release) if ask and intake.release else None) or intake.date
