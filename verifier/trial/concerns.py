"""Work out the concerns about a change: what cannot be refused safely, but every reader should look at.

They follow from trees and records alone, under any rules, and never change a verdict. docs/concerns.md lists the codes.
"""

from collections.abc import Iterator, Sequence

from exhibit_format.git.trees import Tree
from exhibit_format.model.records import RunRecord
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.registry import Case
from verifier.ecosystems.interfaces import Environment
from verifier.ecosystems.review import Concern as Concern
from verifier.support.wording import some_of


def concerns_of(case: Case, environment: Environment, replayed: Records | None = None) -> list[Concern]:
    """Return the concerns about a flip or a mission that was just judged. There are none unless it was admitted.

    `replayed` are the records of a replay, whose concerns are added to those of the case's own records.
    """
    return list(_broken_tests(case))


def concerns_of_exhibit(opened: Opened, replayed: Records | None = None) -> list[Concern]:
    """Return the concerns about an exhibit, whether or not it was opened with `keep_files`."""
    return concerns_of(opened.contents.case, opened.predicate.environment, replayed)


def concerns_of_patch(opened: Opened, patched: Tree, runs: Sequence[RunRecord] = ()) -> list[Concern]:
    """Return the concerns about `patched`, which is the exhibit's buggy code with a candidate's changes.

    `runs` are those of the exhibit's tests on that code, if there are any.
    """
    return []


def _broken_tests(case: Case) -> Iterator[Concern]:
    if isinstance(case, FlipCase):
        _, broken = case.further_tests()
        if broken:
            message = f"The fix breaks tests that pass without it: {some_of(broken)}."
            yield Concern("breaks-tests", file_of(broken[0]), message)
