"""Which commit brought an exhibit's failure in?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from exhibit_format.errors import CannotRun, ExhibitError, UsageError
from exhibit_format.model.flip import BUGGY
from verifier.reuse.code import read_commit
from verifier.reuse.results import RetestKind, RetestResult
from verifier.reuse.retester import Retester
from verifier.reuse.suspects import Suspects
from verifier.source.git import CommitSummary, Repository, find_repository
from verifier.support.errors import NotProven
from verifier.support.wording import counted

_UNSHALLOW = "this clone is shallow; fetch the rest with: git fetch --unshallow"


@dataclass(frozen=True)
class Step:
    commit: CommitSummary
    outcome: RetestResult

    @property
    def mark(self) -> Literal["good", "bad", "skipped"]:
        return "good" if self.outcome.kind == "passes" else "bad" if self.outcome.kind == "still-fails" else "skipped"


@dataclass
class Bisection:
    """Filled in as far as the search got. There is a `culprit` only if there is no `error`."""

    good: str
    bad: str
    commits: int
    steps: list[Step] = field(default_factory=list)
    candidates: Sequence[CommitSummary] = ()
    culprit: CommitSummary | None = None
    error: ExhibitError | None = None

    @property
    def outcome(self) -> Literal["found", "ambiguous", "inconclusive"]:
        return "found" if self.culprit else "ambiguous" if len(self.candidates) > 1 else "inconclusive"


def open_history(repo: str | None) -> Repository:
    folder = Path(os.path.expanduser(repo or os.curdir))
    if folder.is_dir() and (repository := find_repository(folder)):
        return repository
    message = f"{repo or 'the current folder'} is not a folder in a git repository"
    raise UsageError("not-a-repository", message, "bisect reads the history, so name a full clone with --repo")


def bisect(retester: Retester, repository: Repository, good: str, bad: str | None) -> Bisection:
    good, bad = _commit(repository, good), _commit(repository, bad) if bad else _buggy_commit(retester, repository)
    if (base := _older_end(repository, good, bad)) != good:
        retester.context.progress.note(
            f"{good[:12]} is on another branch, so the good end is {base[:12]}, where they parted"
        )
        good = base
    history = repository.list_commits(bad, f"^{good}")
    search = _Search(retester, repository, Bisection(good, bad, len(history)))
    try:
        search.run(Suspects(history))
    except (NotProven, CannotRun) as error:
        search.result.error = error
    return search.result


@dataclass
class _Search:
    retester: Retester
    repository: Repository
    result: Bisection

    def run(self, suspects: Suspects) -> None:
        result, reruns = self.result, self.retester.reruns
        hint = "name a commit that has the failure with --bad"
        self._demand(result.bad, "still-fails", 1, "bad-does-not-fail", "the bad end does not fail as signed", hint)
        hint = "name another with --good; if the test never passed, no commit broke it"
        self._demand(result.good, "passes", 1, "good-does-not-pass", "the good end does not pass", hint)
        while commit := suspects.next_to_try():
            step = self._try(commit, 1)
            suspects.mark(commit, step.mark)
            self.retester.context.progress.note(
                f"{commit[:12]} is {step.mark}; {counted(len(suspects), 'commit')} left"
            )
        result.candidates = suspects.remaining()
        first_bad, *skipped = result.candidates
        if skipped:
            message = f"it is one of {len(result.candidates)} commits, and all but the last of them cannot be judged"
            raise NotProven("hidden-by-skips", message, "`exf retest --at COMMIT` shows what stops each")
        # The search ran each commit once, and took the ancestors of a good commit on trust.
        self._demand(first_bad.oid, "still-fails", reruns, "unconfirmed", "the likely culprit does not fail steadily")
        for parent in first_bad.parents:
            text = f"a parent of the likely culprit, {first_bad.oid[:12]}, does not pass"
            self._demand(parent, "passes", reruns, "unconfirmed", text)
        result.culprit = first_bad

    def _demand(
        self, commit: str, kind: RetestKind, reruns: int, reason: str, text: str, hint: str | None = None
    ) -> None:
        done = (step for step in self.result.steps if step.commit.oid == commit and step.outcome.runs >= reruns)
        outcome = (next(done, None) or self._try(commit, reruns)).outcome
        if outcome.kind != kind:
            message = f"{text}: at {commit[:12]} {outcome.message}"
            if cannot_run := outcome.cannot_run:
                raise CannotRun(cannot_run.reason, message, cannot_run.hint, cannot_run.details)
            log = {"log": str(self.retester.context.cache.save_log("bisect", outcome.log))} if outcome.log else {}
            raise NotProven(reason, message, hint, log)

    def _try(self, commit: str, reruns: int) -> Step:
        if not self.repository.find_commit(commit):
            raise CannotRun("missing-revision", f"the commit {commit[:12]} is not in this clone", _UNSHALLOW)
        try:
            code = read_commit(self.retester.opened, self.repository, commit)
        except UsageError as error:
            if error.reason in ("incomplete-repository", "damaged-repository"):
                raise
            outcome = RetestResult("inconclusive", error.message, error.reason)
        else:
            outcome = self.retester.attempt(code.files, reruns)
        self.result.steps.append(Step(self.repository.summary(commit), outcome))
        return self.result.steps[-1]


def _commit(repository: Repository, name: str) -> str:
    if commit := repository.find_commit(name):
        return commit
    hint = _UNSHALLOW if repository.is_shallow else "see the commits with: git log --oneline --all"
    raise UsageError("missing-revision", f"{name!r} names no commit of the repository", hint)


def _buggy_commit(retester: Retester, repository: Repository) -> str:
    commit = retester.opened.predicate.source.states[BUGGY].commit
    if commit and repository.find_commit(commit) == commit:
        return commit
    problem = f"commit {commit[:12]} is not in this repository" if commit else "state is not a commit"
    raise UsageError("missing-revision", f"the exhibit's buggy {problem}", "name a commit that fails with --bad")


def _older_end(repository: Repository, good: str, bad: str) -> str:
    """A release is often tagged on a branch of its own. The search then starts where that branch parted."""
    if good == bad:
        raise UsageError("empty-range", f"{good[:12]} is both the good and the bad end", "name an older --good")
    base = repository.ask("merge-base", good, bad)
    if not base or base == bad:
        hint = "--good is the older end" if base else _UNSHALLOW if repository.is_shallow else None
        raise UsageError("not-an-ancestor", f"{good[:12]} is not an ancestor of {bad[:12]}", hint)
    return base
