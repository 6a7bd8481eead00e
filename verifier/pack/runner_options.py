"""Turn the options that say how tests run into the runners to try, for packs and missions alike."""

from collections.abc import Sequence

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from verifier.ecosystems.planning import Planner
from verifier.ecosystems.runner_choice import RunnerChoice, RunnerRequest, choose_runners
from verifier.pack.request import DEFAULT_TIMEOUT, RunOptions

_PYTEST = "pytest"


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
    runner = options.runner
    args = options.runner_args
    if options.pytest_args:  # arguments for pytest ask for pytest
        if runner not in (None, _PYTEST):
            message = f"there are arguments for pytest, but the runner is {runner}"
            raise UsageError("bad-option", message, "use --runner-arg, or --runner pytest")
        runner = _PYTEST
        args = (*options.pytest_args, *args)
    request = RunnerRequest(
        tree=tree,
        selectors=selectors,
        further_selectors=further_selectors,
        directory=directory,
        runner=runner,
        args=args,
        env=options.env,
        timeout_seconds=options.timeout or DEFAULT_TIMEOUT,
        record_version=record_version,
    )
    return choose_runners(planner.runners, request)
