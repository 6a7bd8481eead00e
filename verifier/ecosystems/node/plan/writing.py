"""Recognise a JavaScript or TypeScript test that an agent wrote."""

from pathlib import PurePosixPath

from exhibit_format.git import paths
from verifier.ecosystems.layered.plan.writing import LayeredWriting
from verifier.ecosystems.node.plan.discovery import DECLARES_A_TEST
from verifier.ecosystems.node.syntax import SYNTAXES
from verifier.ecosystems.planning import Surroundings


class NodeWriting(LayeredWriting):
    """Implements `planning.TestWriting`."""

    language = "JavaScript"
    suffix = ".js"
    fence_labels = ("js", "javascript", "mjs", "cjs", "jsx", "ts", "typescript", "tsx")
    framework = "the runner that the project's other tests use, or else node:test"
    test_pattern = DECLARES_A_TEST

    def module_path(self, name: str, surroundings: Surroundings) -> str:
        """Return a path beside the nearest test and with its ending, which the runner's configuration then includes."""
        module = surroundings.nearest_module
        if not module:
            return paths.join(surroundings.project, f"test/{name}.test.js")  # where every runner looks by default
        ending = "".join(PurePosixPath(module).suffixes[-2:])
        return paths.join(paths.parent(module), name + ending)

    def is_source(self, data: bytes) -> bool:
        return any(not syntax.parse(data).has_error for syntax in SYNTAXES)
