"""The states that an imported claim is tried on: real commits wherever they can be had, and plain trees otherwise."""

import dataclasses
from datetime import UTC, datetime

from exhibit_format.errors import UsageError
from exhibit_format.git.objects import ObjectStore, object_id
from exhibit_format.git.source import State, read_states
from exhibit_format.git.trees import FILE, Entry, Tree, lay_over, read_tree, write_tree
from exhibit_format.model.flip import BUGGY, FIXED
from verifier.importers.exhibit_a.bundle import Bundle, Entries
from verifier.importers.exhibit_a.case import Case, CaseTest
from verifier.pack.request import PackRequest
from verifier.sandbox.context import Context
from verifier.source.intake import Intake, needed_objects, take_states
from verifier.source.intake.labels import project_name, read_release
from verifier.support.wording import some_of

_NOT_ARCHIVED = {".git", ".exhibit-a", "__pycache__", ".env"}


def take_case_states(bundle: Bundle, request: PackRequest, context: Context) -> tuple[Intake, list[str]]:
    """Return the states, with sentences on how they differ from the commits that they come from."""
    case = bundle.case
    if bundle.sources and not (request.repo or request.buggy or request.fixed):
        return _from_archive(bundle), []
    buggy = request.buggy or case.buggy_commit
    if bundle.sources:
        may_have_fix = needs_fix = FIXED in bundle.sources
    else:
        may_have_fix = case.target_state != "base_only"
        needs_fix = case.target_state == "synthesized_patch"
    fixed = request.fixed
    if not fixed and may_have_fix:
        fixed = case.fixed_commit
    if not buggy or (needs_fix and not fixed):
        hint = "leave out --repo" if bundle.sources else "name its code with --buggy, and --fixed if there is a fix"
        raise UsageError("missing-state", f"the Case {case.id} does not name its commits", hint)
    # The Case's own `repo` is a stranger's text, and is never opened.
    intake = take_states(request.repo, buggy, fixed, cache=context.cache, progress=context.progress)
    trees = read_states(intake.objects, intake.states, intake.submodules)
    for side, files in bundle.sources.items():
        differing = _differing(trees[side], files) - {case.test.path}
        if differing:
            message = f"the archive's {side} files are not those of {buggy if side == BUGGY else fixed}"
            raise UsageError("source-mismatch", f"{message}: {some_of(differing)}", "import the archive on its own")
    return _with_test(intake, case.test)


def _from_archive(bundle: Bundle) -> Intake:
    """Return the archive's own files as states without commits."""
    objects = ObjectStore("sha1")
    states = {}
    for side, files in bundle.sources.items():
        entries = {path: _file(objects, data) for path, data in files.items()}
        states[side] = State(tree=write_tree(objects, entries))
    last = list(read_states(objects, states, ()).values())[-1]
    release = read_release(last)
    return Intake(
        objects=needed_objects(objects, states, ()),
        states=states,
        submodules=(),
        date=_date(bundle.case),
        subject=None,
        version=release[1] if release else None,
        name=project_name(last, None),
        repository=None,
        warnings=(),
        root=None,
    )


def _with_test(intake: Intake, test: CaseTest) -> tuple[Intake, list[str]]:
    """Return the states with the Case's test in the last one, and a sentence if that changed it.

    Both sides run the last state's tests, so only that one changes. With a file added, it is no longer its commit.
    """
    objects = intake.objects
    side, state = list(intake.states.items())[-1]
    tree = read_tree(objects, state.tree)
    files = tree.with_withheld(tree.files)
    entry = _file(objects, test.code.encode())
    states = dict(intake.states)
    notes = []
    if test.path not in files or files[test.path].oid != entry.oid:
        states[side] = State(tree=write_tree(objects, lay_over(files, {test.path: entry})))
        origin = f"commit {state.commit}" if state.commit else f"tree {state.tree}"
        how = "in place of its own" if test.path in files else "added"
        notes.append(f"the {side} state is {origin} with the Case's {test.path} {how}")
    needed = needed_objects(objects, states, intake.submodules)
    return dataclasses.replace(intake, objects=needed, states=states, root=None), notes


def _differing(tree: Tree, archived: Entries) -> set[str]:
    """Return the paths in which a tree differs from an archive, which has no modes or links and omits some names."""
    ours = {path: entry.oid for path, entry in tree.files.items() if tree.is_file(path)}
    theirs = {path: object_id(tree.objects.hash_format, "blob", data) for path, data in archived.items()}
    return {path for path, _ in ours.items() ^ theirs.items() if _NOT_ARCHIVED.isdisjoint(path.split("/"))}


def _file(objects: ObjectStore, data: bytes) -> Entry:
    return Entry(FILE, objects.add("blob", data))


def _date(case: Case) -> datetime:
    """Return the day as of which dependencies are resolved: the Case's, or today if it has no valid past one."""
    now = datetime.now(UTC)
    try:
        return min(datetime.fromisoformat(case.created_at or "").astimezone(UTC), now)
    except (ValueError, OverflowError):
        return now
