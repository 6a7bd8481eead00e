"""From the names of a claim's states to their objects, and to what is known about them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from exhibit_format.errors import Rejected, UsageError
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import Files, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.source.git import Repository, find_repository
from verifier.source.intake.attributes import checkout_differences
from verifier.source.intake.choice import (
    Origin,
    Revision,
    Worktree,
    check_options,
    choose_origins,
    find_origin,
    open_repository,
)
from verifier.source.intake.contents import absent_content, carry_submodules, needed_objects
from verifier.source.intake.folders import read_folder
from verifier.source.intake.labels import described_version, project_name, read_release
from verifier.source.intake.remotes import public_url
from verifier.source.intake.sdists import open_sdist
from verifier.source.intake.withholding import withhold_places
from verifier.source.intake.worktree import read_worktree, uncommitted_paths
from verifier.support.cache import Cache
from verifier.support.progress import Progress
from verifier.support.wording import some_of


@dataclass(frozen=True)
class Intake:
    """The states of a claim with their objects, and what is known about them.

    The date, subject, name and release are the fixed state's, or the buggy one's if it is alone.
    """

    objects: ObjectStore
    states: dict[str, State]
    submodules: tuple[str, ...]
    date: datetime
    subject: str | None
    version: str | None
    name: str | None
    repository: str | None
    warnings: tuple[str, ...]
    root: Path | None  # the work tree or folder that the fix is in
    date_is_certain: bool = True  # an sdist's is a guess from its members' times, or else now
    release: tuple[str, str] | None = None  # an sdist's name and version, by which an index knows its real date
    checkout_differs: bool = False  # whether `.gitattributes` has a checkout convert some of the files
    leaves_out_changes: bool = False  # whether the fix is HEAD by default, and the work tree differs from it
    before_withholding: ObjectStore | None = None  # still has the bytes that the author asked to leave out


class _StateDetails(NamedTuple):
    """A state, with the date and subject of its commit or the date of its sdist."""

    state: State
    date: datetime | None = None
    subject: str | None = None


def take_states(
    repo: str | None,
    buggy: str | None,
    fixed: str | None,
    *,
    base: str | None = None,
    worktree: bool = False,
    clones: Path | None = None,
    cache: Cache,
    progress: Progress,
) -> Intake:
    """Read the states that the user named, or the default ones, and return them with what is known about them.

    `clones` is a folder of repositories, in which submodules are looked for.
    """
    check_options(buggy, fixed, base, worktree)
    repository = open_repository(repo, cache, progress, wanted=[name for name in (buggy, fixed, base) if name])
    origins = choose_origins(repository, buggy, fixed, base, worktree)
    if all(isinstance(origin, Path) for origin in origins.values()):
        repository = None  # the one that the command happens to be run in says nothing about these states
    progress.step("Reading the source")
    warnings = []
    packs_head = buggy is None and fixed is None and not worktree
    dirty = uncommitted_paths(repository) if repository and packs_head else []
    if dirty:
        warnings.append(f"uncommitted changes are not packed ({some_of(dirty)}); if they are the fix, add --worktree")
    try:
        intake = _read_all_states(origins, repository, clones, warnings)
        intake = replace(intake, objects=needed_objects(intake.objects, intake.states, intake.submodules))
    except Rejected as error:  # no exhibit is at fault yet
        raise UsageError(error.reason, f"the source cannot be packed: {error.message}", error.hint) from None
    if worktree and buggy is None and base is None and intake.states[BUGGY].tree == intake.states[FIXED].tree:
        hint = "leave out --worktree to pack the last commit; ignored files are never packed"
        raise UsageError("empty-range", "--worktree finds no uncommitted change", hint)
    return replace(intake, leaves_out_changes=bool(dirty))


def take_state(name: str, repository: Repository | None, objects: ObjectStore) -> State:
    """Add one more revision, folder or sdist to a store. `carry_submodules` adds what its gitlinks name."""
    origin = find_origin(repository, name)
    if isinstance(origin, Revision) and origin.repository.hash_format != objects.hash_format:
        raise UsageError("hash-mismatch", f"{name} is in a repository that does not use {objects.hash_format}")
    return _read_state(origin, objects, []).state


def with_test_modules(intake: Intake, modules: Files) -> Intake:
    """Return the intake with these test modules added.

    The state that gives the tests becomes a tree with no commit, since no commit holds them.
    """
    side = FIXED if FIXED in intake.states else BUGGY
    objects = intake.objects
    tree = read_tree(objects, intake.states[side].tree)
    files = tree.with_withheld({**tree.files, **modules})
    states = intake.states | {side: State(tree=write_tree(objects, files))}
    return replace(intake, states=states, objects=needed_objects(objects, states, intake.submodules))


def without_places(intake: Intake, places: Collection[str]) -> Intake:
    """Return the intake with the files at or below these paths withheld."""
    warnings = withhold_places(read_states(intake.objects, intake.states, intake.submodules), places)
    objects = needed_objects(intake.objects, intake.states, intake.submodules)
    return replace(intake, objects=objects, warnings=(*intake.warnings, *warnings), before_withholding=intake.objects)


def _read_all_states(
    origins: dict[str, Origin], repository: Repository | None, clones: Path | None, warnings: list[str]
) -> Intake:
    """Return the intake of these origins, with `warnings` and its own. Its store may hold more than they need."""
    objects = ObjectStore(repository.hash_format if repository else "sha1")
    details = {side: _read_state(origin, objects, warnings) for side, origin in origins.items()}
    states = {side: each.state for side, each in details.items()}
    submodules = carry_submodules(objects, states.values(), repository.root if repository else None, clones)
    trees = read_states(objects, states, submodules)
    newest_first = list(reversed(origins))
    side = newest_first[0]
    origin = origins[side]
    url = _public_origin(repository)
    is_sdist = isinstance(origin, Path) and not origin.is_dir()
    versions = (_version(origins[each], read_release(trees[each])) for each in newest_first)
    # A folder or an sdist has been through any conversion already.
    conversions = checkout_differences(trees[each] for each in origins if not isinstance(origins[each], Path))
    return Intake(
        objects=objects,
        states=states,
        submodules=submodules,
        date=details[side].date or datetime.now(UTC),
        subject=details[side].subject,
        version=next(filter(None, versions), None),
        name=project_name(trees[side], url),
        repository=url,
        warnings=(*warnings, *absent_content(trees), *conversions),
        checkout_differs=bool(conversions),
        root=_root(origin),
        date_is_certain=not is_sdist,
        release=read_release(trees[side]) if is_sdist else None,
    )


def _read_state(origin: Origin, objects: ObjectStore, warnings: list[str]) -> _StateDetails:
    """Add one state's objects to the store, and return the state."""
    if isinstance(origin, Revision):
        summary = origin.repository.summary(origin.commit)
        tree = origin.repository.copy_commit(origin.commit, objects)
        return _StateDetails(State(tree=tree, commit=origin.commit), summary.date, summary.subject or None)
    if isinstance(origin, Worktree):
        return _StateDetails(State(tree=read_worktree(origin.repository, objects, warnings)))
    if origin.is_dir():
        return _StateDetails(State(tree=read_folder(origin, objects)))
    sdist = open_sdist(origin, objects)
    return _StateDetails(State(tree=sdist.tree), sdist.date)


def _version(origin: Origin, release: tuple[str, str] | None) -> str | None:
    """Return the project's version in a state: from git's tags, or else from its release."""
    described = None
    if isinstance(origin, Revision):
        described = described_version(origin.repository, origin.commit)
    elif isinstance(origin, Worktree):
        described = described_version(origin.repository, "HEAD")
    elif (origin / ".git").exists():
        repository = find_repository(origin)
        if repository:
            described = described_version(repository, "HEAD")
    if described:
        return described
    return release[1] if release else None


def _public_origin(repository: Repository | None) -> str | None:
    """Return the address of the remote `origin`, if a stranger could open it."""
    remote = repository.ask("config", "--get", "remote.origin.url") if repository else None
    return public_url(remote) if remote else None


def _root(origin: Origin) -> Path | None:
    """Return the work tree or folder that a state is in, if it has one."""
    if isinstance(origin, Path):
        return origin.resolve() if origin.is_dir() else None
    return origin.repository.root
