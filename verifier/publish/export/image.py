"""The Docker build context of one instance. A solver sees all of it, so it holds nothing of the fixed state."""

import json
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from exhibit_format.errors import CannotRun, UsageError
from exhibit_format.git import paths
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.flip import BUGGY
from exhibit_format.reader import Opened
from verifier.collection import Collection, Member
from verifier.ecosystems.python.install.bytecode import is_bytecode
from verifier.ecosystems.python.install.wheel_layer import install_wheels
from verifier.ecosystems.python.jobs import guest_sources
from verifier.publish.export import instances
from verifier.publish.export.inventory import checked
from verifier.publish.export.tools import write_tools
from verifier.sandbox.base import PATH
from verifier.sandbox.job import native_path
from verifier.source.git_export import write_repository
from verifier.support.files import FolderWriter
from verifier.support.outputs import FolderKind, check_folder, writing_folder

_WORK = "/testbed"
_PLAN = "exf/plan.json"
_TOP_NAMES = ("Dockerfile", "runtime", "tools", "wheels", "exf", "testbed")
# From what most instances share to what none does, so that Docker stores each runtime once.
_DOCKERFILE = """\
FROM scratch
COPY runtime/ /
COPY tools/ /
COPY wheels/ /wheels/
COPY exf/ /exf/
COPY testbed/ {work}/
ENV PATH=/exf/venv/bin:{path} VIRTUAL_ENV=/exf/venv LANG=C.UTF-8 TZ=UTC
RUN {setup}
WORKDIR {work}
CMD ["/bin/bash"]
"""


def export_image(collection: Collection, member: Member, folder: Path, *, overwrite: bool = False) -> str:
    """Returns the name that the dataset gives to the image."""
    kind = FolderKind("a build context", _own_files)
    check_folder(folder, kind, overwrite=overwrite, source=collection.folder, unwritable="cannot-access")
    opened = checked(collection, member, keep_files=True)
    if reason := instances.skip_reason(opened):
        raise UsageError("nothing-to-export", f"{member.label} is no instance: {instances.SKIP_REASONS[reason]}")
    environment = instances.python_environment(opened)
    _check_possible(collection, environment)
    blobs = {blob.sha256: BlobFile(blob, collection.blob_folder / blob.sha256) for blob in opened.predicate.blobs}
    blobs |= opened.blobs
    with writing_folder(folder, kind, overwrite=overwrite) as staging:
        runtime, tools, wheels, exf = (_made(staging / name) for name in ("runtime", "tools", "wheels", "exf"))
        write_tools(tools)
        root = read_tree(read_pack(blobs[environment.runtime.pack]), environment.runtime.tree)
        FolderWriter(runtime).tree(Tree(root.objects, {p: e for p, e in root.files.items() if not is_bytecode(p)}))
        install_wheels([(wheel.filename, blobs[wheel.sha256]) for wheel in environment.wheels], wheels)
        _write_testbed(opened, staging / "testbed")
        _write_grader(opened, environment, exf)
        setup = json.dumps([f"/{environment.runtime.python}", "-I", "-S", "/exf/in_image.py", "setup"])
        (staging / "Dockerfile").write_text(_DOCKERFILE.format(work=_WORK, path=PATH, setup=setup))
    return instances.image_name(opened)


def _own_files(folder: Path) -> Callable[[Path], bool] | None:
    """Return a test for the files of a build context of exf's, or None if the folder is not one."""
    if not all((folder / name).is_file() for name in (_PLAN, "exf/in_image.py", "Dockerfile")):
        return None
    return lambda path: path.parts[0] in _TOP_NAMES


def _check_possible(collection: Collection, environment: PythonEnvironment) -> None:
    if collection.records_only:
        raise CannotRun("missing-blob", "the collection holds records only, and no environment to make an image of")
    wanted, here = environment.runtime.platform, f"{sys.platform}-{platform.machine()}"
    if wanted != here:
        message = f"the image is for {wanted} and takes bash and git from this machine, which is {here}"
        raise CannotRun("wrong-platform", message, f"use a {wanted} machine")


def _write_testbed(opened: Opened, folder: Path) -> None:
    source = opened.predicate.source
    base = replace(source.states[BUGGY], commit=instances.base_commit(opened))
    write_repository(opened.contents.objects, replace(source, states={"main": base}), folder, checkout="main")
    _mark_other_encodings(opened.contents.states[BUGGY], folder)
    if build := opened.contents.builds.get(BUGGY):
        FolderWriter(folder).tree(build)
        # Ignored files stay out of a solver's diff, and survive the harness's `git clean`.
        (folder / ".git/info/exclude").write_bytes(b"".join(_git_pattern(path) + b"\n" for path in build.files))


def _mark_other_encodings(base: Tree, folder: Path) -> None:
    """Have git treat each file that is not UTF-8 as binary, since the harness decodes `git diff` strictly."""
    with (folder / ".git/info/attributes").open("ab") as attributes:
        for path in base.files:
            if not instances.is_utf8(base, path):
                attributes.write(_git_pattern(path) + b" -diff\n")


def _git_pattern(path: str) -> bytes:
    """Return the pattern for a path in git's exclude and attributes files, where white space would end it."""
    escaped = re.sub(rb"[\\*?\[]", rb"\\\g<0>", paths.to_bytes(path))
    return b"/" + re.sub(rb"[ \t\r\n]", b"[[:space:]]", escaped)


def _write_grader(opened: Opened, environment: PythonEnvironment, folder: Path) -> None:
    writer = FolderWriter(folder)
    writer.file("in_image.py", [Path(__file__).with_name("in_image.py").read_bytes()])
    for name, source in guest_sources().items():
        writer.file(f"guest/{name}", [source])
    writer.file(paths.name(_PLAN), [json.dumps(_plan(opened, environment)).encode()])
    base, is_test_file = opened.contents.states[BUGGY], opened.contents.case.sides.is_test_file
    tests = Tree(base.objects, {path: entry for path, entry in base.files.items() if is_test_file(path)})
    FolderWriter(_made(folder / "base-tests")).tree(tests)


def _plan(opened: Opened, environment: PythonEnvironment) -> dict[str, object]:
    """What `guest.virtualenv` needs."""

    def absolute(path: str) -> str:
        return native_path(paths.join(_WORK, path))

    import_paths = dict.fromkeys([*environment.import_paths, opened.predicate.run.directory])
    return {
        "python": f"/{environment.runtime.python}",
        "version": environment.runtime.version,
        "launcher": None,
        "startup": None,
        "venv": "/exf/venv",
        "guest": "/exf/guest",
        "wheels": "/wheels",
        "import_paths": ["/exf/packages", *map(absolute, import_paths)],
        "package_folders": {name: absolute(path) for name, path in environment.package_folders.items()},
    }


def _made(folder: Path) -> Path:
    folder.mkdir()
    folder.chmod(0o755)
    return folder
