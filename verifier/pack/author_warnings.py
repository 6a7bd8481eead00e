"""Warn an author of what a proven exhibit leaves unchecked, or carries for nothing."""

import shlex
from collections.abc import Iterable

from exhibit_format.git.trees import Tree
from exhibit_format.model.flip import FIXED
from exhibit_format.model.flip2 import Flip2Claim
from exhibit_format.model.test_ids import file_of
from exhibit_format.rules.evidence import Records
from exhibit_format.rules.flip1.case import FlipCase
from exhibit_format.rules.flip2.results import version2
from verifier.ecosystems.planning import Discovery
from verifier.support.wording import size_text, some_of

_LARGE_FILE_BYTES = 5_000_000  # less than an exhibit, which `git add --all` easily commits


def warnings_of_shortfall(records: Records) -> list[str]:
    """Return a warning if some neighbours were not judged."""
    selectors: list[str] = []
    for rounds in records.neighbours.values():
        selectors += version2(rounds[0]).out_of_time if rounds else ()
    if not selectors:
        return []
    return [
        f"some neighbouring tests were not judged, for lack of time or room: {some_of(selectors)}; "
        "--neighbour-budget gives them more time"
    ]


def warnings_of_untried_modules(case: FlipCase, discovery: Discovery) -> list[str]:
    """Return a warning if test modules that seem to cover the changed product files are not among the neighbours."""
    if not isinstance(case.claim, Flip2Claim) or FIXED not in case.sides.trees:
        return []
    related = discovery.related_modules(case.sides.trees[FIXED], sorted(case.sides.changed))
    tried = set(map(file_of, (*case.claim.tests, *case.claim.also)))
    untried = [module for module in related if module not in tried]
    if not untried:
        return []
    options = " ".join(f"--also {shlex.quote(module)}" for module in untried)
    return [f"the fix may break tests of the changed code that exf did not run; to check them, add {options}"]


def warnings_of_large_files(trees: Iterable[Tree]) -> list[str]:
    """Return a warning if the states hold large files."""
    sizes: dict[str, int] = {}
    for tree in trees:
        sizes |= {path: tree.size(path) for path in tree.files if tree.size(path) >= _LARGE_FILE_BYTES}
    if not sizes:
        return []
    total = size_text(sum(sizes.values()))
    return [f"{total} of the source is in {some_of(sizes)}; --withhold leaves out a file that no test needs"]
