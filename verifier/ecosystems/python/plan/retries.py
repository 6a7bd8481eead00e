"""The order in which plans are tried for a Python project.

Each step is a generator that yields plans, is sent their feedback, and returns its best attempt. Each calls the next:

- `plans` retries with git, with the configuration that an older pytest reads, with Django set up, and with each
  side's own pins.
- `_try_pythons` retries with another Python.
- `_try_dependencies` retries with more dependencies, and with newer ones.
- `_try_warnings` retries with warnings that stay warnings.
"""

import dataclasses
from collections.abc import Generator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from exhibit_format.model.environment import PytestRun, PytestRun2, PythonEnvironment, UnittestRun
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.rules.flip1.results import matches
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import BuildError
from verifier.ecosystems.planning import Conclusion, Feedback, Plan, PlanRequest, Plans
from verifier.ecosystems.python.install.interpreters import installed_minors
from verifier.ecosystems.python.install.python_releases import install_command
from verifier.ecosystems.python.plan import planner as dependencies
from verifier.ecosystems.python.plan.buggy_pins import with_buggy_pins
from verifier.ecosystems.python.plan.django_settings import set_up_for_django
from verifier.ecosystems.python.plan.hints.programs import programs_in_failures
from verifier.ecosystems.python.plan.missing_dependencies import find_missing, widening_text
from verifier.ecosystems.python.plan.other_pythons import wanted_minors, worth_trying
from verifier.ecosystems.python.plan.python_for_pins import planner_that_keeps_pins
from verifier.ecosystems.python.plan.request import PlannerRequest
from verifier.ecosystems.python.plan.resolve import ResolveError, release_date
from verifier.ecosystems.python.plan.warning_filters import SeenWarnings, is_leak
from verifier.ecosystems.python.runners.pytest_config import config_for_older_pytest, read_config
from verifier.rootfs.program_names import is_installed
from verifier.sandbox.context import Context
from verifier.support.wording import some_of

_WARNING_CLASS = "Warning"
_WARNINGS_STAY_WARNINGS = ("-W", "default")
_MAX_ROUNDS_OF_FILTERS = 5  # each shows only the first warning of a test


@dataclass(frozen=True)
class _Attempt:
    """A plan that was tried: its environment, what its runs showed, and what to conclude if it is the best."""

    environment: PythonEnvironment
    feedback: Feedback
    conclusion: Conclusion

    @property
    def is_complete(self) -> bool:
        return self.feedback.rank.is_complete

    def concluding(self, **fields: Any) -> "_Attempt":
        """Return the attempt with these fields of its conclusion replaced."""
        return dataclasses.replace(self, conclusion=dataclasses.replace(self.conclusion, **fields))


_Search = Generator[Plan, Feedback, _Attempt]


def plans(request: PlanRequest, context: Context) -> Plans:
    """Yield every plan that is worth trying. The search starts again when the run settings turn out to be wrong."""
    native_toml = True
    attempt = yield from _try_pythons(request, context, native_toml)

    if _needs_git_to_load(request, attempt.feedback):
        context.progress.note("the tests cannot be loaded without git; trying with --program git")
        options = dataclasses.replace(request.options, programs=(*request.options.programs, "git"))
        request = dataclasses.replace(request, options=options)
        attempt = yield from _try_pythons(request, context, native_toml)

    older_config = config_for_older_pytest(request.tree, request.named_modules, attempt.environment.wheels)
    if older_config and not isinstance(request.run, UnittestRun):
        context.progress.note(f"pytest is older than 9 here, so its settings are those in {older_config}")
        request = dataclasses.replace(request, run=replace(request.run, config=older_config))
        native_toml = False
        attempt = yield from _try_pythons(request, context, native_toml)

    django_request = set_up_for_django(request, attempt.feedback, attempt.environment.wheels)
    if django_request:
        context.progress.note("the tests need Django set up; trying pytest-django with the project's settings")
        attempt = yield from _try_pythons(django_request, context, native_toml)

    passes_without_fix = not attempt.is_complete and attempt.feedback.likely_test_passes
    if passes_without_fix and request.may_try_own_pins:
        return (yield from _try_own_pins(attempt, request, context, native_toml))
    return attempt.conclusion


def _needs_git_to_load(request: PlanRequest, feedback: Feedback) -> bool:
    """Return whether importing failed for lack of git, as it does when a checkout asks git for its own version."""
    if feedback.rank.is_complete or request.options.image or "git" in request.options.programs:
        return False
    missing = programs_in_failures(feedback.load_errors, b"\n".join(feedback.suspect_logs))
    return bool(feedback.load_errors) and "git" in missing and is_installed("git")


