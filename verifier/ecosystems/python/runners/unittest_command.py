"""Work out the command line of a `unittest` run: the labels by which its entry point is told what to load."""

import posixpath
from collections.abc import Sequence

from exhibit_format.git import paths
from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import UnittestRun
from exhibit_format.model.test_ids import TestId, file_of
from exhibit_format.rules.test_file_rules import TestFiles


def label_root(settings: UnittestRun) -> str:
    """Return the folder from which the run names its modules."""
    return settings.directory if settings.label_root is None else settings.label_root


def module_name(path: str, roots: Sequence[str]) -> str:
    """Return the dotted name of a Python file, taken from the deepest of `roots` that holds it, or from the top."""
    root = max((root for root in roots if root and paths.is_within(path, root)), key=len, default="")
    module = path.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__")
    return module.replace("/", ".")


def files_to_load(settings: UnittestRun, tests: Sequence[str], tree: Tree, is_test_file: TestFiles) -> list[str]:
    """Return the Python files whose labels the entry point gets.

    A doctest's id does not name the module whose `load_tests` gives it its options, so all such modules are added.
    """
    if settings.labels == "none":
        return []
    files = list(map(file_of, tests))
    if any(path in settings.doctest_modules or not path.endswith(".py") for path in files):
        test_modules = [path for path in tree.files if path.endswith(".py") and is_test_file(path)]
        files += [path for path in sorted(test_modules) if _loads_doctests(tree.read(path))]
    return [path for path in dict.fromkeys(files) if path.endswith(".py")]


def labels_of(settings: UnittestRun, files: Sequence[str], import_paths: Sequence[str]) -> list[str]:
    """Return the label of each Python file."""
    roots = [label_root(settings), *import_paths]
    return [module_name(path, roots) for path in files]


def typed_command(settings: UnittestRun, tests: Sequence[str]) -> list[str]:
    """Return the words with which a person runs these tests, in the run's directory and without the probe."""
    entry_point = ["-m", "unittest"]
    if settings.script is not None:
        entry_point = [posixpath.relpath(f"/{settings.script}", f"/{settings.directory}")]
    labels = [_typed_label(settings, TestId.parse(test)) for test in tests] if settings.labels == "modules" else []
    return ["python", *entry_point, *settings.args, *dict.fromkeys(filter(None, labels))]


def _typed_label(settings: UnittestRun, test: TestId) -> str | None:
    """Return the label that selects one test, or None for a doctest, which has none."""
    if len(test.names) == 1 and (test.file in settings.doctest_modules or "." in test.name):
        return None
    return ".".join([module_name(test.file, [label_root(settings)]), *test.names])


def _loads_doctests(source: bytes) -> bool:
    return b"load_tests" in source and b"doctest" in source
