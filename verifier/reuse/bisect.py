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
    """One commit that the search tried."""

    commit: CommitSummary
    outcome: RetestResult

    @property
    def mark(self) -> Literal["good", "bad", "skipped"]:
        if self.outcome.kind == "passes":
            return "good"
        if self.outcome.kind == "still-fails":
            return "bad"
        return "skipped"


@dataclass
class Bisection:
    """A search, filled in as far as it got. There is a `culprit` only if there is no `error`."""

    good: str
    bad: str
    commits: int
    steps: list[Step] = field(default_factory=list)
    candidates: Sequence[CommitSummary] = ()
    culprit: CommitSummary | None = None
    error: ExhibitError | None = None

    @property
    def outcome(self) -> Literal["found", "ambiguous", "inconclusive"]:
        if self.culprit:
            return "found"
        return "ambiguous" if len(self.candidates) > 1 else "inconclusive"

    @property
    def emulated(self) -> str | None:
        """The platform of the runs, if it was emulated."""
        platforms = (step.outcome.emulated for step in self.steps)
        return next(filter(None, platforms), None)


def open_history(repo: str | None) -> Repository:
    """Return the local repository whose history is to be searched."""
    folder = Path(os.path.expanduser(repo or os.curdir))
    repository = find_repository(folder) if folder.is_dir() else None
    if repository:
        return repository
    message = f"{repo or 'the current folder'} is not a folder in a git repository"
    raise UsageError("not-a-repository", message, "bisect reads the history, so name a full clone with --repo")


def bisect(retester: Retester, repository: Repository, good: str, bad: str | None) -> Bisection:
    """Search between two commits for the one that brought the failure in. `bad` defaults to the buggy state."""
    good = _commit(repository, good)
    bad = _commit(repository, bad) if bad else _buggy_commit(retester, repository)
    base = _older_end(repository, good, bad)
    if base != good:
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
    """Tries commits, and writes what it learns into `result`."""

    retester: Retester
    repository: Repository
    result: Bisection

    def run(self, suspects: Suspects) -> None:
        """Check both ends, narrow the suspects down, and confirm the one that is left."""
        result = self.result
        reruns = self.retester.reruns
        progress = self.retester.context.progress
        hint = "name a commit that has the failure with --bad"
        self._require(result.bad, "still-fails", 1, "bad-does-not-fail", "the bad end does not fail as signed", hint)
        hint = "name another with --good; if the test never passed, no commit broke it"
        self._require(result.good, "passes", 1, "good-does-not-pass", "the good end does not pass", hint)
        while commit := suspects.next_to_try():
            step = self._try(commit, 1)
            suspects.mark(commit, step.mark)
            progress.note(f"{commit[:12]} is {step.mark}; {counted(len(suspects), 'commit')} left")
        result.candidates = suspects.remaining()
        first_bad, *skipped = result.candidates
        if skipped:
            message = f"it is one of {len(result.candidates)} commits, and all but the last of them cannot be judged"
            raise NotProven("hidden-by-skips", message, "`exf retest --at COMMIT` shows what stops each")
        # The search ran each commit once, and took the ancestors of a good commit on trust.
        self._require(first_bad.oid, "still-fails", reruns, "unconfirmed", "the likely culprit does not fail steadily")
        for parent in first_bad.parents:
            text = f"a parent of the likely culprit, {first_bad.oid[:12]}, does not pass"
            self._require(parent, "passes", reruns, "unconfirmed", text)
        result.culprit = first_bad

    def _require(
        self, commit: str, kind: RetestKind, reruns: int, reason: str, text: str, hint: str | None = None
    ) -> None:
        """Raise an error unless the commit gives this kind of result in this many runs. An earlier step may serve."""
        done = (step for step in self.result.steps if step.commit.oid == commit and step.outcome.runs >= reruns)
        outcome = (next(done, None) or self._try(commit, reruns)).outcome
        if outcome.kind == kind:
            return
        message = f"{text}: at {commit[:12]} {outcome.message}"
        error = outcome.cannot_run
        if error:
            raise CannotRun(error.reason, message, error.hint, error.details)
        cache = self.retester.context.cache
        details = {"log": str(cache.save_log("bisect", outcome.log))} if outcome.log else {}
        raise NotProven(reason, message, hint, details)

    def _try(self, commit: str, reruns: int) -> Step:
        """Run the tests on a commit, and add the step to the result."""
        if not self.repository.find_commit(commit):
            raise CannotRun("missing-revision", f"the commit {commit[:12]} is not in this clone", _UNSHALLOW)
        try:
            code = read_commit(self.retester.opened, self.repository, commit)
        except UsageError as error:
            if error.reason in ("incomplete-repository", "damaged-repository"):
                raise
            outcome = RetestResult("inconclusive", error.message, error.reason)
        else:
            with self.retester.progress.about(self._label(commit)):
                outcome = self.retester.attempt(code.files, reruns)
        self.result.steps.append(Step(self.repository.summary(commit), outcome))
        return self.result.steps[-1]

    def _label(self, commit: str) -> str:
        """Return the words for a commit in a step of the progress."""
        ends = {self.result.good: ", the good end", self.result.bad: ", the bad end"}
        return f"commit {commit[:12]}{ends.get(commit, '')}"


def _commit(repository: Repository, name: str) -> str:
    commit = repository.find_commit(name)
    if commit:
        return commit
    hint = _UNSHALLOW if repository.is_shallow else "see the commits with: git log --oneline --all"
    raise UsageError("missing-revision", f"{name!r} names no commit of the repository", hint)


def _buggy_commit(retester: Retester, repository: Repository) -> str:
    commit = retester.source.states[BUGGY].commit
    if commit and repository.find_commit(commit) == commit:
        return commit
    problem = f"commit {commit[:12]} is not in this repository" if commit else "state is not a commit"
    raise UsageError("missing-revision", f"the exhibit's buggy {problem}", "name a commit that fails with --bad")


def _older_end(repository: Repository, good: str, bad: str) -> str:
    """Return the commit at which the search starts.

    A release is often tagged on a branch of its own. The search then starts where that branch parted.
    """
    if good == bad:
        raise UsageError("empty-range", f"{good[:12]} is both the good and the bad end", "name an older --good")
    base = repository.ask("merge-base", good, bad)
    message = f"{good[:12]} is not an ancestor of {bad[:12]}"
    if not base:
        raise UsageError("not-an-ancestor", message, _UNSHALLOW if repository.is_shallow else None)
    if base == bad:
        raise UsageError("not-an-ancestor", message, "--good is the older end")
    return base
