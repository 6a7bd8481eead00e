"""Turn a request and its states into a claim that has not been tried yet."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import asdict, replace

from exhibit_format.errors import UsageError
from exhibit_format.git.paths import is_within
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import BUGGY, FIXED, FLIP_RULES, FlipClaim
from exhibit_format.model.flip2 import DEFAULT_NEIGHBOUR_SECONDS, FLIP2_RULES, Flip2Claim
from exhibit_format.model.test_ids import file_of, is_whole_file, selects
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import RunSettings
from verifier.ecosystems.languages import KnownLanguage
from verifier.ecosystems.options import EnvironmentOptions
from verifier.ecosystems.planning import Planner
from verifier.ecosystems.registry import planner_of
from verifier.ecosystems.runner_choice import RunnerChoice
from verifier.pack.discovery import Discovered, discover_modules, named_selectors, tree_path
from verifier.pack.language_choice import language_of_request, settings_for
from verifier.pack.request import DEFAULT_RERUNS, WAIVERS, PackRequest, check_rules
from verifier.pack.runner_options import runners_for
from verifier.pack.settings import nearest_settings
from verifier.source.intake import Intake

_MAX_CLAIM_CHARACTERS = 16_000


@dataclass(frozen=True)
class Proposal:
    """A claim and how to run it. Its `tests` are still selectors: modules, classes, functions or single tests."""

    states: Mapping[str, Tree]
    language: KnownLanguage
    planner: Planner
    claim: FlipClaim
    runner: RunnerChoice
    environment: EnvironmentOptions
    other_runner: RunnerChoice | None = None  # to try if the first cannot run the tests
    changed_tests: Sequence[str] = ()  # select what the fix brought or changed, in the modules that are given whole
    is_named: bool = True  # whether the author named the tests
    guess: str | None = None  # as in `Discovered`

    @property
    def run(self) -> RunSettings:
        return self.runner.run

    def sides(self, run: RunSettings | None = None) -> Sides:
        """Return the claim's sides, under the proposed run settings unless others are given."""
        return rules_for(self.claim).sides(self.claim, run or self.run, self.states)

    def is_new(self, test: str) -> bool:
        """Return whether the fix brought or changed this test."""
        if any(selects(selector, test) for selector in self.changed_tests):
            return True
        return self.planner.discovery.is_new(test, self.states[BUGGY], last_state(self.states))


def propose(request: PackRequest, intake: Intake, discovered: Discovered | None = None) -> Proposal:
    """Return the claim that a request asks for. What it leaves out comes from the project's settings and files.

    `discovered` has the modules to try, if the caller has found them.
    """
    states = read_states(intake.objects, intake.states, intake.submodules)
    _check(request, states)
    tree = last_state(states)
    language = language_of_request(request, states, intake.root)
    planner = planner_of(language)
    discovery = planner.discovery
    if request.tests:
        selectors = named_selectors(request.tests, tree, intake.root, discovery)
    else:
        discovered = discovered or discover_modules(states, discovery, with_documents=request.rules != FLIP_RULES)
        selectors = list(discovered.modules)
    modules = list(map(file_of, selectors))
    directory = discovery.working_directory(tree, modules)

    settings = settings_for(nearest_settings(tree, directory), language)
    if request.rules == FLIP_RULES:  # these rules know one runner, whichever the project prefers
        settings = dataclasses.replace(settings, runner=None, runner_args=())
    request = settings.complete(request)
    added, removed = _test_files(request.test_files, list(states.values()), intake.root)
    text = request.claim or intake.subject or f"{', '.join(selectors[:3])} shows the bug"
    claim = FlipClaim(
        text=text[:_MAX_CLAIM_CHARACTERS],
        tests=tuple(selectors),
        expect=request.expect,
        reruns=request.reruns or DEFAULT_RERUNS,
        added_test_files=added,
        removed_test_files=removed,
        also=tuple(named_selectors(request.also, tree, intake.root, discovery)),
        verdict="UNCERTAIN",
    )
    if request.rules != FLIP_RULES:
        claim = _under_flip2(claim, request, has_fix=FIXED in states)
    runner, *other_runners = runners_for(
        request,
        planner,
        tree,
        selectors=claim.tests,
        further_selectors=claim.also,
        directory=directory,
        record_version=rules_for(claim).record_version,
    )
    product = discovery.product_named_as_tests(runner.run, list(states.values()), selectors)
    product = [path for path in product if not any(is_within(path, place) for place in (*added, *removed))]
    claim = replace(claim, removed_test_files=(*removed, *product))
    claim = _with_runner_files(claim, discovery.runner_files(runner.run, tree))
    changed_tests = list(discovered.cases) if discovered else []
    for module in filter(is_whole_file, selectors):
        changed_tests += discovery.changed_tests(module, states[BUGGY], tree)
    return Proposal(
        states,
        language,
        planner,
        claim,
        runner,
        request.environment,
        other_runner=next(iter(other_runners), None),
        changed_tests=changed_tests,
        is_named=bool(request.tests),
        guess=discovered.guess if discovered else None,
    )


