"""Apply the rule: choose changes from each repository, and count every other commit under the reason for its loss."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from exhibit_format.errors import CannotRun
from verifier.batch.mining.changed_files import ChangedFile, LanguageFiles, languages_of, read_changed_files
from verifier.batch.mining.exclusions import EarlierManifest
from verifier.batch.mining.history import Commit, History, read_history
from verifier.batch.mining.repositories import Source
from verifier.batch.selection import Loss, MinedRepository, Rule
from verifier.support.errors import naming
from verifier.support.progress import Progress


@dataclass(frozen=True)
class Candidate:
    """A change that meets the rule, and that only sampling can still leave out."""

    source: Source
    commit: Commit
    language: str


@dataclass
class Tally:
    """What has become of one repository's commits so far."""

    source: Source
    head: str | None
    commits: int
    kept: list[Candidate] = field(default_factory=list)
    losses: Counter[Loss] = field(default_factory=Counter)

    def summary(self) -> MinedRepository:
        return MinedRepository(
            name=self.source.name,
            head=self.head,
            shallow=self.source.repository.is_shallow,
            commits=self.commits,
            chosen=len(self.kept),
            left_out={loss: self.losses[loss] for loss in Loss if self.losses[loss]},
        )


class Chooser:
    """Chooses from repositories by one rule. A change that several of them have counts for the first."""

    def __init__(
        self, rule: Rule, excluded: Sequence[EarlierManifest], excluded_repos: Sequence[EarlierManifest]
    ) -> None:
        self._rule = rule
        self._excluded = excluded
        self._excluded_repos = excluded_repos
        self._seen_diffs: set[tuple[ChangedFile, ...]] = set()

    def choose(self, sources: Sequence[Source], progress: Progress) -> list[Tally]:
        """Return a tally for each repository, in which `kept` holds the chosen changes, the newest first."""
        progress.step("Reading history", len(sources))
        tallies = []
        for source in sources:
            with naming(source.cell, CannotRun):
                tallies.append(self._candidates_of(source))
            progress.advance()
        for tally in tallies:
            self._keep_at_most(self._rule.per_repo, [tally], Loss.OVER_PER_REPO)
        self._keep_at_most(self._rule.limit, tallies, Loss.OVER_LIMIT)
        for tally in tallies:
            tally.kept.sort(key=_newest_first)
        return tallies

    def _candidates_of(self, source: Source) -> Tally:
        history = read_history(source.repository)
        tally = Tally(source, history.head, len(history.commits))
        if not history.head:
            return tally
        if any(manifest.has_repository(source, history) for manifest in self._excluded_repos):
            tally.losses[Loss.EXCLUDED_REPOSITORY] = len(history.commits)
            return tally
        commits = self._by_date_and_message(history, tally)
        self._by_files(commits, history, tally)
        return tally

    def _by_date_and_message(self, history: History, tally: Tally) -> list[Commit]:
        """Return the changes that lie within the dates and declare the wanted kind, and count the other commits."""
        tally.losses[Loss.NO_PARENT] = history.without_parent
        tally.losses[Loss.BRANCH_MERGE] = history.branch_merges
        commits = []
        for change in history.changes:
            commit = change.commit
            tally.losses[Loss.PART_OF_PULL_REQUEST] += len(change.parts)
            if not self._rule.covers(commit.date):
                tally.losses[Loss.OUTSIDE_DATES] += 1
            elif commit.message.kind != self._rule.kind:
                tally.losses[Loss.OTHER_KIND] += 1
            else:
                commits.append(commit)
        return commits

    def _by_files(self, commits: Sequence[Commit], history: History, tally: Tally) -> None:
        """Keep the changes that touch tests and product and are new, and count the others."""
        assert history.head
        source = tally.source
        excluded: set[str] = set()
        for manifest in self._excluded:
            excluded |= manifest.changes_among(source, history)
        changed = read_changed_files(source.repository, commits)
        changed_paths = {file.path for files in changed.values() for file in files}
        languages = languages_of(source.repository, history.head, changed_paths)
        # A copy of an excluded change, such as a backport, is no new change.
        self._seen_diffs.update(changed[oid] for oid in excluded & changed.keys())
        for commit in commits:
            files = changed[commit.oid]
            found = _language_or_loss(files, languages)
            if isinstance(found, Loss):
                tally.losses[found] += 1
            elif commit.oid in excluded:
                tally.losses[Loss.EXCLUDED] += 1
            elif files in self._seen_diffs:
                tally.losses[Loss.DUPLICATE] += 1
            else:
                self._seen_diffs.add(files)
                tally.kept.append(Candidate(source, commit, found.language.name))

    def _keep_at_most(self, most: int | None, tallies: Sequence[Tally], loss: Loss) -> None:
        """Keep that many of these repositories' changes together: the newest, or with a seed a random sample."""
        candidates = [candidate for tally in tallies for candidate in tally.kept]
        if self._rule.seed is None:
            candidates.sort(key=_newest_first)
        else:
            candidates.sort(key=lambda candidate: self._random_rank(candidate, loss))
        kept = {candidate.commit.oid for candidate in candidates[:most]}
        for tally in tallies:
            before = len(tally.kept)
            tally.kept = [candidate for candidate in tally.kept if candidate.commit.oid in kept]
            tally.losses[loss] = before - len(tally.kept)

    def _random_rank(self, candidate: Candidate, stage: Loss) -> bytes:
        """Return a change's place in a seeded order, which depends on no other change and on no version of Python.

        Each stage has its own order. With one, `--limit` would favour what survived the cap of a large repository.
        """
        return hashlib.sha256(f"{self._rule.seed} {stage.value} {candidate.commit.oid}".encode()).digest()


def _newest_first(candidate: Candidate) -> tuple[float, int]:
    return -candidate.commit.date.timestamp(), candidate.commit.position


def _language_or_loss(files: Sequence[ChangedFile], languages: Sequence[LanguageFiles]) -> LanguageFiles | Loss:
    """Return the first language in which both the product and the tests change, or else what is lacking."""
    loss = Loss.NO_PRODUCT_CHANGE
    for language in languages:
        touched = language.touched_by(files)
        if touched is None:
            return Loss.UNREADABLE
        if touched.product and touched.tests:
            return language
        if touched.product:
            loss = Loss.NO_TEST_CHANGE
    return loss
