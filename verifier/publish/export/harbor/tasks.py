"""Write a collection as a folder of Harbor tasks, one for each fix. One member is in memory at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from exhibit_format.git.trees import changed_paths
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.flip2 import waivers_of
from exhibit_format.model.layers import services_of
from exhibit_format.reader import Opened
from verifier.collection import Collection, Member
from verifier.publish.export import instances
from verifier.publish.export.harbor import grader_image, solver_image
from verifier.publish.export.harbor.instruction import instruction_for
from verifier.publish.export.harbor.leaks import find_copy_of_fix, quotes_fix
from verifier.publish.export.harbor.shared_files import SharedFiles
from verifier.publish.export.harbor.task_file import task_file
from verifier.publish.export.image import check_possible
from verifier.publish.export.inventory import checked, require_members
from verifier.sandbox.context import Context
from verifier.source.git_patch import git_patch
from verifier.support.outputs import FolderKind, check_folder, writing_folder
from verifier.support.wording import some_of
from verifier.trial.concerns import concerns_of_exhibit
from verifier.verify.options import ReplayOptions
from verifier.verify.replay_environment import ReplayEnvironment

SKIP_REASONS = {
    **instances.SKIP_REASONS,
    "dependency-change": "its fix changes a dependency, and a task has one set of them",
    "needs-service": "its tests need a service, and the solver's container starts none",
    "needs-build": "the fix changes what building makes, such as an extension module, and the image has no compiler",
    "fix-in-environment": "a dependency or the toolchain holds a copy of the fixed code, which a solver could read",
}

_TASK_NAMES = ("task.toml", "instruction.md", "environment", "solution", "tests")
# With --index, so that the solver's patch has a new file even if the project tells git to ignore it.
_SOLVE = f"""\
#!/bin/sh
set -eu
cd {solver_image.WORK}
git update-index -q --refresh
git apply --index --whitespace=nowarn /solution/fix.patch
"""


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """The user's choices for an export. `instructions` has accounts of the problem, by the name of their task."""

    after: datetime | None = None
    instructions: Mapping[str, str] = field(default_factory=dict)
    commit_messages: bool = False
    allow_network: bool = False


@dataclass
class Tasks:
    """What an export wrote. `skipped` has the names of the members that were left out, by reason."""

    names: list[str] = field(default_factory=list)
    skipped: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    from_failures: list[str] = field(default_factory=list)  # those whose instruction has only the tests' failures


def export_harbor(
    collection: Collection, folder: Path, options: TaskOptions, context: Context, *, overwrite: bool = False
) -> Tasks:
    """Write a task for each member that can be one."""
    kind = FolderKind("a folder of Harbor tasks", _own_files)
    check_folder(folder, kind, overwrite=overwrite, source=collection.folder, unwritable="cannot-access")
    require_members(collection)
    with writing_folder(folder, kind, overwrite=overwrite) as staging:
        writer = _TaskWriter(collection, staging, options, context)
        for member in collection.members:
            writer.add(member)
        tasks = writer.tasks
        if not tasks.names:
            raise instances.nothing_to_export(tasks.skipped, SKIP_REASONS)
    unused = sorted(options.instructions.keys() - set(tasks.names))
    if unused:
        tasks.warnings.append(f"there are instructions for these names, but no tasks: {some_of(unused)}")
    if tasks.from_failures:
        tasks.warnings.append(
            f"the claim may tell the fix, so these tasks show only how the tests fail: {some_of(tasks.from_failures)}; "
            "that may be too little to go on, so consider --instructions DIR"
        )
    return tasks


def skip_reason(opened: Opened, after: datetime | None) -> str | None:
    """Return the key in `SKIP_REASONS` that says why an exhibit is no task, as far as its statement shows that."""
    reason = instances.reason_against_claim(opened)
    if reason:
        return reason
    environment = opened.predicate.environment
    if services_of(environment):
        return "needs-service"
    if isinstance(environment, PythonEnvironment) and instances.image_export(opened).needs_build():
        return "needs-build"
    return instances.reason_against_date(opened, after)


