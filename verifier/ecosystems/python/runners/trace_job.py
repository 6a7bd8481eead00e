"""Work out what a traced run of `pytest/2` has to compare and to watch, and add that to its script."""

import base64
import dataclasses
import json
from functools import cached_property

from exhibit_format.git import paths
from exhibit_format.git.trees import EXECUTABLE, FILE, Tree
from exhibit_format.model.test_ids import file_of, without_parameters
from exhibit_format.rules.python.build_trees import describe_differences
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.python.jobs import GuestScript
from verifier.ecosystems.python.runners.python_files import is_python
from verifier.sandbox.job import native_path


class Differences:
    """The files of the traced side and of its build that are not the same on the other side, if there is one."""

    def __init__(self, request: RunRequest) -> None:
        assert request.comparison, "a traced run has a comparison"
        self.comparison = request.comparison
        self.has_other_side = self.comparison.tree is not None
        self.own_trees = [tree for tree in (request.tree, request.build) if tree]
        self.other_trees = [tree for tree in (self.comparison.tree, self.comparison.build) if tree]
        self.tracked = {path for path in self.comparison.changed if path in request.tree.files}
        self.built: set[str] = set()
        if request.build and self.has_other_side:
            other_files = self.comparison.build.files if self.comparison.build else {}
            differing = request.build.files.keys() & describe_differences(other_files, request.build.files)
            # A generated version module differs between any two commits.
            self.built = {path for path in differing if "version" not in paths.name(path).lower()}

    def own(self, path: str) -> bytes:
        """Return a file's content on the traced side. That of a link is empty."""
        return _content(self.own_trees, path) or b""

    def other(self, path: str) -> bytes | None:
        """Return a file's content on the other side, or None if that has no regular file there."""
        return _content(self.other_trees, path)

    @cached_property
    def python_files(self) -> set[str]:
        """The differing files that are Python source."""
        differing = self.tracked | self.built
        return {path for path in differing if path.endswith(".py") or is_python(path, self.own(path))}


def with_contact_tracer(script: GuestScript, request: RunRequest) -> GuestScript:
    """Return a script that runs the given one under the tracer of `pytest/2`."""
    differences = Differences(request)
    to_compare = sorted(differences.python_files) if differences.has_other_side else []
    test_modules = [path for path in dict.fromkeys(map(file_of, request.tests)) if path.endswith(".py")]
    plan = {
        "python_files": {path: [_text(differences.own(path)), _text(differences.other(path))] for path in to_compare},
        "watched": sorted(map(native_path, (differences.tracked | differences.built) - differences.python_files)),
        "test_modules": {path: _text(differences.own(path)) for path in test_modules},
        "test_functions": sorted({without_parameters(test).rpartition("::")[2] for test in request.tests}),
    }
    return dataclasses.replace(
        script,
        module="traced_run",
        request={**script.request, "traced_script": script.module},
        startup="contact_tracer",
        files={**script.files, "trace.json": json.dumps(plan).encode()},
    )


def _content(trees: list[Tree], path: str) -> bytes | None:
    for tree in trees:
        if path in tree.files and tree.files[path].mode in (FILE, EXECUTABLE):
            return tree.read(path)
    return None


def _text(content: bytes | None) -> str | None:
    return None if content is None else base64.b64encode(content).decode()
