"""Choose among an ecosystem's runners. Each says how well it suits the tests, and the rule here is the same for all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from exhibit_format.errors import UsageError
from exhibit_format.git.trees import Tree
from exhibit_format.model.test_ids import file_of
from verifier.ecosystems.interfaces import RunSettings


@dataclass(frozen=True, kw_only=True)
class RunnerRequest:
    """The tests that a runner is wanted for, and what the author said about running them."""

    tree: Tree  # the state that the test files come from
    selectors: Sequence[str]
    further_selectors: Sequence[str] = ()  # tests that have to run too, but have no say in the choice
    directory: str  # of the nearest project
    runner: str | None = None  # as the author named it
    args: Sequence[str] = ()
    build: Sequence[Sequence[str]] = ()  # commands to run on each side before the tests
    command: Sequence[str] = ()  # runs the tests, for a runner that has no command of its own
    reports: Sequence[str] = ()  # globs for what `command` writes, from the top of the tree
    env: Mapping[str, str]
    timeout_seconds: int
    record_version: int

    @property
    def modules(self) -> list[str]:
        """The files that hold the selected tests, each once."""
        return list(dict.fromkeys(map(file_of, self.selectors)))


class Evidence(IntEnum):
    """How strongly a project's files speak for a runner. The greater value wins."""

    POSSIBLE = 0  # it could run the tests
    STYLE = 1  # the tests are written in its style
    DECLARED = 2  # the project lists it among its tools
    ENTRY_POINT = 3  # the project has its own command that starts it
    CONFIGURED = 4  # the project configures it, or the tests cannot do without it


@dataclass(frozen=True, kw_only=True)
class RunnerChoice:
    """One way to run the tests."""

    title: str  # such as "pytest" or "manage.py test"
    reason: str  # completes "..., since"
    evidence: Evidence
    run: RunSettings
    is_usual: bool = False  # whether this is the ecosystem's usual runner
    finds_all_tests: bool = True  # false if the modules seem to hold tests that only another runner finds


class RunnerSetup(Protocol):
    """The author's side of one runner. It reads files, and runs no code."""

    name: str  # as `--runner` takes it
    record_versions: Sequence[int]

    def answers_to(self, name: str) -> bool:
        """Return whether the author means this runner by this value of `--runner`."""

    def offer(self, request: RunnerRequest) -> RunnerChoice | None:
        """Return how this runner would run the tests, or None if nothing suggests that it can."""

    def as_named(self, request: RunnerRequest) -> RunSettings:
        """Return the settings for an author who named this runner. Raises UsageError if it cannot be used."""

    def title(self, run: RunSettings) -> str:
        """Return what people call the command that these settings start."""


def choose_runners(setups: Sequence[RunnerSetup], request: RunnerRequest) -> list[RunnerChoice]:
    """Return the runner to use, followed by the one to try if that cannot run the tests, if there is one.

    The first of `setups` is the ecosystem's usual runner. It always makes an offer, and it wins a tie.
    """
    if request.runner:
        return [_named_runner(setups, request.runner, request)]
    usable = [setup for setup in setups if request.record_version in setup.record_versions]
    if not usable:
        raise UsageError("bad-option", f"these rules cannot use the runner {setups[0].name}", "leave out --rules")
    offers = [offer for setup in usable if (offer := setup.offer(request))]
    usual = offers[0]
    best, *others = sorted(offers, key=lambda offer: -offer.evidence)
    if request.args:  # they can be meant for one runner only
        return [best]
    if best is not usual:
        return [best, usual]
    if best.evidence is Evidence.CONFIGURED:
        # Only the project's own command may stand in. Any other would pass tests by ignoring their configuration.
        others = [offer for offer in others if offer.evidence >= Evidence.ENTRY_POINT]
    return [best, *others[:1]]


def _named_runner(setups: Sequence[RunnerSetup], name: str, request: RunnerRequest) -> RunnerChoice:
    setup = next((each for each in setups if each.answers_to(name)), None)
    if setup is None:
        names = ", ".join(each.name for each in setups)
        raise UsageError("bad-option", f"there is no runner {name!r}", f"name one of {names}, or a script by its path")
    if request.record_version not in setups[0].record_versions:
        raise UsageError("bad-option", f"these rules cannot use the runner {name}", "leave out --rules")
    if request.record_version not in setup.record_versions:
        message = f"these rules cannot use the runner {name}, but only {setups[0].name}"
        raise UsageError("bad-option", message, "leave out --rules, or add --runner " + setups[0].name)
    run = setup.as_named(request)
    return RunnerChoice(title=setup.title(run), reason="it was asked for", evidence=Evidence.CONFIGURED, run=run)
