"""Let the tests compile on a side that lacks a name, at the cost of only the tests that use it (spec §26.7).

A function that uses such a name gets a body that exits with a status which stands for the name. So a test that needs
the function, directly or not, can neither pass nor fail in an ordinary way.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node

from exhibit_format.git.trees import Tree
from exhibit_format.rules.rust.items import parse_file, spans_of_tests
from exhibit_format.rules.rust.module_files import is_source
from verifier.ecosystems.rust.manifests import with_files
from verifier.ecosystems.rust.syntax import SYNTAXES

_STATUSES = range(160, 250)  # no signal, panic or shell gives these
# The compiler's codes for an import, path, type, trait, field, variant or associated item that does not exist.
_CODES = re.compile(r"E0(026|405|407|412|422|425|432|433|437|438|531|559|560|576|603|609)")
# These have no code, or share theirs with errors of other kinds.
_WORDINGS = re.compile(r"cannot find (derive macro|macro|attribute) |no (method|variant|function|associated) ")
_QUOTED = re.compile(r"`([^`]+)`")


class Place(Struct, frozen=True):
    """Bytes of a file of the tree."""

    file: str
    line: int
    start: int
    end: int


class CompileError(Struct, frozen=True):
    """One of the compiler's errors."""

    code: str
    message: str
    places: tuple[Place, ...]


class MissingName(NamedTuple):
    """A name that test code uses and the side lacks."""

    name: str
    place: Place


class _Edit(NamedTuple):
    start: int
    end: int
    text: bytes = b""


def missing_names(errors: Sequence[CompileError], tree: Tree, is_test_file: Callable[[str], bool]) -> list[MissingName]:
    """Return each use of a name that does not exist, if it is test code that uses it."""
    found = []
    for error in errors:
        quoted = _QUOTED.findall(error.message)
        if not quoted or not (_CODES.fullmatch(error.code) or _WORDINGS.match(error.message)):
            continue
        names_the_owner_first = error.code in ("E0026", "E0559", "E0560")
        name = quoted[-1] if names_the_owner_first else quoted[0]
        found += [MissingName(name, place) for place in error.places if _is_test_code(place, tree, is_test_file)]
    return found


def status_for(name: str, names: Sequence[str]) -> int:
    """Return the exit status that stands for one of the missing `names`. If they are many, the last ones share one."""
    return _STATUSES[min(names.index(name), len(_STATUSES) - 1)]


def without_uses(tree: Tree, missing: Sequence[MissingName], names: Sequence[str]) -> Tree | None:
    """Return the tree without these uses, or None if one is where nothing can be left out safely, as in a type."""
    by_file = defaultdict(list)
    for each in missing:
        by_file[each.place.file].append(each)
    contents = {}
    for file, uses in by_file.items():
        source = tree.read(file)
        root = SYNTAXES[0].parse(source)
        edits: dict[int, _Edit] = {}
        for use in uses:
            edit = _edit_for(root, use.place, status_for(use.name, names))
            if edit is None:
                return None
            edits.setdefault(edit.start, edit)
        contents[file] = _edited(source, sorted(edits.values()))
    return with_files(tree, contents)


def _is_test_code(place: Place, tree: Tree, is_test_file: Callable[[str], bool]) -> bool:
    if not is_source(tree, place.file):
        return False
    if is_test_file(place.file):
        return True
    scope = parse_file(tree.read(place.file))
    return scope is not None and any(start <= place.start < end for start, end in spans_of_tests(scope))


def _edit_for(root: Node, place: Place, status: int) -> _Edit | None:
    """Return the edit that takes out the function's body, the imported name, or the macro's call around a place."""
    around: list[Node] = []  # outermost first
    node = root.descendant_for_byte_range(place.start, place.end)
    while node:
        around.insert(0, node)
        node = node.parent
    for depth, node in enumerate(around):
        if node.type == "function_item":
            body = node.child_by_field_name("body")
            if body is None or body.start_byte > place.start:
                return None
            exit_call = b"{ extern crate std as exf_std; exf_std::process::exit(%d) }" % status
            return _Edit(body.start_byte, body.end_byte, exit_call)
        if node.type == "use_declaration":
            return _without_import(around[depth:])
        if node.type == "macro_invocation" and around[depth - 1].type == "expression_statement":
            return _without_item(around[depth - 1])
        if node.type == "macro_invocation" and around[depth - 1].type in ("source_file", "declaration_list"):
            return _without_item(node)
    return None


def _without_import(around: Sequence[Node]) -> _Edit:
    """Return the edit that takes out the innermost member of a list of imports, or else the whole declaration."""
    for node in reversed(around):
        if node.is_named and node.parent and node.parent.type == "use_list":
            following = node.next_sibling
            has_comma = following is not None and following.type == ","
            return _Edit(node.start_byte, following.end_byte if following and has_comma else node.end_byte)
    return _without_item(around[0])


def _without_item(item: Node) -> _Edit:
    """Return the edit that takes out an item, with its attributes and its semicolon."""
    first = item
    while first.prev_sibling and first.prev_sibling.type in ("attribute_item", *SYNTAXES[0].comments):
        if (first.prev_sibling.text or b"").startswith((b"//!", b"/*!")):
            break
        first = first.prev_sibling
    following = item.next_sibling
    last = following if following and following.text == b";" else item
    return _Edit(first.start_byte, last.end_byte)


def _edited(source: bytes, edits: Sequence[_Edit]) -> bytes:
    """Return the source after edits that are in order. Every line keeps its number."""
    parts = []
    position = 0
    for edit in edits:
        if edit.start >= position:
            parts += [source[position : edit.start], edit.text, b"\n" * source.count(b"\n", edit.start, edit.end)]
            position = edit.end
    return b"".join([*parts, source[position:]])