def _try_own_pins(shared: _Attempt, request: PlanRequest, context: Context, native_toml: bool) -> Plans:
    """Try the buggy side with the versions that its own commit pins, if they differ from the fix's."""
    plan = shared.conclusion.plan
    if not request.options.image:
        options = dataclasses.replace(request.options, python=shared.environment.runtime.minor_version)
        request = dataclasses.replace(request, options=options)

    def planned_alone(side: str) -> dependencies.Plan:
        alone = dataclasses.replace(plan.sides, trees={side: plan.sides.trees[side]})
        return _dependency_planner(request, alone, context, native_toml).first()

    try:
        per_side = with_buggy_pins(plan, shared.environment, planned_alone(BUGGY), planned_alone(FIXED))
    except (ResolveError, BuildError):
        return shared.conclusion
    if not per_side:
        return shared.conclusion
    context.progress.note(
        f"the commits pin different versions of {some_of(per_side.differing)}; trying each side's own"
    )
    feedback = yield per_side.plan
    if not feedback.rank.is_complete:
        return shared.conclusion
    if request.may_keep_own_pins:
        return Conclusion(per_side.plan)
    return dataclasses.replace(shared.conclusion, flips_with_own_pins=tuple(per_side.differing))


def _try_pythons(request: PlanRequest, context: Context, native_toml: bool) -> _Search:
    """Try the project's usual Python, and then others if a failure, a skip or the fix's subject points to one."""
    sides = request.sides_for(request.run)
    planner = _dependency_planner(request, sides, context, native_toml)
    first = yield from _try_dependencies(planner, request, sides, context)
    current = int(first.environment.runtime.version.split(".")[1])
    if planner.python_need:
        return first.concluding(toolchain_advice=planner.python_need.advice)
    wanted = wanted_minors(first.feedback, request.summary, current, request.date)
    if not wanted:
        return first

    options = request.options
    others = [] if options.image else worth_trying(wanted, installed_minors(planner.required_python), current)
    author_chose_python = options.python or options.from_venv
    if not others or author_chose_python:
        if others:
            how = f"try --python 3.{others[0]}, which is installed"
        else:
            how = f"install 3.{wanted[0]} with `{install_command(f'3.{wanted[0]}')}`"
        return first.concluding(toolchain_advice=f"the tests may need another Python than 3.{current}: {how}")

    for minor in others:
        context.progress.note(f"no test flips under Python 3.{current}; trying 3.{minor}")
        other_request = dataclasses.replace(request, options=dataclasses.replace(options, python=f"3.{minor}"))
        try:
            planner = _dependency_planner(other_request, sides, context, native_toml)
            attempt = yield from _try_dependencies(planner, other_request, sides, context)
        except (ResolveError, BuildError) as error:
            context.progress.note(f"that environment cannot be made: {error.message}")
            continue
        if attempt.is_complete:
            return attempt.concluding(warnings=(f"no test flips under Python 3.{current}, so 3.{minor} is packed",))
    return first


def _try_dependencies(planner: dependencies.Planner, request: PlanRequest, sides: Sides, context: Context) -> _Search:
    """Widen the environment while the tests miss something, and try the newest releases if they show no bug."""
    attempts = []
    missing = None
    planned: dependencies.Plan | None = planner.first()
    while planned:
        attempt = yield from _try_warnings(planned, request, sides, context)
        attempts.append(attempt)
        if set_up_for_django(request, attempt.feedback, attempt.environment.wheels):
            return attempt  # more wheels cannot help before that is done
        missing = find_missing(attempt.feedback)
        planned = planner.widen(missing) if missing else None
        if missing and planned:
            context.progress.note(widening_text(missing, attempt.environment, planned.environment))
    advice = planner.advice(missing) if missing else None

    # Of equally good environments the first is the smallest. When nothing ran in any, the last one got furthest.
    best = max(attempts, key=lambda each: each.feedback.rank)
    nothing_ran = best.feedback.rank.tests_run == 0
    settled = best.is_complete and not missing
    if nothing_ran or settled:
        best = attempts[-1]

    newest = planner.newest() if best.feedback.intended_test_passes else None
    if newest:
        context.progress.note("the test passes without the fix; trying the newest releases of the dependencies")
        attempt = yield from _try_warnings(newest, request, sides, context)
        if attempt.is_complete:
            return attempt
    return best.concluding(dependency_advice=advice)


