"""Turn the options that say how tests run into the runners to try, for packs and missions alike."""

from collections.abc import Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from verifier.ecosystems.planning import Planner
from verifier.ecosystems.runner_choice import RunnerChoice, RunnerRequest, choose_runners
from verifier.pack.request import DEFAULT_TIMEOUT, RunOptions
from verifier.support.declared_options import declared_options


def named_runner(options: RunOptions) -> str | None:
    """Return the runner that the options name, or that one of them implies."""
    if options.runner:
        return options.runner
    for field, option in declared_options(RunOptions).items():
        if option.implies_runner and getattr(options, field):
            return option.implies_runner
    return None


def runners_for(
    options: RunOptions,
    planner: Planner,
    tree: Tree,
    *,
    selectors: Sequence[str],
    further_selectors: Sequence[str] = (),
    directory: str,
    record_version: int,
) -> list[RunnerChoice]:
    """Return the runner for these tests, followed by the one to try if that cannot run them, if there is one."""
    runner = named_runner(options)
    _refuse_options_of_other_runners(options, planner, runner)
    request = RunnerRequest(
        tree=tree,
        selectors=selectors,
        further_selectors=further_selectors,
        directory=directory,
        runner=runner,
        args=(*options.pytest_args, *options.runner_args),
        build=options.build,
        command=options.command,
        reports=options.reports,
        env=options.env,
        timeout_seconds=options.timeout or DEFAULT_TIMEOUT,
        record_version=record_version,
    )
    return choose_runners(planner.runners, request)


def _refuse_options_of_other_runners(options: RunOptions, planner: Planner, runner: str | None) -> None:
    names = {runner, *(setup.name for setup in planner.runners if runner and setup.answers_to(runner))}
    for field, option in declared_options(RunOptions).items():
        if option.implies_runner and getattr(options, field) and option.implies_runner not in names:
            message = f"there are arguments for {option.implies_runner}, but the runner is {runner}"
            hint = f"{option.instead or f'leave out --{option.name}'}, or --runner {option.implies_runner}"
            raise UsageError("bad-option", message, hint)
