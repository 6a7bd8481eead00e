"""Python's mutation capability: the edits that a file can get, and which versions of a file behave alike."""

import hashlib
import re
from collections.abc import Collection
from functools import partial

from exhibit_format.git.trees import Tree
from exhibit_format.model.records import Failure
from exhibit_format.rules.flip1.results import matches
from verifier.ecosystems.capabilities import Fingerprint, SourceEdit
from verifier.ecosystems.python.analysis.editable_source import Edit, Source, python_fingerprint, read_source
from verifier.ecosystems.python.analysis.mutation_operators import mutations

_MAX_CONTEXT_BYTES = 100  # shown on either side of an edit

# The other kinds of file that a fix to a Python project changes, by how they spell a comment.
_C_LIKE = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".rs")
_HASH_COMMENTED = (".py", ".pyx", ".pxd", ".pxi", ".toml", ".cfg", ".ini", ".yaml", ".yml", ".sh")
# Strings are matched so that they are kept. No branch can fail once begun, so the time stays linear.
_C_COMMENT = re.compile(rb"""("(?:\\.|[^"\\\n])*"?|'\\?.')|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)


class PythonMutator:
    """Implements `Mutator` for Python source."""

    def edits(self, tree: Tree, path: str, lines: Collection[int]) -> list[SourceEdit] | None:
        if not path.endswith(".py"):
            return []
        source = read_source(tree.read(path))
        if source is None:
            return None
        found: dict[Edit, SourceEdit] = {}  # two operators can make the same edit
        for operator, edit in mutations(source):
            touched = range(source.line_at(edit.start), source.line_at(edit.end - 1) + 1)
            changes_text = source.text[edit.start : edit.end] != edit.new
            if changes_text and edit not in found and any(number in lines for number in touched):
                found[edit] = _with_context(source, operator, edit, touched)
        return list(found.values())

    def fingerprint_for(self, path: str, original: bytes) -> Fingerprint:
        if path.endswith(".py") and read_source(original):
            return python_fingerprint
        return partial(_text_fingerprint, path)

    def never_runs(self, path: str) -> bool:
        return path.lower().endswith(".pyi")

    def is_import_failure(self, failure: Failure) -> bool:
        return failure.function == "<module>" or matches(failure, "builtins.ImportError")


def _with_context(source: Source, operator: str, edit: Edit, touched: range) -> SourceEdit:
    """Return the edit as it is shown: with the rest of its lines, as far as there is room."""
    start = max(source.line_starts[touched.start - 1], edit.start - _MAX_CONTEXT_BYTES)
    end = min(source.line_starts[touched.stop - 1], edit.end + _MAX_CONTEXT_BYTES)
    before = source.text[start:end]
    after = source.text[start : edit.start] + edit.new + source.text[edit.end : end]
    return SourceEdit(operator, touched, before, after, partial(source.edited, edit))


def _text_fingerprint(path: str, data: bytes) -> bytes:
    """Return a digest of a file without its comments and blank lines, where its kind is known."""
    if path.endswith(_C_LIKE):
        uncommented = _C_COMMENT.sub(lambda found: found[1] or b"", data)
        data = b"\n".join(line.strip() for line in uncommented.splitlines() if line.strip())
    elif path.endswith(_HASH_COMMENTED):
        data = b"\n".join(line for line in data.splitlines() if line.strip()[:1] not in (b"", b"#"))
    return hashlib.sha256(data).digest()
