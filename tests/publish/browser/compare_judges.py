"""Gives random records to the judges of the JavaScript verifier and to the library's, and lists where they disagree.

Each seed gives an exhibit, which both have to open or to refuse for one reason. Both then judge further records
against that exhibit's claim and files, which is far quicker than to sign and open an exhibit for each.

By hand, for other seeds than the test tries: python -m tests.publish.browser.compare_judges FIRST_SEED COUNT
"""

import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import msgspec

from conformance.generator.draft import build
from exhibit_format.envelope.archive import read_archive
from exhibit_format.errors import Rejected
from exhibit_format.model.records import RunRecord, Trace
from exhibit_format.model.records2 import RunRecord2, Trace2
from exhibit_format.reader import open_archive
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.registry import rules_for
from exhibit_format.trust.policy import TrustPolicy
from tests.publish.browser.node import for_each
from tests.publish.browser.random_trials import RULES, Dice, random_draft, random_records

JUDGING = Path(__file__).with_name("judging.mjs")
TRIALS_FOR_EACH_SEED = 25
RECORD_TYPES = {1: (RunRecord, Trace), 2: (RunRecord2, Trace2)}
JUDGEMENT_IN_MESSAGE = re.compile(r"gives? (?P<verdict>[A-Z]+)( \((reach (?P<reach>\w+)|(?P<reason>[a-z-]+))\))?")


def complete(runs, neighbours, traces):
    """The records, with the fields that step 14 checks and no judge reads."""

    def about(side, record, number):
        return {"side": side, "tree": "0" * 40, "hash_seed": number} | record

    def numbered(by_side):
        return {side: [about(side, run, n) for n, run in enumerate(by_side[side], 1)] for side in by_side}

    traces = {side: about(side, trace, 1) for side, trace in traces.items()}
    return {"runs": numbered(runs), "neighbours": numbered(neighbours), "traces": traces}


def _open_with_true_claim(draft, path):
    """Write the exhibit, with the verdict that the library gives it, and open it."""
    path.write_bytes(build(draft)[0])
    try:
        return open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=True)
    except Rejected as error:
        if error.reason != "verdict-mismatch":
            raise
        judgement = JUDGEMENT_IN_MESSAGE.search(str(error)).groupdict()
    if judgement["reason"] == "vacuous":
        judgement["reach"] = "none"
    path.write_bytes(build(replace(draft, claim=draft.claim | judgement))[0])
    return open_archive(read_archive(path), TrustPolicy(any_signer=True), keep_files=True)


def _judged_by_the_library(opened, given):
    case = opened.contents.case
    rules = rules_for(case.claim)
    run_type, trace_type = RECORD_TYPES[rules.record_version]
    records = Records(
        runs=msgspec.convert(given["runs"], dict[str, list[run_type]]),
        neighbours=msgspec.convert(given["neighbours"], dict[str, list[run_type]]),
        traces=msgspec.convert(list(given["traces"].values()), list[trace_type]),
    )
    judgement = rules.judge(case.claim, case.sides, records, opened.contents.builds)
    checks = [check.reason for check in getattr(judgement, "checks", [])]
    reach = getattr(judgement, "reach", None)
    return {"verdict": judgement.verdict, "reason": judgement.reason, "reach": reach, "checks": checks}


def _prepare(seed, path):
    """The sets of records for a seed, and the library's judgement of each or its reason for refusing the exhibit."""
    dice = Dice(seed)
    draft = random_draft(dice, RULES[seed % len(RULES)])
    try:
        opened = _open_with_true_claim(draft, path)
    except Rejected as error:
        return [], error.reason
    record_sets = [complete(**random_records(dice, draft)) for _ in range(TRIALS_FOR_EACH_SEED)]
    return record_sets, [_judged_by_the_library(opened, records) for records in record_sets]


def compare(seeds, scratch):
    """The disagreements, and each judgement of the JavaScript verifier with its `rules`."""
    calls, wanted = [], []
    for seed in seeds:
        path = scratch / f"{seed}.exf"
        record_sets, of_the_library = _prepare(seed, path)
        calls.append([str(path), record_sets])
        wanted.append(of_the_library)
    disagreements, judgements = [], []
    for seed, expected, answer in zip(seeds, wanted, for_each(JUDGING, "module.judgeEach", calls), strict=True):
        if isinstance(expected, str) or isinstance(answer, str):
            if answer != expected:
                disagreements.append(f"seed {seed}: JavaScript gives {answer!s:.80}, the library {expected!s:.80}")
            continue
        for number, (of_the_library, judgement) in enumerate(zip(expected, answer, strict=True)):
            judgements.append(judgement | {"rules": RULES[seed % len(RULES)]})
            if not of_the_library.items() <= judgement.items():
                disagreements.append(f"seed {seed}, trial {number}: JavaScript {judgement}, library {of_the_library}")
    return disagreements, judgements


def main(first_seed, count):
    with tempfile.TemporaryDirectory() as scratch:
        disagreements, judgements = compare(range(first_seed, first_seed + count), Path(scratch))
    tally = Counter((each["rules"], each["reason"] or each["verdict"]) for each in judgements)
    for (rules, answer), times in sorted(tally.items()):
        print(f"{rules} {answer}: {times}")
    for disagreement in disagreements:
        print(disagreement)
    print(f"{len(disagreements)} disagreements in {len(judgements)} trials")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
