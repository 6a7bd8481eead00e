"""Work out the concerns about a change: what cannot be refused safely, but every reader should look at.

They follow from trees and records alone, under any rules, and never change a verdict. docs/concerns.md lists the codes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from exhibit_format.git.packs import read_blobs
from exhibit_format.git.trees import Tree, changed_paths, lay_over
from exhibit_format.git.withheld import changed_withheld_paths, withheld_paths
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.mission import AFTER, BEFORE
from exhibit_format.model.records import Trace
from exhibit_format.model.records2 import Trace2
from exhibit_format.reader import Opened
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.judge import contacts_with_change
from exhibit_format.rules.mission1.judge import MissionCase
from exhibit_format.rules.registry import Case
from exhibit_format.rules.sides import Sides
from verifier.ecosystems.interfaces import Environment
from verifier.ecosystems.review import Concern as Concern
from verifier.ecosystems.review import Review, TestEdits
from verifier.support.wording import some_of
from verifier.trial.changes import FetchBlobs, review_of, review_of_flip
from verifier.trial.record_concerns import concerns_in_records

_MAX_WITH_ONE_CODE = 5
_MAX_MESSAGE_CHARACTERS = 600


def concerns_of(
    case: Case, environment: Environment, replayed: Records | None = None, fetch: FetchBlobs | None = None
) -> list[Concern]:
    """Return the concerns about a flip or a mission. There are none unless it has a change that was admitted.

    `replayed` are the records of a replay, whose concerns are added to those of the case's own records. `fetch` is
    needed if the case's trees keep no contents.
    """
    if case.judgement.verdict not in ("VERIFIED", "QUALIFIED"):
        return []
    all_records = [replayed, case.records] if replayed else [case.records]
    if isinstance(case, MissionCase):
        of_change = _of_mission(case, environment, all_records, fetch)
    else:
        of_change = _of_flip(case, environment, all_records, fetch)
    return _shortlist([*of_change, *_of_withheld_files(case.sides)])


def concerns_of_exhibit(opened: Opened, replayed: Records | None = None) -> list[Concern]:
    """Return the concerns about an exhibit, whether or not it was opened with `keep_files`."""
    fetch = None
    if not opened.contents.keeps_files:
        fetch = partial(_source_blobs, opened)
    return concerns_of(opened.contents.case, opened.predicate.environment, replayed, fetch)


def concerns_of_patch(opened: Opened, patched: Tree, traces: Sequence[Trace] = ()) -> list[Concern]:
    """Return the concerns about `patched`, which is the exhibit's buggy code with a candidate's changes.

    `traces` are those of the exhibit's tests, with that code as the fixed side. The two trees share a store.
    """
    case = opened.flip
    buggy = case.sides.states[BUGGY]
    changed = [path for path in changed_paths(buggy.files, patched.files) if not case.sides.is_test_file(path)]
    side = case.sides.trees[BUGGY]
    test_files = {path: entry for path, entry in side.files.items() if case.sides.is_test_file(path)}
    with_tests = Tree(patched.objects, lay_over(patched.files, test_files))
    review = review_of(buggy, with_tests, changed, case.claim.tests, opened.predicate.environment)
    if review is None:
        return []
    not_run = _assertions_not_run(review, [Records(traces=traces)], FIXED, case)
    contacts = [contact for trace in traces if isinstance(trace, Trace2) for contact in trace.contacts]
    of_contacts = review.of_contacts([contact for contact in contacts if contact.path in changed])
    return _shortlist([*review.of_product(), *not_run, *of_contacts, *_unread_files(review)])


def _source_blobs(opened: Opened, sizes: Mapping[str, int]) -> dict[str, bytes]:
    """Return blobs of an exhibit that keeps no files. Its pack is read again only for those that were not held."""
    held = opened.contents.held_blobs
    missed = {oid: size for oid, size in sizes.items() if oid not in held}
    return {**held, **read_blobs(opened.blobs[opened.predicate.source.pack], missed)}


def _of_flip(
    case: FlipCase, environment: Environment, all_records: Sequence[Records], fetch: FetchBlobs | None
) -> Iterator[Concern]:
    review = review_of_flip(case.sides, case.claim.tests, environment, fetch)
    edits = review.test_edits() if review else TestEdits()
    if review:
        yield from review.of_product()
        yield from review.of_tests(case.judgement.failures)
        yield from _assertions_not_run(review, all_records, FIXED, case)
        yield from _of_contacts(review, all_records, case.sides)
        if not isinstance(case.claim, Flip2Claim):
            yield from _no_code_change(case, review)
    for records in all_records:
        yield from concerns_in_records(case, records, edits)
    if review:
        yield from _unread_files(review)


def _of_mission(
    case: MissionCase, environment: Environment, all_records: Sequence[Records], fetch: FetchBlobs | None
) -> Iterator[Concern]:
    """Yield the concerns about the agent's work. The tests are the giver's, and may well ask for new names."""
    trees = case.sides.trees
    review = review_of(trees[BEFORE], trees[AFTER], case.sides.changed, case.claim.selectors, environment, fetch=fetch)
    if review:
        yield from review.of_product()
        yield from _assertions_not_run(review, all_records, AFTER, case)
        yield from _of_contacts(review, all_records, case.sides)
        yield from _unread_files(review)


def _of_withheld_files(sides: Sides) -> Iterator[Concern]:
    """Yield the concerns about withheld files whose absence may be what made the tests flip."""
    for path in changed_withheld_paths(sides.states.values()):
        message = f"The change includes {path}, which is withheld: nobody can read that part, and no test ran with it."
        yield Concern("withheld-change", path, message)
    code = [path for path in withheld_paths(sides.states.values()) if path.endswith(sides.code_endings)]
    if code:
        message = f"Check that the tests would not load {some_of(code)}: this code is withheld, so neither side had it."
        yield Concern("withheld-code", code[0], message)


def _assertions_not_run(review: Review, all_records: Iterable[Records], side: str, case: Case) -> Iterator[Concern]:
    failures = case.judgement.failures if isinstance(case, FlipCase) else {}
    for records in all_records:
        for trace in records.traces:
            if isinstance(trace, Trace2) and trace.side == side and trace.assertions_not_passed:
                yield from review.of_assertions(trace.assertions_not_passed, failures)


def _of_contacts(review: Review, all_records: Iterable[Records], sides: Sides) -> Iterator[Concern]:
    for records in all_records:
        yield from review.of_contacts(contacts_with_change(records.traces, sides))


def _no_code_change(case: FlipCase, review: Review) -> Iterator[Concern]:
    """Yield a concern if all that the tests reached of the change is comments, which later rules refuse."""
    reached = {path for trace in case.records.traces for path in (*trace.called, *trace.loaded)} & case.sides.changed
    if reached and reached <= set(review.reworded_code()):
        message = (
            f"The tests reach only {some_of(reached)}, where only comments, docstrings, layout or a version differ."
        )
        yield Concern("no-code-change", min(reached), message)


def _unread_files(review: Review) -> Iterator[Concern]:
    for path in review.unread():
        message = (
            f"Read {path} yourself: exf could not analyse it, because of its size or syntax, or the change's size."
        )
        yield Concern("not-analysed", path, message)


def _shortlist(concerns: Iterable[Concern]) -> list[Concern]:
    """Return the first concern for each code and path. Past a few paths with one code, the rest are only counted."""
    first: dict[tuple[str, str], Concern] = {}
    for concern in concerns:
        first.setdefault((concern.code, concern.path), concern)
    totals = Counter(code for code, _ in first)
    listed: Counter[str] = Counter()
    shortlist = []
    for concern in first.values():
        listed[concern.code] += 1
        if listed[concern.code] > _MAX_WITH_ONE_CODE:
            continue
        message = concern.message[:_MAX_MESSAGE_CHARACTERS]
        if listed[concern.code] == _MAX_WITH_ONE_CODE < totals[concern.code]:
            message += f" This holds for {totals[concern.code]:,} files in all."
        shortlist.append(Concern(concern.code, concern.path, message))
    return shortlist
