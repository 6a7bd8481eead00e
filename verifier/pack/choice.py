"""Choose the tests that go into the claim, from how the candidates ran."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim, waivers_of
from exhibit_format.model.test_ids import file_of, is_whole_file, selects, without_parameters
from exhibit_format.rules.flip2.judge import function_of, modules_with_new_data
from verifier.pack.candidate_runs import CandidateRuns
from verifier.support.wording import some_of

# A statement and its records have to stay small. Tests that the author named get more room than those that exf chose.
_MAX_TESTS = 200
_MAX_NAMED_TESTS = 1000
_MAX_ID_BYTES = 64 * 1024


@dataclass(frozen=True)
class Choice:
    """The tests that go into the claim."""

    tests: tuple[str, ...]
    dropped: Mapping[str, str]  # why each other test was left out, except for the old ones that just pass
    flips: int  # how many of `tests` flip
    named: frozenset[str]  # have to flip even if there is no room for them: mostly those that the author named
    named_with_new_name: Sequence[str] = ()  # named, and left out because they only show that a name is new

    @property
    def complete(self) -> bool:
        """Whether every chosen test flips."""
        return self.flips == len(self.tests)

    @property
    def warnings(self) -> list[str]:
        return [*self._warnings_of_new_names(), *self._warnings_of_room()]

    def _warnings_of_new_names(self) -> list[str]:
        if not self.named_with_new_name:
            return []
        return [
            f"left out of the claim, since they fail only for a name that the fix adds: "
            f"{some_of(self.named_with_new_name)}; --waive new-name keeps them"
        ]

    def _warnings_of_room(self) -> list[str]:
        left_out = self.named.difference(self.tests, self.named_with_new_name)
        if not left_out or not self.complete:
            return []
        return [
            f"{len(left_out):,} of the named tests flipped in one run, but are not in the claim: it has room for "
            f"{_MAX_NAMED_TESTS:,} named tests and {_MAX_ID_BYTES // 1024} KiB of ids"
        ]


def choose_tests(candidates: CandidateRuns, is_new: Callable[[str], bool]) -> Choice:
    """Choose the tests that the author named, and those that flip in a module that was given whole."""
    why_no_flip = {test: candidates.why_no_flip(test) for test in candidates.tests}
    flipping = [test for test, why in why_no_flip.items() if why is None]
    named = []
    for selector in candidates.claim.tests:
        if not is_whole_file(selector):
            named += _tests_named_by(selector, candidates, why_no_flip)
    whole_modules = set(filter(is_whole_file, candidates.claim.tests))
    wanted = named + [test for test in flipping if file_of(test) in whole_modules]
    weak = _weak_flips(candidates, set(wanted).intersection(flipping), set(named))
    why_no_flip |= weak
    wanted = [test for test in wanted if test not in weak]
    uncured = _uncured_cases(candidates, wanted)
    wanted += uncured
    named += uncured
    if candidates.expects_an_ending and not named:
        wanted = wanted[:1]  # the first such test ends the run

    tests = _within_limits(list(dict.fromkeys(wanted)), set(named), set(flipping))
    if not tests:
        tests = [_test_to_explain(candidates, is_new)]
    chosen = set(tests)
    dropped = {}
    for test, why in why_no_flip.items():
        # A module may have hundreds of old tests that pass, and nobody took those for tests of the bug.
        is_bystander = file_of(test) in whole_modules and candidates.kinds_of(test) == {"passed"} and not is_new(test)
        if test not in chosen and not is_bystander:
            dropped[test] = why or "no room in the exhibit"
    named_but_weak = [test for test in dict.fromkeys(named) if test in weak]
    flips = chosen.intersection(flipping)
    if "new-name" not in waivers_of(candidates.claim):
        # The judge will refuse these, so the planner should look on for an environment in which a real failure shows.
        flips = {test for test in flips if not candidates.result(BUGGY, test).new_name}
    return Choice(tuple(tests), dropped, len(flips), frozenset(named), named_but_weak)


def likely_meant(candidates: CandidateRuns, choice: Choice, is_new: Callable[[str], bool]) -> list[str]:
    """Return the tests that the author most likely meant. If none flips, the new ones count too, or else all."""
    if choice.flips:
        return list(choice.tests)
    new_tests = list(filter(is_new, candidates.tests))
    return list(dict.fromkeys([*choice.tests, *(new_tests or candidates.tests)]))


def _weak_flips(candidates: CandidateRuns, flipping: Collection[str], named: Collection[str]) -> dict[str, str]:
    """Return the flipping tests that `flip/2` would refuse, with the reason for each, if others can carry the claim."""
    if not isinstance(candidates.claim, Flip2Claim):
        return {}
    on_fixed = candidates.results.get(FIXED, {})
    half_fixed = {without_parameters(test) for test, result in on_fixed.items() if result.kind == "failed"}
    keeps_new_names = "new-name" in waivers_of(candidates.claim)
    new_names = {test: candidates.result(BUGGY, test).new_name for test in flipping}
    weak = {}
    for test, new_name in new_names.items():
        if new_name and not (test in named and keeps_new_names):
            weak[test] = f"failed only because {new_name} does not exist"
    if len(weak) == len(flipping):
        return {}
    partly_fixed = [test for test in flipping if test not in named and without_parameters(test) in half_fixed]
    if len({*weak, *partly_fixed}) < len(flipping):
        weak |= dict.fromkeys(partly_fixed, "flipped, but another of its parameters failed on the fixed side")
    return weak


def _uncured_cases(candidates: CandidateRuns, wanted: Sequence[str]) -> list[str]:
    """Return the tried cases of a wanted data-driven test that fail on the fix. The judge sees them only if named."""
    if not isinstance(candidates.claim, Flip2Claim):
        return []
    modules = modules_with_new_data(candidates.harness.sides, map(file_of, wanted))
    functions = {function_of(test) for test in wanted if file_of(test) in modules}
    on_fixed = candidates.results.get(FIXED, {})
    return [test for test, result in on_fixed.items() if result.failure and function_of(test) in functions]


def _tests_named_by(selector: str, candidates: CandidateRuns, why_no_flip: Mapping[str, str | None]) -> list[str]:
    """Return the tests that a selector stands for in the claim.

    If some of a function's parameters flip, those that pass on every side, or run on none, are left out.
    """
    matched = [test for test in why_no_flip if selects(selector, test)]
    if selector in why_no_flip or not matched:
        return [selector]
    if all(why_no_flip[test] for test in matched):
        return matched
    return [test for test in matched if not _can_be_left_out(test, candidates)]


def _can_be_left_out(test: str, candidates: CandidateRuns) -> bool:
    # A parameter that hangs or crashes has no result either, but it keeps those behind it from running.
    ended_a_run = any((side, test) in candidates.endings for side in candidates.results)
    return not ended_a_run and candidates.kinds_of(test) in ({"passed"}, {"not-run"})


def _test_to_explain(candidates: CandidateRuns, is_new: Callable[[str], bool]) -> str:
    """Return the test that the judge is shown when nothing flips, so that it can say why."""
    modules_with_tests = set(map(file_of, candidates.tests))
    for _, module in candidates.load_errors:
        if module not in modules_with_tests:
            return module

    def rank(test: str) -> tuple[bool, bool, bool, bool]:
        kinds = candidates.kinds_of(test)
        ended_the_buggy_run = (BUGGY, test) in candidates.endings
        differs_between_sides = len(kinds) > 1
        return ended_the_buggy_run, is_new(test), differs_between_sides, kinds != {"passed"}

    return max(candidates.tests, key=rank, default=candidates.claim.tests[0])


def _within_limits(tests: list[str], named: set[str], flipping: set[str]) -> list[str]:
    """Return as many of the tests as a claim has room for, in their order.

    Named tests that do not flip get their room first, so that the judge sees them wherever they stand.
    """
    kept: set[str] = set()
    size = 0
    for test in sorted(tests, key=lambda each: (each in flipping, each not in named)):
        size += len(test.encode())
        max_tests = _MAX_NAMED_TESTS if test in named else _MAX_TESTS
        if len(kept) >= max_tests or size > _MAX_ID_BYTES:
            break
        kept.add(test)
    return [test for test in tests if test in kept]
