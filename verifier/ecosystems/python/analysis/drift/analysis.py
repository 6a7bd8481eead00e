"""Python's drift capability: the graph of one side of an exhibit, ready to be compared with a later state."""

from collections.abc import Callable, Sequence
from functools import partial

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.records import Trace
from verifier.ecosystems.drift import Differences, Key, Nodes
from verifier.ecosystems.python.analysis.drift.comparison import compare, find_roots
from verifier.ecosystems.python.analysis.drift.graph import GraphBuilder
from verifier.ecosystems.python.analysis.drift.project import Layout, Project

_FIRST_WITH_QUALIFIED_NAMES = (3, 11)  # on an older Python, a trace names a function without its class


class PythonDrift:
    """What some tests depend on in one tree of Python code."""

    def __init__(
        self,
        environment: PythonEnvironment,
        tree: Tree,
        tests: Sequence[str],
        trace: Trace | None,
        is_test_file: Callable[[str], bool],
    ) -> None:
        version = tuple(int(part) for part in environment.runtime.minor_version.split("."))
        self._layout = Layout(environment.import_paths, environment.package_folders)
        self._project = Project(tree, self._layout)
        self._roots = find_roots(self._project, tests, trace, qualified=version >= _FIRST_WITH_QUALIFIED_NAMES)
        self._is_test_file = is_test_file

    @property
    def knows_what_ran(self) -> bool:
        return bool(self._roots.ran)

    def graph(self, depth: int) -> Nodes:
        return GraphBuilder(self._project, self._roots).graph(depth).nodes

    def compare(self, later: Tree, depth: int) -> Differences:
        later_project = Project(later, self._layout)
        comparison = compare(self._project, later_project, self._roots, depth, self._is_test_file)
        return Differences(
            old=comparison.old.nodes,
            new=comparison.new.nodes,
            beyond_depth=len(comparison.old.beyond),
            changed=comparison.changed,
            unknown=comparison.unknown,
            later_source=partial(_source_of, later_project),
        )


def _source_of(project: Project, key: Key) -> str | None:
    if not project.declaration(key):
        return None
    return project.module(key.path).source(key.symbol)
