"""`--withhold`: which files are meant, and the checks that the claim does not depend on their absence."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.paths import is_within
from exhibit_format.git.source import read_states
from exhibit_format.git.trees import Tree
from exhibit_format.git.withheld import withheld_paths
from exhibit_format.model.flip import BUGGY, FLIP_RULES, FlipClaim
from exhibit_format.rules.kinds import run_kind
from exhibit_format.rules.registry import rules_for
from exhibit_format.rules.withheld import needed_files
from verifier.pack.discovery import readings_of
from verifier.pack.proposal import Proposal
from verifier.source.git import incomplete_repository
from verifier.source.intake import Intake, without_places
from verifier.support.errors import NotProven
from verifier.support.progress import Progress
from verifier.support.wording import some_of
from verifier.trial.harness import Harness


def withhold(intake: Intake, typed_paths: Sequence[str]) -> Intake:
    """Return the intake without the bytes of the files and folders that an author named."""
    if not typed_paths:
        return intake
    known: set[str] = set()
    for state in read_states(intake.objects, intake.states, intake.submodules).values():
        known.update(state.files, state.withheld)
    return without_places(intake, {_place(text, known, intake.root) for text in typed_paths})


def refuse_needed_files(proposal: Proposal, intake: Intake) -> None:
    """Raise UsageError, before anything runs, if a verifier would not accept the claim without the withheld files."""
    needed = needed_files(proposal.states, proposal.claim.tests, run_kind(proposal.run).test_file_rule)
    if proposal.claim.rules == FLIP_RULES:
        needed = dict.fromkeys(withheld_paths(proposal.states.values()), f"the rules {FLIP_RULES} withhold no files")
    if not needed:
        return
    path = min(needed)
    if path in _withheld_on_request(proposal.states, intake):
        raise UsageError("withheld-needed", f"{path} cannot be withheld, since {needed[path]}", "withhold less")
    raise incomplete_repository(f"{some_of(needed)}; {path} cannot be withheld, since {needed[path]}")


def confirm_with_withheld_files(harness: Harness, claim: FlipClaim, intake: Intake, progress: Progress) -> None:
    """Run each side once with the files that the author withholds, and raise `NotProven` unless the tests still flip.

    Only the author has those bytes, so nobody else can tell that the buggy side does not fail for lack of them.
    Nothing of these runs is kept, since their logs could quote the files.
    """
    withheld = _withheld_on_request(harness.sides.states, intake)
    if not withheld or not intake.before_withholding:
        return
    progress.step("Running the tests once with the withheld files, off the record")
    states = _with_bytes_at_hand(harness.sides.states, intake.before_withholding)
    rules = rules_for(claim)
    complete = dataclasses.replace(harness, sides=rules.sides(claim, harness.settings, states))
    for side in complete.sides.trees:
        record = complete.run(side, claim.tests).record
        expected = "failed" if side == BUGGY else "passed"
        for test, result in rules.results_in(claim, complete.sides, record, claim.tests).items():
            if result.kind != expected:
                verb = "fail" if side == BUGGY else "pass"
                message = f"{test} does not {verb} on the {side} side when it has {some_of(withheld)}"
                hint = "the result depends on a file that is withheld; withhold less, or name another test"
                raise NotProven("withheld-needed", message, hint)


def _place(text: str, known: set[str], root: Path | None) -> str:
    """Return the file or folder of the states that a typed path means."""
    for place in readings_of(text, root):
        if not place:
            raise UsageError("bad-option", "--withhold cannot be the whole repository")
        if any(is_within(path, place) for path in known):
            return place
    hint = "name a file or folder from the root of the repository, without wildcards; ignored files are never packed"
    raise UsageError("missing-file", f"--withhold {text} names nothing in the code that is being packed", hint)


def _withheld_on_request(states: Mapping[str, Tree], intake: Intake) -> set[str]:
    """Return the withheld paths that the repository does not lack in any state."""
    if not intake.before_withholding:
        return set()
    lacking: set[str] = set()
    for state in states.values():
        lacking.update(
            path for path, entry in state.withheld.items() if entry.oid not in intake.before_withholding.blobs
        )
    return set(withheld_paths(states.values())) - lacking


def _with_bytes_at_hand(states: Mapping[str, Tree], source: ObjectStore) -> dict[str, Tree]:
    """Return the states as trees of `source`, with each withheld file that it has. Later edits are added to it."""
    complete = {}
    for side, state in states.items():
        for entry in state.files.values():
            if entry.oid in state.objects.blobs and entry.oid not in source.blobs:
                source.add_blob(state.objects.size(entry.oid), state.objects.chunks(entry.oid))
        at_hand = {path: entry for path, entry in state.withheld.items() if entry.oid in source.blobs}
        complete[side] = Tree(source, {**state.files, **at_hand})
    return complete
