"""An instance's `eval_script`. It carries the hidden tests to `in_image.py`, as data that no shell interprets."""

import base64
import json
import zlib
from collections.abc import Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import GITLINK, Tree, changed_paths
from exhibit_format.model.environment import PytestRun2, PythonEnvironment
from exhibit_format.model.flip import BUGGY
from exhibit_format.model.test_ids import file_of
from exhibit_format.reader import Opened
from exhibit_format.rules.python.test_files2 import doctest_copy
from verifier.ecosystems.python.runners.pytest_sessions import importable_groups
from verifier.sandbox.job import native_path

_SCRIPT = """\
#!/bin/bash
set -uxo pipefail
exec 2>&1
/exf/venv/bin/python -I /exf/in_image.py run <<'EXF_REQUEST'
{request}EXF_REQUEST
: '>>>>> Start Test Output'
/exf/venv/bin/python -I /exf/in_image.py report
: '>>>>> End Test Output'
"""
_ANY_NAME = "any-file"


def eval_script(opened: Opened, environment: PythonEnvironment, sessions: Sequence[Sequence[str]]) -> str:
    """Return the script that grades a patch. Each of `sessions` is one run of pytest, as when it was packed."""
    run = opened.predicate.run
    sides = opened.flip.sides
    request = {
        "format": 2 if isinstance(run, PytestRun2) else 1,
        **_test_files(opened),
        "env": run.env,
        "pytest": {
            "config": sides.config and native_path(sides.config),
            "directory": native_path(run.directory),
            "args": run.args,
            "package_folders": {name: native_path(folder) for name, folder in environment.package_folders.items()},
            **_probe2_input(opened),
        },
        "sessions": [_session(tests, sides.trees[BUGGY]) for tests in sessions if tests],
    }
    compressed = zlib.compress(json.dumps(request).encode())
    return _SCRIPT.format(request=base64.encodebytes(compressed).decode())


def _probe2_input(opened: Opened) -> dict[str, object]:
    """Return the further fields that the probe of `pytest/2` needs, or none for the kind `pytest`."""
    run = opened.predicate.run
    if not isinstance(run, PytestRun2):
        return {}
    sides = opened.flip.sides
    return {
        "record_version": 2,
        "test_files": [path for path in sides.trees[BUGGY].files if path.endswith(".py") and sides.is_test_file(path)],
        "absent_modules": [],  # whatever a patch lacks, the tests that import it fail
        "doctest_copies": {native_path(module): native_path(doctest_copy(module)) for module in run.doctest_modules},
    }


def _session(tests: Sequence[str], tree: Tree) -> dict[str, object]:
    modules = dict.fromkeys(map(file_of, tests))
    session: dict[str, object] = {"select": tests, "files": [native_path(module) for module in modules]}
    groups = importable_groups(modules, tree)
    if len(groups) > 1:
        session["file_groups"] = [list(map(native_path, group)) for group in groups]
    return session


def _test_files(opened: Opened) -> dict[str, object]:
    """Return what turns the base state's test files into the buggy side's, whatever a patch did to them."""
    sides = opened.flip.sides
    base = opened.contents.states[BUGGY]
    side = sides.trees[BUGGY]
    is_test_file = sides.is_test_file
    everything = set(base.files).union(*(tree.files for tree in sides.trees.values()))
    product = [path for path in everything if not is_test_file(path)]
    mixed = set().union(*map(paths.ancestors, product))  # the folders that hold some of the product

    def outermost(path: str) -> str:
        """Return the outermost folder above a test file that holds nothing but tests, or else the file."""
        whole = [each for each in paths.ancestors(path) if each not in mixed and is_test_file(f"{each}/{_ANY_NAME}")]
        return whole[-1] if whole else path

    changed = sorted(changed_paths(base.files, side.files))
    written = [path for path in changed if path in side.files and side.files[path].mode != GITLINK]
    return {
        "reset": sorted({native_path(outermost(path)) for path in everything if is_test_file(path)}),
        "conftests": sorted(native_path(path) for path in product if paths.name(path) == "conftest.py"),
        "remove": [native_path(path) for path in changed],
        "write": {
            native_path(path): [side.files[path].mode, base64.b64encode(side.read(path)).decode()] for path in written
        },
    }
