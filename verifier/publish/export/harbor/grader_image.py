"""A task's `tests/`: the image in which a solver's patch is graded. The solver never sees it, and cannot change it.

Its root is the exhibit's runtime. /tests holds the exhibit, and this machine's exf with a Python of its own.
"""

import shlex
import shutil
from functools import partial
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import exhibit_format
import verifier
from exhibit_format.model.blobs import BlobFile
from exhibit_format.reader import Opened
from verifier.ecosystems.layered.capturing import capture_base
from verifier.ecosystems.registry import base_system
from verifier.publish.export.harbor.shared_files import SharedFiles, write_chunks
from verifier.sandbox.base import LOCALE, PATH, System
from verifier.sandbox.context import Context
from verifier.sandbox.loader import find_loader
from verifier.sandbox.own_container import GRADER_LIBRARY

PATCH = "/logs/artifacts/change.patch"  # Harbor carries this folder from the solver's container to the grader's
_RESULTS = "/logs/verifier"
_PYTHON = "/tests/python"
_DOCKERFILE = f"""\
FROM scratch
ADD tools.tar /
ADD system-0.tar /
ADD python.tar /
ADD library.tar /
COPY blobs/ /tests/blobs/
COPY task.exf test.sh /tests/
ENV PATH={PATH} LANG={LOCALE}
CMD ["/bin/bash"]
"""
_SCRIPT = """\
#!/bin/sh
set -eu
# The tests run as another user, who must neither read the fix nor write the reward.
chmod 700 /tests
chmod go-w {results}
# /tmp is the tests' own, and is emptied before each run.
mkdir -p /tests/tmp
export EXF_HOME=/tests/home TMPDIR=/tests/tmp
exec {command}
"""
_MAIN = f"import sys; sys.path.append({GRADER_LIBRARY!r}); from verifier.reuse.task_grader import main; main()"


def grader_system(context: Context) -> System:
    """Return the system that holds the Python which is running exf."""
    base = capture_base((), context)
    return base_system(base.runtime, base.blob, context)


def write_grader_image(
    opened: Opened, blob_folder: Path, root: Path, grader: System, folder: Path, shared: SharedFiles
) -> None:
    """Write the build context. `root` is the exhibit's runtime, and `blob_folder` has the blobs that its file lacks."""
    (folder / "blobs").mkdir(parents=True)
    shared.add_tools(folder / "tools.tar")
    shared.add_folder(folder / "system-0.tar", "/", root)
    shared.add_folder(folder / "python.tar", _PYTHON, grader.root)
    shared.add_filled(folder / "library.tar", GRADER_LIBRARY, _copy_exf)
    for blob in opened.predicate.blobs:
        if blob.sha256 not in opened.blobs:
            target = folder / "blobs" / blob.sha256
            chunks = BlobFile(blob, blob_folder / blob.sha256).chunks()
            shared.add(target, blob.sha256, partial(write_chunks, target, chunks))
    shutil.copyfile(opened.archive.path, folder / "task.exf")
    (folder / "Dockerfile").write_text(_DOCKERFILE)
    arguments = ["/tests/task.exf", opened.id, "/tests/blobs", PATCH, _RESULTS]
    command = shlex.join([*_python_argv(grader), "-I", "-S", "-X", "utf8", "-c", _MAIN, *arguments])
    (folder / "test.sh").write_text(_SCRIPT.format(results=_RESULTS, command=command))
    (folder / "test.sh").chmod(0o755)


def _python_argv(grader: System) -> list[str]:
    """Return the argv that starts the grader's Python with its own libraries, whichever the exhibit's root has."""
    loader = find_loader(grader.root, grader.supervisor_python)
    return [word.replace(str(grader.root), _PYTHON) for word in loader.argv]


def _copy_exf(folder: Path) -> None:
    """Copy exf and the libraries that it needs, with their licences and without their commands."""
    for package in (exhibit_format, verifier):
        shutil.copytree(package.__path__[0], folder / package.__name__, ignore=shutil.ignore_patterns("__pycache__"))
    for distribution in _needed_by("exhibit-format"):
        for file in distribution.files or ():
            if ".." not in file.parts and file.suffix != ".pyc":
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(str(file.locate()), folder / file)


def _needed_by(name: str) -> list[metadata.Distribution]:
    """Return the installed distributions that this one requires, directly or not, without any extras."""
    found: dict[str, metadata.Distribution] = {}
    waiting = [metadata.distribution(name)]
    while waiting:
        for requirement in map(Requirement, waiting.pop().requires or ()):
            applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
            required = canonicalize_name(requirement.name)
            if applies and required not in found:
                found[required] = metadata.distribution(required)
                waiting.append(found[required])
    return list(found.values())
