"""Which states the user means: what each name stands for, and the defaults for those not given."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from exhibit_format.errors import UsageError
from verifier.source.git import Repository, find_repository, no_git
from verifier.source.intake.remotes import fetch_repository, is_url
from verifier.source.intake.sdists import SUFFIXES
from verifier.support.cache import Cache
from verifier.support.progress import Progress


@dataclass(frozen=True)
class Revision:
    """A state that is a commit."""

    repository: Repository
    commit: str


@dataclass(frozen=True)
class Worktree:
    """A state that is the files of a work tree, with their uncommitted changes."""

    repository: Repository


Origin = Revision | Worktree | Path  # a path is a folder or an sdist


def open_repository(repo: str | None, cache: Cache, progress: Progress, *, wanted: list[str]) -> Repository | None:
    """Return the repository that `--repo` names, or else the one around the current folder, if any.

    `wanted` holds the names that the user gave for the states.
    """
    only_paths = bool(wanted) and all(map(_as_path, wanted))
    if repo is None:
        try:
            return find_repository(Path()) if shutil.which("git") else None
        except UsageError:
            if only_paths:  # these need no repository, so one that git refuses does not matter
                return None
            raise
    folder = os.path.expanduser(repo)
    if not os.path.isdir(folder):
        if is_url(repo):
            return fetch_repository(repo, cache, progress, wanted=wanted)
        raise UsageError("not-a-repository", f"there is no folder {repo}", "--repo takes a folder or an https:// URL")
    repository = find_repository(Path(folder))
    if not repository and not only_paths:
        raise _no_repository(repo)
    return repository


def check_options(buggy: str | None, fixed: str | None, base: str | None, worktree: bool) -> None:
    """Raise `UsageError` if two options name the same state."""
    if worktree and fixed is not None:
        raise UsageError("conflicting-options", "--worktree and --fixed both name the fixed state", "give one of them")
    if base is not None and buggy is not None:
        raise UsageError("conflicting-options", "--base and --buggy both name the buggy state", "give one of them")


def choose_origins(
    repository: Repository | None, buggy: str | None, fixed: str | None, base: str | None, worktree: bool
) -> dict[str, Origin]:
    """Return where each state comes from. By default the fix is HEAD, and the bug is its first parent."""
    if buggy is not None and fixed is None and not worktree:
        return {"buggy": find_origin(repository, buggy)}
    fix: Origin
    if fixed is not None:
        fix = find_origin(repository, fixed)
    elif worktree:
        fix = Worktree(_require_repository(repository))
    else:
        fix = _revision(_require_repository(repository), "HEAD")
    if buggy is not None:
        return {"buggy": find_origin(repository, buggy), "fixed": fix}
    if isinstance(fix, Path):
        hint = "name the state before the fix with --buggy"
        raise UsageError("missing-state", f"{fixed} is not a commit, so no earlier state follows from it", hint)
    tip = _revision(fix.repository, "HEAD") if isinstance(fix, Worktree) else fix
    if base is not None:
        return {"buggy": _merge_base(tip, base, may_be_tip=worktree), "fixed": fix}
    return {"buggy": tip if worktree else _first_parent(tip), "fixed": fix}


def find_origin(repository: Repository | None, name: str) -> Origin:
    """Return the revision, folder or sdist that a name stands for."""
    path = _as_path(name)
    commit = repository.find_commit(name) if repository else None
    if repository and commit:
        if path and (path.is_dir() or name.endswith(SUFFIXES)):
            hint = f"write ./{name} for the path, or {name}~0 for the revision"
            raise UsageError("ambiguous-state", f"{name} is both a revision and a path", hint)
        return Revision(repository, commit)
    if path:
        return path
    if name.endswith(SUFFIXES) or name.startswith(("/", "./", "../", "~")):
        raise UsageError("missing-file", f"there is no folder or sdist {name}")
    if not repository:
        _require_git()
        message = f"{name!r} is no folder or sdist, and there is no git repository here to look it up in"
        raise UsageError("not-a-repository", message, "name the repository with --repo")
    raise _missing_revision(repository, name)


def _as_path(name: str) -> Path | None:
    """Return the name as a path if a file or folder is there."""
    place = os.path.expanduser(name)
    return Path(place) if os.path.isdir(place) or os.path.isfile(place) else None


def _revision(repository: Repository, name: str) -> Revision:
    commit = repository.find_commit(name)
    if not commit:
        raise _missing_revision(repository, name)
    return Revision(repository, commit)


def _first_parent(fix: Revision) -> Revision:
    """Return the commit before the fix, which the repository must hold."""
    parents = fix.repository.summary(fix.commit).parents
    if not parents:
        hint = "name the state before the fix with --buggy, or pack an uncommitted fix with --worktree"
        raise UsageError("missing-revision", f"{fix.commit[:12]} is the first commit, so it has no parent", hint)
    if not fix.repository.find_commit(parents[0]):
        message = f"the parent of {fix.commit[:12]} is not in this shallow clone"
        raise UsageError("missing-revision", message, "fetch it with: git fetch --deepen=1")
    return Revision(fix.repository, parents[0])


def _merge_base(tip: Revision, base: str, *, may_be_tip: bool) -> Revision:
    """Return the commit at which `tip` left the branch `base`."""
    repository = tip.repository
    commit = repository.ask("merge-base", _revision(repository, base).commit, tip.commit)
    if not commit:
        hint = "fetch the history with: git fetch --unshallow" if repository.is_shallow else "use --buggy instead"
        raise UsageError("missing-revision", f"{base} and {tip.commit[:12]} have no commit in common here", hint)
    if commit == tip.commit and not may_be_tip:
        hint = "name the fix's branch with --fixed, or the state before it with --buggy"
        raise UsageError("empty-range", f"{base} already contains {tip.commit[:12]}", hint)
    return Revision(repository, commit)


def _missing_revision(repository: Repository, name: str) -> UsageError:
    """Return the error for a name that is no commit, with the likeliest remedy."""
    if name == "HEAD":
        return UsageError("missing-revision", "the current branch has no commits yet", "commit the bug, then its fix")
    hint = "see the commits with: git log --oneline --all"
    if repository.is_shallow:
        hint = "this clone is shallow; fetch the rest with: git fetch --unshallow"
    elif ".." in name:
        hint = "give the two ends of a range as --buggy and --fixed"
    elif repository.find_commit(f"origin/{name}"):
        hint = f"did you mean origin/{name}?"
    return UsageError("missing-revision", f"{name!r} names no commit of the repository", hint)


def _require_repository(repository: Repository | None) -> Repository:
    if not repository:
        _require_git()
        raise _no_repository("the current folder")
    return repository


def _require_git() -> None:
    if not shutil.which("git"):
        raise no_git()


def _no_repository(place: str) -> UsageError:
    hint = "name one with --repo, or give folders or sdists as --buggy and --fixed"
    return UsageError("not-a-repository", f"{place} is not in a git repository", hint)
