"""Recognise a JavaScript or TypeScript test that an agent wrote."""

from verifier.ecosystems.layered.plan.writing import LayeredWriting
from verifier.ecosystems.node.plan.discovery import DECLARES_A_TEST
from verifier.ecosystems.node.syntax import SYNTAXES


class NodeWriting(LayeredWriting):
    """Implements `planning.TestWriting`."""

    language = "JavaScript"
    suffix = ".test.js"
    module_stem = "bug_"
    fence_labels = ("js", "javascript", "mjs", "cjs", "jsx", "ts", "typescript", "tsx")
    framework = "the runner that the project's other tests use, or else node:test"
    test_pattern = DECLARES_A_TEST

    def is_source(self, data: bytes) -> bool:
        return any(not syntax.parse(data).has_error for syntax in SYNTAXES)
