"""The syntax of Go."""

import re
from collections.abc import Sequence
from functools import lru_cache
from types import MappingProxyType

import tree_sitter_go
from tree_sitter import Node

from verifier.ecosystems.layered.syntax import (
    ANONYMOUS,
    Insertion,
    Marker,
    Syntax,
    descendants,
    field_text,
    sound_block,
    text_of,
)

_DIRECTIVE = re.compile(rb"//(go:(?!generate|fix)|export )|// ?\+build ")
_ABOUT_OTHER_MODULES = re.compile(rb"(?m)^\s*(require|replace|exclude|retract|tool|toolchain)\b\s*(\([^)]*\)|.*)")

# The imports go on the line of the package clause. The flags are atomic, so that the race detector finds nothing.
_IMPORTS = '; import NAME_syscall "syscall"; import NAME_atomic "sync/atomic"; import NAME_strconv "strconv"'
_SUPPORT = """
var NAME_seen [COUNT]uint32

func NAME(number int) bool {
	if NAME_atomic.LoadUint32(&NAME_seen[number]) == 0 && NAME_atomic.SwapUint32(&NAME_seen[number], 1) == 0 {
		if pipe, err := NAME_syscall.Open("CHANNEL", NAME_syscall.O_WRONLY|NAME_syscall.O_CLOEXEC, 0); err == nil {
			NAME_syscall.Write(pipe, []byte("LINE_START"+NAME_strconv.Itoa(number)+"LINE_END"))
			NAME_syscall.Close(pipe)
		}
	}
	return true
}
"""


def _lines_that_count(content: bytes) -> object:
    """Return the words of a `go.mod` or a `go.work`, without comments and without what only concerns other modules.

    A test's new dependency changes those lines too, and that must not pass for a change that the test reached.
    """
    without_comments = re.sub(rb"//.*", b"", content)
    return _ABOUT_OTHER_MODULES.sub(b"", without_comments).split()


class Go(Syntax):
    """Go. A comment counts if it instructs the compiler, or is the C code of cgo."""

    endings = (".go",)
    strings = frozenset({"interpreted_string_literal", "raw_string_literal", "rune_literal"})
    transparent = frozenset({"parenthesized_expression", "statement_list"})
    with_semicolons = frozenset({"for_clause"})
    functions = frozenset({"function_declaration", "method_declaration", "func_literal"})
    manifests = MappingProxyType(
        {
            "go.mod": _lines_that_count,
            "go.work": _lines_that_count,
            "go.sum": lambda content: None,  # it only checks what go.mod asks for
            "go.work.sum": lambda content: None,
        }
    )

    def grammar(self) -> object:
        return tree_sitter_go.language()

    def is_ignored(self, node: Node, parent: Node) -> bool:
        if node.type != "comment":
            return False
        if _DIRECTIVE.match(node.text or b""):
            return False
        return not (parent.type == "source_file" and node in _cgo_preamble(parent))

    def imported(self, node: Node) -> list[str] | None:
        if node.type != "import_declaration":
            return None
        specs = [spec for spec in descendants(node) if spec.type == "import_spec"]
        if any(field_text(spec, "name") == "_" for spec in specs):  # imported for what its `init` does
            return None
        return [f"{field_text(spec, 'name')} {field_text(spec, 'path')}" for spec in specs]

    def function_name(self, function: Node, parent: Node) -> str:
        name = field_text(function, "name") or ANONYMOUS
        receiver = function.child_by_field_name("receiver")
        types = [node for node in descendants(receiver) if node.type == "type_identifier"] if receiver else []
        return f"{text_of(types[0])}.{name}" if types else name

    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        block = sound_block(function)
        return [Insertion(block.children[0].end_byte, f" {marker.name}({number});")] if block else []

    def load_mark(self, root: Node, marker: Marker, number: int) -> list[Insertion]:
        return [Insertion(root.end_byte, f"\nvar _ = {marker.name}({number})\n")]

    def mark_support(self, root: Node, marker: Marker) -> list[Insertion]:
        clauses = [child for child in root.children if child.type == "package_clause"]
        if not clauses:  # the file is a template or the like, and no compiler sees it as it is
            return []
        return [
            Insertion(clauses[0].end_byte, marker.fill(_IMPORTS)),
            Insertion(root.end_byte, marker.fill(_SUPPORT)),
        ]


@lru_cache(maxsize=4)
def _cgo_preamble(root: Node) -> set[Node]:
    """Return the comments that stand right above `import "C"`."""
    preamble = set()
    comments = []
    for node in root.named_children:
        if node.type == "comment":
            comments.append(node)
            continue
        if node.type == "import_declaration" and text_of(node).split() == ["import", '"C"']:
            preamble.update(comments)
        comments = []
    return preamble


SYNTAXES: tuple[Syntax, ...] = (Go(),)
