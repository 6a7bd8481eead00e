"""Put marks into the changed source files of a side, for its traced run.

A mark is a little code at the start of a function, which says once on the event pipe that it ran. It is part of the
source, so it survives any compiler, transpiler or bundler.
"""

import codecs
import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from exhibit_format.git import paths
from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import Entry, Tree
from exhibit_format.model.records2 import Contact
from verifier.ecosystems.interfaces import RunRequest
from verifier.ecosystems.layered.changes import FileChange, compare
from verifier.ecosystems.layered.syntax import MAX_SOURCE_BYTES, Insertion, Marker, Syntax, syntax_for
from verifier.sandbox.base import Places

_NAME_DIGITS = 12


@dataclass(frozen=True)
class MarkedFile:
    """A source file with its marks, and the contact that each mark shows, by the mark's id."""

    content: bytes
    contacts: dict[str, Contact]
    counts_when_compiled: bool  # it differs outside its marked functions, and has no mark for being loaded


def marked(request: RunRequest, syntaxes: Sequence[Syntax]) -> RunRequest:
    """Return the request of a traced run, with marks in its tree."""
    objects = _StoreAbove(request.tree.objects)
    files = dict(request.tree.files)
    for path, file in marked_files(request, syntaxes).items():
        if file.contacts:
            files[path] = Entry(files[path].mode, objects.add("blob", file.content))
    return dataclasses.replace(request, tree=Tree(objects, files, request.tree.withheld))


def marked_files(request: RunRequest, syntaxes: Sequence[Syntax]) -> dict[str, MarkedFile]:
    """Return each changed file of a traced side that is in one of these languages, with its marks."""
    assert request.comparison, "a traced run has a comparison"
    other_tree = request.comparison.tree
    found = {}
    for path in sorted(request.comparison.changed):
        syntax = syntax_for(path, syntaxes)
        trees = [tree for tree in (request.tree, other_tree) if tree and tree.is_file(path)]
        if not syntax or not request.tree.is_file(path) or any(tree.size(path) > MAX_SOURCE_BYTES for tree in trees):
            continue
        found[path] = mark_file(path, request.tree.read(path), content_in(other_tree, path), syntax)
    return found


def content_in(tree: Tree | None, path: str) -> bytes | None:
    """Return the content of a regular file, or None if there is no tree or no such file."""
    return tree.read(path) if tree and tree.is_file(path) else None


@lru_cache(maxsize=1024)
def mark_file(path: str, own: bytes, other: bytes | None, syntax: Syntax, channel: str = Places().events) -> MarkedFile:
    """Return `own` with a mark wherever it differs in meaning from `other`.

    If it differs outside the functions that can be marked, a mark says that the file was loaded. In a language that
    has no such mark, any function of the file says so.
    """
    own = own.removeprefix(codecs.BOM_UTF8)  # a compiler allows it only at the very start
    change = compare(own, other, syntax)
    name = "exf_" + hashlib.sha256(paths.to_bytes(path)).hexdigest()[:_NAME_DIGITS]
    load_number = len(change.functions)
    marker = Marker(name, load_number + 1, channel)
    marks = _function_marks(change, sorted(change.changed), syntax, marker)
    contacts = {number: Contact(path=path, how="called", name=change.functions[number].name) for number in marks}
    counts_when_compiled = False
    if change.top_level or len(marks) < len(change.changed):
        load_mark = syntax.load_mark(change.root, marker, load_number)
        if load_mark:
            marks[load_number] = load_mark
        else:
            counts_when_compiled = True
            marks = _function_marks(change, range(load_number), syntax, marker)
    for number in marks.keys() - contacts.keys():
        contacts[number] = Contact(path=path, how="loaded")
    insertions = [insertion for mark in marks.values() for insertion in mark]
    content = _with_insertions(own, insertions, syntax.mark_support(change.root, marker)) if marks else own
    by_id = {f"{name}.{number}": contact for number, contact in contacts.items()}
    return MarkedFile(content, by_id, counts_when_compiled)


def _function_marks(
    change: FileChange, numbers: Sequence[int], syntax: Syntax, marker: Marker
) -> dict[int, list[Insertion]]:
    """Return the mark of each of these functions that can have one."""
    marks = {}
    for number in numbers:
        function = change.functions[number]
        mark = syntax.function_mark(function.node, function.attributes, marker, number)
        if mark:
            marks[number] = mark
    return marks


def _with_insertions(source: bytes, marks: list[Insertion], support: list[Insertion]) -> bytes:
    """Return the source with the texts inserted. At the very end the support comes last, and elsewhere first."""
    leading = [insertion for insertion in support if insertion.offset < len(source)]
    trailing = [insertion for insertion in support if insertion.offset >= len(source)]
    parts = []
    position = 0
    for offset, text in sorted([*leading, *marks, *trailing], key=lambda insertion: insertion.offset):
        parts += [source[position:offset], text.encode()]
        position = offset
    return b"".join([*parts, source[position:]])


class _StoreAbove(ObjectStore):
    """A store for new blobs that also gives those of another, which other threads are reading and must not change."""

    def __init__(self, below: ObjectStore) -> None:
        super().__init__(below.hash_format)
        self._below = below

    def size(self, blob: str) -> int:
        return super().size(blob) if blob in self.blobs else self._below.size(blob)

    def chunks(self, blob: str) -> Iterator[bytes]:
        return super().chunks(blob) if blob in self.blobs else self._below.chunks(blob)