def last_state(states: Mapping[str, Tree]) -> Tree:
    """Return the state that the tests come from: the fixed one, if there is one."""
    return states.get(FIXED, states[BUGGY])


def _with_runner_files(claim: FlipClaim, runner_files: Sequence[str]) -> FlipClaim:
    """Return the claim with these as further test files, except where it already says what a file is."""
    settled = (*claim.added_test_files, *claim.removed_test_files)
    further = [path for path in runner_files if not any(is_within(path, place) for place in settled)]
    return replace(claim, added_test_files=(*claim.added_test_files, *further))


def _under_flip2(claim: FlipClaim, request: PackRequest, *, has_fix: bool) -> Flip2Claim:
    """Return the claim with the request's waivers and budget. A claim with no fix can use no waiver."""
    waivers = [waiver for waiver in sorted(WAIVERS) if has_fix and waiver in request.waivers]
    fields = asdict(claim)
    fields["rules"] = FLIP2_RULES
    return Flip2Claim(
        **fields,
        waivers=tuple(waivers),
        neighbour_seconds=request.neighbour_seconds or DEFAULT_NEIGHBOUR_SECONDS,
    )


def _check(request: PackRequest, states: Mapping[str, Tree]) -> None:
    """Raise UsageError for options that no claim could hold."""
    check_rules(request)
    if request.expect is not None and not re.fullmatch(r"\w+(\.\w+)*", request.expect):
        raise UsageError("bad-option", f"--expect takes an exception's class, timeout or crash, not {request.expect!r}")
    if FIXED not in states and not request.expect:
        hint = (
            "name the fix too, as in --fixed HEAD; "
            "if there is none yet, add --expect with the failure's class, such as AssertionError or panic"
        )
        raise UsageError("bad-option", "a claim with no fixed state has to say how the test fails", hint)
    if request.claim and len(request.claim) > _MAX_CLAIM_CHARACTERS:
        raise UsageError("bad-option", f"--claim has room for {_MAX_CLAIM_CHARACTERS:,} characters")
    arguments = [*request.pytest_args, *request.runner_args, *request.command, *request.reports]
    for command in request.build:
        arguments += command
    for text in (request.claim or "", request.runner or "", *request.tests, *arguments, *request.env.values()):
        if re.search("[\0\ud800-\udfff]", text):
            raise UsageError("bad-option", f"{text[:80]!a} is not valid text")


def _test_files(
    named: Sequence[str], trees: Sequence[Tree], root: Path | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the paths that `--test-file` adds to the test files, and those that it takes out with `!`."""
    added = []
    removed = []
    for text in dict.fromkeys(named):
        path = tree_path(text.removeprefix("!"), trees, root, "test file")
        if not path:
            raise UsageError("bad-option", "--test-file cannot be the whole repository")
        if text.startswith("!"):
            removed.append(path)
        else:
            added.append(path)
    return tuple(added), tuple(removed)
