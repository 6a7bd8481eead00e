"""Do the tests beside an exhibit's named ones still pass on other code?

The neighbours are the other tests of the named files, and those of `--also`. They run once. Only if one is lost do
the exhibit's own sides run here too, and the code again, so that neither decay nor a flaky test is blamed on the code.
"""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import DEFAULT_NEIGHBOUR_SECONDS, Flip2Claim
from exhibit_format.model.records import RunRecord
from exhibit_format.model.records2 import MissingImport, RunRecord2
from exhibit_format.model.test_ids import file_of, without_parameters
from exhibit_format.rules.flip1 import results as results1
from exhibit_format.rules.flip2 import results as results2
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.sides import Sides
from verifier.reuse.retester import PreparedCode, Retester
from verifier.sandbox.parallel import run_all
from verifier.trial.harness import Harness
from verifier.trial.module_runs import Budget, run_module

_SLOWER_MACHINE = 5  # a round here may take this many times as long as the author's could


@dataclass(frozen=True)
class NeighbourCheck:
    """What the neighbours did on some code.

    `broken` pass on both of the exhibit's sides and not on the code. `unfixed` are named tests, or other parameters of
    their functions, that pass among the neighbours on the fixed side and not on the code. `unchecked` are the selectors
    that the exhibit had no time for.
    """

    kept: Sequence[str] = ()
    broken: Sequence[str] = ()
    unfixed: Sequence[str] = ()
    unchecked: Sequence[str] = ()
    tampering: str | None = None
    log: bytes = b""


class Round:
    """The runs of the neighbours on one side, read by the exhibit's own rules."""

    def __init__(self, retester: Retester, records: Sequence[RunRecord], log: bytes = b"") -> None:
        self.records = records
        self.log = log
        self.passed: set[str] = set()
        self.missing_imports: set[MissingImport] = set()
        self.out_of_time: list[str] = []
        claim = retester.claim
        for record in records:
            results = rules_for(claim).results_in(claim, retester.sides, record, [test.id for test in record.tests])
            self.passed.update(test for test, result in results.items() if result.kind == "passed")
            if isinstance(record, RunRecord2):
                self.missing_imports.update(record.missing_imports)
                self.out_of_time += record.out_of_time

    def tampering(self, sides: Sides) -> str | None:
        """Return the first thing that a run did to code, to tests or to its own report."""
        found = (_tampering(record, sides) for record in self.records)
        return next(filter(None, found), None)


def run_first_round(retester: Retester, prepared: PreparedCode) -> Round:
    """Run all the neighbours once on code that passes the named tests."""
    return _run_round(retester, prepared.harness_to_run, prepared.side, _all_selectors(retester), seed=1)


def check_neighbours(retester: Retester, prepared: PreparedCode, first: Round) -> NeighbourCheck:
    """Compare the code's first round with the exhibit's own sides, and run again whatever it has lost."""
    claim = retester.claim
    own = retester.replay_environment.harness()
    reference_side = FIXED if retester.has_fix else BUGGY
    selectors = _all_selectors(retester)
    on_code = partial(_run_round, retester, prepared.harness_to_run, prepared.side)
    on_own = partial(_run_round, retester, own)

    recorded = retester.case.records.neighbours.get(reference_side)
    reference = Round(retester, recorded[:1]) if recorded else on_own(reference_side, selectors, seed=1)
    check = NeighbourCheck(
        kept=sorted((reference.passed & first.passed) - set(claim.tests)),
        unchecked=reference.out_of_time,
        # Some suites write to their own files whatever the code, as the reference then shows.
        tampering=None if reference.tampering(own.sides) else first.tampering(prepared.harness.sides),
        log=first.log,
    )
    lost = reference.passed - _in_loadable_files(first.passed, first.missing_imports)
    if not lost:
        return check

    files = set(map(file_of, lost))
    if files <= set(map(file_of, selectors)):  # a selector may also be a folder
        selectors = [selector for selector in selectors if file_of(selector) in files]
    control = on_own(reference_side, selectors, seed=2)
    buggy = on_own(BUGGY, selectors, seed=2) if retester.has_fix else control
    second = on_code(selectors, seed=2)
    lost &= control.passed
    lost -= _in_loadable_files(second.passed, second.missing_imports - buggy.missing_imports)
    broken = lost & buggy.passed
    named_functions = set(map(without_parameters, claim.tests))
    return dataclasses.replace(
        check,
        kept=[test for test in check.kept if test not in broken],
        broken=sorted(broken),
        unfixed=sorted(test for test in lost - broken if without_parameters(test) in named_functions),
        log=second.log,
    )


def _all_selectors(retester: Retester) -> list[str]:
    return list(dict.fromkeys([*map(file_of, retester.claim.tests), *retester.claim.also]))


def _run_round(retester: Retester, harness: Harness, side: str, selectors: Sequence[str], *, seed: int) -> Round:
    by_module: dict[str, list[str]] = {}
    for selector in selectors:
        by_module.setdefault(file_of(selector), []).append(selector)
    claim = retester.claim
    seconds = claim.neighbour_seconds if isinstance(claim, Flip2Claim) else DEFAULT_NEIGHBOUR_SECONDS
    budget = Budget(_SLOWER_MACHINE * harness.time_factor * seconds)
    tasks = [partial(run_module, harness, side, of_module, seed, budget) for of_module in by_module.values()]
    modules = run_all(tasks, harness.sandbox)
    runs = [run for module in modules for run in module.runs]
    made = Round(retester, [run.record for run in runs], b"\n".join(run.log for run in runs))
    made.out_of_time += [selector for module in modules for selector in module.waiting]
    return made


def _in_loadable_files(tests: Collection[str], missing_imports: Collection[MissingImport]) -> set[str]:
    """Return the tests without those of files that only loaded because their imports were excused."""
    unloadable = {missing.file for missing in missing_imports}
    return {test for test in tests if file_of(test) not in unloadable}


def _tampering(run: RunRecord, sides: Sides) -> str | None:
    if isinstance(run, RunRecord2):
        return results2.tampering(run, sides, ())
    return results1.tampering(run, sides.is_test_file, ())