def task_name(member: Member) -> str:
    """Return a name for a member that Harbor and `Collection.find` both take."""
    name = instances.instance_id(member)
    return member.id[:12] if name.startswith("_") or ".." in name else name


class _TaskWriter:
    """Writes the tasks of one export into a folder, and keeps account of them in `tasks`."""

    def __init__(self, collection: Collection, folder: Path, options: TaskOptions, context: Context) -> None:
        self.tasks = Tasks()
        self._collection = collection
        self._folder = folder
        self._options = options
        self._context = context
        self._shared = SharedFiles()

    def add(self, member: Member) -> None:
        """Write the member's task, or note why it has none."""
        self._context.progress.step(f"Exporting {member.label}")
        opened = checked(self._collection, member, keep_files=True)
        reason = skip_reason(opened, self._options.after) or self._write(member, opened)
        if reason:
            self.tasks.skipped.setdefault(reason, []).append(member.label)

    def _write(self, member: Member, opened: Opened) -> str | None:
        """Write the task and return None, or return the reason against it that only its installed files show."""
        check_possible(self._collection, opened)
        blobs = self._collection.blob_folder
        installation = ReplayEnvironment(opened, ReplayOptions(blob_folders=[blobs]), self._context).installation
        job = solver_image.shell_job(opened, installation)
        copy = find_copy_of_fix(opened, solver_image.folders_of(job.system))
        if copy:
            self.tasks.warnings.append(f"{member.label}: {copy} in its environment shows the fix")
            return "fix-in-environment"
        name = task_name(member)
        folder = self._folder / name
        folder.mkdir()
        commit = solver_image.write_solver_image(opened, job, folder / "environment", self._shared)
        grader = grader_image.grader_system(self._context)
        grader_image.write_grader_image(opened, blobs, installation.system.root, grader, folder / "tests", self._shared)
        _write_solution(opened, folder / "solution")
        source = self._write_instruction(opened, name, folder / "instruction.md")
        settings = task_file(opened, name, commit, source, allow_network=self._options.allow_network)
        (folder / "task.toml").write_text(settings, encoding="utf-8")
        self.tasks.names.append(name)
        self.tasks.warnings += [f"{name}: {warning}" for warning in _warnings(opened)]
        return None

    def _write_instruction(self, opened: Opened, name: str, path: Path) -> str:
        """Write the instruction, and return where its account of the problem comes from."""
        written = self._options.instructions.get(name)
        if written and quotes_fix(opened, written):
            self.tasks.warnings.append(f"{name}: your instruction quotes the fix, or names its commit")
        instruction = instruction_for(opened, written, commit_messages=self._options.commit_messages)
        if instruction.source == "failures":
            self.tasks.from_failures.append(name)
        path.write_text(instruction.text, encoding="utf-8", errors="replace")
        return instruction.source


def _write_solution(opened: Opened, folder: Path) -> None:
    """Write the fix without its tests, and the script that applies it."""
    buggy, fixed = opened.contents.states[BUGGY], opened.contents.states[FIXED]
    product = {path for path in changed_paths(buggy.files, fixed.files) if not opened.flip.sides.is_test_file(path)}
    folder.mkdir()
    (folder / "fix.patch").write_bytes(git_patch(buggy, fixed, product))
    (folder / "solve.sh").write_text(_SOLVE)
    (folder / "solve.sh").chmod(0o755)


def _warnings(opened: Opened) -> list[str]:
    warnings = [f"it is QUALIFIED, by the waiver {waiver}" for waiver in waivers_of(opened.predicate.claim)]
    codes = sorted({concern.code for concern in concerns_of_exhibit(opened)})
    if codes:
        warnings.append(f"it has concerns, which `exf show` explains: {', '.join(codes)}")
    return warnings


def _own_files(folder: Path) -> Callable[[Path], bool] | None:
    """Return a test for the files of exf's tasks in a folder, or None if it has no such task."""
    names = {path.parent.parent.name for path in folder.glob("*/tests/task.exf")}
    if not names:
        return None
    return lambda path: len(path.parts) > 1 and path.parts[0] in names and path.parts[1] in _TASK_NAMES
