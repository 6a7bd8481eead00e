"""Python's optional capabilities. Each is imported when it is asked for, so a command loads only what it uses."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from exhibit_format.git.trees import Tree
from exhibit_format.model.environment import PythonEnvironment
from exhibit_format.model.records import Trace
from exhibit_format.reader import Opened
from verifier.ecosystems.capabilities import (
    Capabilities,
    DefinitionFinder,
    ImageExport,
    Minimizer,
    Mutator,
    PatchGuard,
    TrustedCode,
)
from verifier.ecosystems.review import Reviewer

if TYPE_CHECKING:
    from verifier.ecosystems.drift import DriftAnalysis


class PythonCapabilities(Capabilities):
    """The capabilities of a Python environment, which has all of them."""

    def __init__(self, environment: PythonEnvironment) -> None:
        self._environment = environment

    def drift(
        self, tree: Tree, tests: Sequence[str], trace: Trace | None, is_test_file: Callable[[str], bool]
    ) -> "DriftAnalysis":
        from verifier.ecosystems.python.analysis.drift.analysis import PythonDrift

        return PythonDrift(self._environment, tree, tests, trace, is_test_file)

    def mutator(self) -> Mutator:
        from verifier.ecosystems.python.analysis.mutator import PythonMutator

        return PythonMutator()

    def minimizer(self) -> Minimizer:
        from verifier.ecosystems.python.analysis.minimizer import PythonMinimizer

        return PythonMinimizer()

    def definition_finder(self) -> DefinitionFinder:
        from verifier.ecosystems.python.analysis.definitions import Definitions

        return Definitions()

    def reviewer(self) -> Reviewer:
        from verifier.ecosystems.python.analysis.review.reviewer import PythonReviewer

        return PythonReviewer(self._environment)

    def patch_guard(self, trusted: TrustedCode) -> PatchGuard:
        from verifier.ecosystems.python.analysis.runner_guard import PythonPatchGuard

        return PythonPatchGuard(trusted, self._environment)

    def image_export(self, opened: Opened) -> ImageExport:
        from verifier.ecosystems.python.swebench.export import PythonImageExport

        return PythonImageExport(opened, self._environment)