def _try_warnings(planned: dependencies.Plan, request: PlanRequest, sides: Sides, context: Context) -> _Search:
    """Try one environment with the project's warning filters, and again without if a warning decides the outcome.

    A project's tests may rely on warnings being errors, which is why its filters are tried first.
    """
    makes_warnings_errors = read_config(request.tree, request.run.config).makes_warnings_errors
    expects_a_warning = (request.expect or "").endswith(_WARNING_CLASS)
    may_relax = makes_warnings_errors and not expects_a_warning
    strict = Plan(
        environment=planned.environment,
        blobs=planned.blobs,
        run=request.run,
        sides=sides,
        warnings=planned.warnings,
        warning_class=_WARNING_CLASS if may_relax else None,
    )
    feedback = yield strict
    if may_relax and isinstance(request.run, PytestRun2):
        return (yield from _try_warning_filters(strict, feedback, planned.environment, context))
    if not may_relax or feedback.rank.is_complete or not _failed_on_a_warning(feedback):
        return _Attempt(planned.environment, feedback, Conclusion(strict))

    context.progress.note("the project makes warnings errors; here they stay warnings, unless --expect names one")
    relaxed_run = replace(request.run, args=(*request.run.args, *_WARNINGS_STAY_WARNINGS))
    relaxed = dataclasses.replace(strict, run=relaxed_run, warning_class=None)
    relaxed_feedback = yield relaxed
    conclusion = Conclusion(relaxed, flipping_warning=_flipping_class(feedback))
    return _Attempt(planned.environment, relaxed_feedback, conclusion)


def _try_warning_filters(plan: Plan, feedback: Feedback, environment: PythonEnvironment, context: Context) -> _Search:
    """Let warnings pass one by one, as the runs bring them up, but none that the fix causes.

    `feedback` is that of `plan`, which has the project's own filters.
    """
    flipping_class = None
    for rounds_left in reversed(range(_MAX_ROUNDS_OF_FILTERS)):
        if feedback.rank.is_complete:
            break
        seen = SeenWarnings(feedback.failures_by_side, plan.sides)
        filters = [each for each in seen.filters() if each not in plan.run.args]
        leak_flips = feedback.flipping_warning is not None and is_leak(feedback.flipping_warning)
        if not leak_flips:
            flipping_class = flipping_class or _flipping_class(feedback)
        if filters and rounds_left:
            context.progress.note("the project makes warnings errors; those that the fix does not cause stay warnings")
            args = [argument for each in filters for argument in ("-W", each)]
            plan = dataclasses.replace(plan, run=replace(plan.run, args=(*plan.run.args, *args)))
            feedback = yield plan
            continue
        if leak_flips:
            plan = dataclasses.replace(plan, warning_class=None)
            feedback = yield plan
        elif _failed_on_a_warning(feedback) and not seen.caused_by_fix:
            context.progress.note("some warnings cannot be named one by one, so all stay warnings")
            run = replace(plan.run, args=(*plan.run.args, *_WARNINGS_STAY_WARNINGS))
            plan = dataclasses.replace(plan, run=run, warning_class=None)
            feedback = yield plan
        break
    return _Attempt(environment, feedback, Conclusion(plan, flipping_warning=flipping_class))


def _flipping_class(feedback: Feedback) -> str | None:
    """Return the class of the warning that would make a flip, as `--expect` would name it."""
    warning = feedback.flipping_warning
    return warning.exception.rpartition(".")[2] if warning else None


def _failed_on_a_warning(feedback: Feedback) -> bool:
    """Return whether a warning failed a test, or kept a module from being collected."""
    if any(matches(failure, _WARNING_CLASS) for failure in (*feedback.failures, *feedback.collection_failures)):
        return True
    return any("warning" in failure.message.lower() for failure in feedback.collection_failures)


def _dependency_planner(
    request: PlanRequest, sides: Sides, context: Context, native_toml: bool
) -> dependencies.Planner:
    """Return a planner of environments. `native_toml` says whether pytest's configuration is read as pytest 9 does."""
    planner_request = PlannerRequest(
        trees=sides.trees,
        test_modules=request.modules,
        likely_tests=request.likely_tests,
        changed=frozenset(filter(request.is_under_test, sides.changed)),
        is_test_file=sides.is_test_file,
        date=_date(request),
        version=request.version,
        options=request.options,
        variables=request.run.env,
        native_toml=native_toml,
        unittest_run=request.run if isinstance(request.run, UnittestRun) else None,
        has_first_rules=type(request.run) is PytestRun,
    )
    return planner_that_keeps_pins(planner_request, context)


def _date(request: PlanRequest) -> datetime:
    """Return the day of the fix. A reproducible sdist carries a made-up one, but the index knows the real one."""
    if request.release and not request.options.exclude_newer:
        return release_date(*request.release) or request.date
    return request.date
