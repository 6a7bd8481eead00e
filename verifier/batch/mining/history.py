"""Read a repository's history as a list of changes, in which a merged pull request is one change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from verifier.batch.mining.messages import Message, read_message
from verifier.source.git import Repository

_LAST_SECOND = 253_402_300_799  # of the year 9999


class Commit(NamedTuple):
    """One commit. `date` is the committer's, which for a pull request is when it was merged.

    `position` is its place in git's log, which orders the commits of one second.
    """

    oid: str
    parents: tuple[str, ...]
    date: datetime
    message: Message
    position: int


@dataclass(frozen=True)
class Change:
    """A commit, to be compared with its first parent. For a merged pull request, `parts` are its own commits."""

    commit: Commit
    parts: frozenset[str] = frozenset()


@dataclass
class History:
    """The commits that HEAD leads to. Each is a change, a part of one, a merge of branches, or has no parent."""

    head: str | None = None
    commits: dict[str, Commit] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)  # the oldest first, on each branch
    branch_merges: int = 0
    without_parent: int = 0


def read_history(repository: Repository) -> History:
    """Return the history of HEAD. That of a repository with no commit is empty."""
    head = repository.find_commit("HEAD")
    if not head:
        return History()
    history = History(head, _read_commits(repository, head))
    _find_changes(history, head)
    return history


def _read_commits(repository: Repository, head: str) -> dict[str, Commit]:
    log = repository.output("log", "-z", "--encoding=UTF-8", "--format=%H:%ct:%P:%B", head, "--")
    commits = {}
    for position, record in enumerate(log.split(b"\0")[:-1]):
        oid, stamp, parents, text = record.decode(errors="replace").split(":", 3)
        seconds = min(int(stamp), _LAST_SECOND) if stamp.isdecimal() else 0  # git stores any date that it is given
        date = datetime.fromtimestamp(seconds, UTC)
        commits[oid] = Commit(oid, tuple(parents.split()), date, read_message(text), position)
    return commits


def _find_changes(history: History, head: str) -> None:
    """Sort every commit into the history's lists and counts.

    First parents are visited first, so the commits that a merge brings are those of its other parents not yet seen.
    The walk keeps its own stack, since a history is far deeper than Python's.
    """
    seen: set[str] = set()
    waiting = [head]
    while waiting:
        commit = history.commits[waiting[-1]]
        if commit.parents and commit.parents[0] not in seen:
            waiting.append(commit.parents[0])
            continue
        waiting.pop()
        if commit.oid in seen:
            continue
        seen.add(commit.oid)
        if not commit.parents:
            history.without_parent += 1
        elif len(commit.parents) == 1:
            history.changes.append(Change(commit))
        elif parts := _parts_of_pull_request(commit, history.commits, seen):
            seen.update(parts)
            history.changes.append(Change(commit, parts))
        else:
            history.branch_merges += 1
            waiting.extend(commit.parents[1:])


def _parts_of_pull_request(merge: Commit, commits: Mapping[str, Commit], seen: set[str]) -> frozenset[str]:
    """Return the commits that a merge brings, or none if it is not the merge of a single pull request.

    One that brings other pull requests joins long-lived branches, such as `develop` and `main`.
    """
    if merge.message.pull_request is None:
        return frozenset()
    parts: set[str] = set()
    waiting = list(merge.parents[1:])
    while waiting:
        commit = commits[waiting.pop()]
        if commit.oid in seen or commit.oid in parts:
            continue
        if commit.message.pull_request not in (None, merge.message.pull_request):
            return frozenset()
        parts.add(commit.oid)
        waiting.extend(commit.parents)
    return frozenset(parts)
