"""Python's image export capability: the interpreter, the wheels and the grader of an instance's image."""

import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from exhibit_format.git import paths
from exhibit_format.git.packs import read_pack
from exhibit_format.git.trees import Tree, read_tree
from exhibit_format.model.blobs import BlobFile
from exhibit_format.model.environment import PytestRun, PythonEnvironment
from exhibit_format.model.flip import BUGGY, FIXED
from exhibit_format.model.records import TestRecord
from exhibit_format.reader import Opened
from exhibit_format.rules.flip1.results import result_of
from verifier.ecosystems.python.install.bytecode import is_bytecode
from verifier.ecosystems.python.install.wheel_layer import install_wheels
from verifier.ecosystems.python.jobs import guest_sources
from verifier.ecosystems.python.swebench.builds import builds_differ
from verifier.ecosystems.python.swebench.eval_script import eval_script
from verifier.sandbox.base import PATH
from verifier.sandbox.job import native_path
from verifier.support.files import FolderWriter

_WORK = "/testbed"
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
_PHASES = ("setup", "call", "teardown")
_OUTCOMES = ("passed", "failed", "skipped", "xfailed", "unfinished")


class PythonImageExport:
    """Implements `ImageExport` for one exhibit."""

    def __init__(self, opened: Opened, environment: PythonEnvironment) -> None:
        self._opened = opened
        self._environment = environment
        self._sides = opened.flip.sides

    def project_version(self) -> str:
        return next((project.version for project in self._environment.projects if project.version), "")

    def has_runner(self) -> bool:
        return isinstance(self._opened.predicate.run, PytestRun)

    def needs_build(self) -> bool:
        builds = self._opened.contents.builds
        return bool(builds) and builds_differ(builds[BUGGY].files, builds[FIXED].files, self._sides.changed)

    def eval_script(self, runs: Sequence[Sequence[str]]) -> str:
        return eval_script(self._opened, self._environment, runs)

    def write_files(self, blobs: Mapping[str, BlobFile], folder: Path) -> str:
        runtime = self._environment.runtime
        root = read_tree(read_pack(blobs[runtime.pack]), runtime.tree)
        sources = {path: entry for path, entry in root.files.items() if not is_bytecode(path)}
        FolderWriter(_new_folder(folder / "runtime")).tree(Tree(root.objects, sources))
        wheels = [(wheel.filename, blobs[wheel.sha256]) for wheel in self._environment.wheels]
        install_wheels(wheels, _new_folder(folder / "wheels"))
        self._write_grader(_new_folder(folder / "exf"))
        setup = json.dumps([f"/{runtime.python}", "-I", "-S", "/exf/in_image.py", "setup"])
        return _DOCKERFILE.format(work=_WORK, path=PATH, setup=setup)

    def _write_grader(self, folder: Path) -> None:
        """Write `in_image.py`, what it runs and reads, and the test files of the buggy state."""
        writer = FolderWriter(folder)
        writer.file("in_image.py", [Path(__file__).with_name("in_image.py").read_bytes()])
        for name, source in guest_sources().items():
            writer.file(f"guest/{name}", [source])
        writer.file("plan.json", [json.dumps(self._plan()).encode()])
        writer.file("passing.json", [json.dumps(passing_outcomes()).encode()])
        base = self._opened.contents.states[BUGGY]
        tests = {path: entry for path, entry in base.files.items() if self._sides.is_test_file(path)}
        FolderWriter(_new_folder(folder / "base-tests")).tree(Tree(base.objects, tests))

    def _plan(self) -> dict[str, Any]:
        """Return what the guest needs to make the virtual environment."""
        environment = self._environment
        import_paths = dict.fromkeys([*environment.import_paths, self._opened.predicate.run.directory])
        return {
            "python": f"/{environment.runtime.python}",
            "launcher": None,
            "startup": None,
            "venv": "/exf/venv",
            "guest": "/exf/guest",
            "wheels": "/wheels",
            "version": environment.runtime.version,
            "import_paths": ["/exf/packages", *map(_in_testbed, import_paths)],
            "package_folders": {name: _in_testbed(path) for name, path in environment.package_folders.items()},
        }


def passing_outcomes() -> list[dict[str, str]]:
    """Return each combination of a test's phase outcomes that the judge counts as a pass.

    The judge cannot run in an image, so the image gets its answers.
    """
    passing = []
    for outcomes in itertools.product([None, *_OUTCOMES], repeat=len(_PHASES)):
        by_phase = {phase: outcome for phase, outcome in zip(_PHASES, outcomes, strict=True) if outcome}
        phases = {phase: {"outcome": outcome} for phase, outcome in by_phase.items()}
        record = msgspec.convert({"id": "test", **phases}, TestRecord)
        if result_of(record).kind == "passed":
            passing.append(by_phase)
    return passing


def _in_testbed(path: str) -> str:
    return native_path(paths.join(_WORK, path))


def _new_folder(folder: Path) -> Path:
    folder.mkdir()
    folder.chmod(0o755)  # whatever the umask, since the tests do not run as the owner
    return folder
