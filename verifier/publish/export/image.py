"""The Docker build context of one instance. A solver sees all of it, so it holds nothing of the fixed state."""

import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.flip import BUGGY
from exhibit_format.reader import Opened
from verifier.collection import Collection, Member
from verifier.ecosystems.registry import ecosystem_for
from verifier.publish.export import instances
from verifier.publish.export.inventory import checked
from verifier.publish.export.tools import write_tools
from verifier.source.git_export import write_repository
from verifier.support.files import FolderWriter
from verifier.support.outputs import FolderKind, check_folder, writing_folder

# Every build context that exf has written holds these files, and nothing beside these names.
_MARKER_FILES = ("exf/plan.json", "exf/in_image.py", "Dockerfile")
_TOP_NAMES = ("Dockerfile", "runtime", "tools", "wheels", "exf", "testbed")


def export_image(collection: Collection, member: Member, folder: Path, *, overwrite: bool = False) -> str:
    """Write a member's build context into a folder, and return the name that the dataset gives to the image."""
    kind = FolderKind("a build context", _own_files)
    check_folder(folder, kind, overwrite=overwrite, source=collection.folder, unwritable="cannot-access")
    opened = checked(collection, member, keep_files=True)
    reason = instances.skip_reason(opened)
    if reason:
        raise UsageError("nothing-to-export", f"{member.label} is no instance: {instances.SKIP_REASONS[reason]}")
    check_possible(collection, opened)
    blobs = {blob.sha256: BlobFile(blob, collection.blob_folder / blob.sha256) for blob in opened.predicate.blobs}
    blobs |= opened.blobs
    with writing_folder(folder, kind, overwrite=overwrite) as staging:
        tools = staging / "tools"
        tools.mkdir()
        tools.chmod(0o755)
        write_tools(tools)
        _write_testbed(opened, staging / "testbed")
        dockerfile = instances.image_export(opened).write_files(blobs, staging)
        (staging / "Dockerfile").write_text(dockerfile)
    return instances.image_name(opened)


def _own_files(folder: Path) -> Callable[[Path], bool] | None:
    """Return a test for the files of a build context of exf's, or None if the folder is not one."""
    if not all((folder / name).is_file() for name in _MARKER_FILES):
        return None
    return lambda path: path.parts[0] in _TOP_NAMES


def check_possible(collection: Collection, opened: Opened) -> None:
    """Raise CannotRun unless this collection and this machine have what the image needs."""
    if collection.records_only:
        raise CannotRun("missing-blob", "the collection holds records only, and no environment to make an image of")
    environment = opened.predicate.environment
    wanted = ecosystem_for(environment).describe(environment).platform
    here = f"{sys.platform}-{platform.machine()}"
    if wanted != here:
        message = f"the image is for {wanted} and takes bash and git from this machine, which is {here}"
        raise CannotRun("wrong-platform", message, f"use a {wanted} machine")


def _write_testbed(opened: Opened, folder: Path) -> None:
    """Write the buggy state as a git repository, with what its build made."""
    source = opened.predicate.source
    base = replace(source.states[BUGGY], commit=instances.base_commit(opened))
    write_repository(opened.contents.objects, replace(source, states={"main": base}), folder, checkout="main")
    _mark_other_encodings(opened.contents.states[BUGGY], folder)
    build = opened.contents.builds.get(BUGGY)
    if build:
        FolderWriter(folder).tree(build)
        # Ignored files stay out of a solver's diff, and survive the harness's `git clean`.
        (folder / ".git/info/exclude").write_bytes(b"".join(git_pattern(path) + b"\n" for path in build.files))


def _mark_other_encodings(base: Tree, folder: Path) -> None:
    """Have git treat each file that is not UTF-8 as binary, since the harness decodes `git diff` strictly."""
    with (folder / ".git/info/attributes").open("ab") as attributes:
        for path in base.files:
            if not instances.is_utf8(base, path):
                attributes.write(git_pattern(path) + b" -diff\n")


def git_pattern(path: str) -> bytes:
    """Return the pattern for a path in git's exclude and attributes files, where white space would end it."""
    escaped = re.sub(rb"[\\*?\[]", rb"\\\g<0>", paths.to_bytes(path))
    return b"/" + re.sub(rb"[ \t\r\n]", b"[[:space:]]", escaped)
