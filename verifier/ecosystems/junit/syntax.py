"""The syntax of Java, C and C++."""

import re
from collections.abc import Sequence
from types import MappingProxyType

import tree_sitter_c
import tree_sitter_cpp
import tree_sitter_java
from tree_sitter import Node

from verifier.ecosystems.file_meaning import tokens_of
from verifier.ecosystems.layered.syntax import (
    Insertion,
    Marker,
    Syntax,
    descendants,
    field_text,
    sound_block,
    text_of,
)

_JAVA_TYPES = (
    *("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    *("annotation_type_declaration", "enum_constant"),
)
_ANNOTATIONS_WITHOUT_EFFECT = ("Override", "SuppressWarnings", "SafeVarargs", "FunctionalInterface")
_POM_DESCRIPTION = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(version|description|url|developers|contributors|licenses|scm)>.*?(?:</\1>|\Z)", re.DOTALL
)

# A second class in the file, in the Java of any version.
_JAVA_SUPPORT = """
final class NAME {
    private static final boolean[] SEEN = new boolean[COUNT];

    private NAME() {}

    static void mark(int number) {
        if (SEEN[number]) {
            return;
        }
        SEEN[number] = true;
        try {
            java.io.OutputStream pipe = new java.io.FileOutputStream("CHANNEL", true);
            pipe.write(("LINE_START" + number + "LINE_END").getBytes("US-ASCII"));
            pipe.close();
        } catch (java.lang.Exception ignored) {
            return;
        }
    }
}
"""

# It includes no header, since the file may still have to define the macros that choose what headers declare. The
# function is weak and not static, since C forbids an inline function to call a static one. Each guard macro is tested
# once, or a build with -Werror=unused-macros would fail.
_C_SUPPORT = """\
#if !defined(NAME_defined) && !defined(__ASSEMBLER__)
#define NAME_defined
#ifdef NAME_defined
#endif
extern int NAME_open(const char *, int, ...) __asm__("open");
extern int NAME_print(int, const char *, ...) __asm__("dprintf");
extern int NAME_close(int) __asm__("close");
extern int *NAME_errno(void) __asm__("__errno_location");
int NAME(int) __attribute__((weak, visibility("hidden")));
int NAME(int exf_number) {
    static char exf_seen[COUNT];
    if (!__atomic_load_n(&exf_seen[exf_number], __ATOMIC_RELAXED)) {
        int exf_errno = *NAME_errno();
        int exf_pipe = NAME_open("CHANNEL", 1);
        __atomic_store_n(&exf_seen[exf_number], 1, __ATOMIC_RELAXED);
        if (exf_pipe >= 0) {
            NAME_print(exf_pipe, "LINE_START%dLINE_END", exf_number);
            NAME_close(exf_pipe);
        }
        *NAME_errno() = exf_errno;
    }
    return 0;
}
#endif
#line 1
"""
_C_LOAD_MARK = """

#if !defined(NAME_loads) && !defined(__ASSEMBLER__)
#define NAME_loads
#ifdef NAME_loads
#endif
static void __attribute__((constructor)) NAME_load(void) { NAME(NUMBER); }
#endif
"""
_INCLUDE_GUARD = re.compile(
    rb"^[ \t]*#[ \t]*(pragma[ \t]+once|ifndef[ \t]+(\w++).*+\s*#[ \t]*define[ \t]+\2[ \t1]*\r?$)", re.MULTILINE
)
_FORBIDS_A_MARK = re.compile(rb"constexpr|consteval|naked|__device__|__global__|\bpure\b|\(\(_*const", re.IGNORECASE)
_CPP_SCOPES = ("class_specifier", "struct_specifier", "union_specifier", "namespace_definition")


def _pom_without_description(content: bytes) -> object:
    """Return the words of a `pom.xml`, without comments, versions and what only describes the project."""
    return _POM_DESCRIPTION.sub(b"", content).replace(b"<", b" <").replace(b">", b"> ").split()


class Java(Syntax):
    """Java. A lambda is part of what holds it."""

    endings = (".java",)
    comments = frozenset({"line_comment", "block_comment"})
    strings = frozenset({"string_literal", "character_literal"})
    transparent = frozenset({"parenthesized_expression", "modifiers", "enum_body_declarations"})
    with_semicolons = frozenset({"for_statement", "if_statement", "while_statement"})
    functions = frozenset({"method_declaration", "constructor_declaration", "compact_constructor_declaration"})
    manifests = MappingProxyType({"pom.xml": _pom_without_description})

    def grammar(self) -> object:
        return tree_sitter_java.language()

    def is_ignored(self, node: Node, parent: Node) -> bool:
        if node.type in ("marker_annotation", "annotation"):
            return field_text(node, "name") in _ANNOTATIONS_WITHOUT_EFFECT
        return node.type in self.comments

    def imported(self, node: Node) -> list[str] | None:
        if node.type != "import_declaration":
            return None
        return ["".join(text_of(child) for child in node.children if child.type not in self.comments)]

    def scope_name(self, node: Node) -> str | None:
        return field_text(node, "name") if node.type in _JAVA_TYPES else None

    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        block = sound_block(function)
        if not block:
            return []
        first = [child for child in block.children if child.type in ("{", "explicit_constructor_invocation")]
        return [Insertion(first[-1].end_byte, f" {marker.name}.mark({number});")]

    def mark_support(self, root: Node, marker: Marker) -> list[Insertion]:
        return [Insertion(root.end_byte, marker.fill(_JAVA_SUPPORT))]


class C(Syntax):
    """C, for compilers that have GCC's extensions. Macros are not expanded, so many files have syntax errors."""

    endings: tuple[str, ...] = (".c",)
    strings = frozenset({"string_literal", "raw_string_literal", "char_literal", "system_lib_string"})
    transparent = frozenset({"parenthesized_expression"})
    with_semicolons = frozenset({"for_statement"})
    functions = frozenset({"function_definition"})

    def grammar(self) -> object:
        return tree_sitter_c.language()

    def token(self, node: Node, parent: Node) -> bytes:
        text = super().token(node, parent)
        if node.type == "preproc_arg":  # the grammar leaves a macro's text as it is, comments and all
            return b" ".join(tokens_of("macro.c", text.replace(b"\\\n", b" "))).strip()
        if node.type.startswith("#"):
            return node.type.encode()
        return text

    def imported(self, node: Node) -> list[str] | None:
        is_system_header = node.type == "preproc_include" and field_text(node, "path").startswith("<")
        return [field_text(node, "path")] if is_system_header else None

    def scope_name(self, node: Node) -> str | None:
        return field_text(node, "name") if node.type in _CPP_SCOPES else None

    def function_name(self, function: Node, parent: Node) -> str:
        declarator = _function_declarator(function)
        return field_text(declarator or function, "declarator").replace("::", ".")

    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        block = sound_block(function)
        if not block or not _function_declarator(function):  # the parser takes `class EXPORT Name {` for a function
            return []
        head = (function.text or b"")[: block.start_byte - function.start_byte]
        if _FORBIDS_A_MARK.search(head) or _follows_an_unknown_word(function):
            return []
        # A declaration, since old C allows no statement before those of the function.
        mark = f" __attribute__((unused)) int {marker.name}_{number} = {marker.name}({number});"
        return [Insertion(block.children[0].end_byte, mark)]

    def load_mark(self, root: Node, marker: Marker, number: int) -> list[Insertion]:
        """Return a mark for a file that stands by itself. Any other may be included in the middle of a declaration."""
        has_functions = any(node.type in self.functions for node in descendants(root))
        if not has_functions and not _INCLUDE_GUARD.search(root.text or b""):
            return []
        return [Insertion(root.end_byte, marker.fill(_C_LOAD_MARK, number))]

    def mark_support(self, root: Node, marker: Marker) -> list[Insertion]:
        return [Insertion(0, marker.fill(_C_SUPPORT))]


class Cpp(C):
    """C++, and headers, which may be in either language. A lambda is part of what holds it."""

    endings = (".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")

    def grammar(self) -> object:
        return tree_sitter_cpp.language()


def _function_declarator(function: Node) -> Node | None:
    """Return the part of a definition that has the function's name and its parameters."""
    declarator = function.child_by_field_name("declarator")
    if declarator is None:
        return None
    return next((node for node in descendants(declarator) if node.type == "function_declarator"), None)


def _follows_an_unknown_word(function: Node) -> bool:
    """Return whether the parser split off words before a function, such as a macro that stands for `constexpr`."""
    before = function.prev_sibling
    return bool(before and before.has_error and _FORBIDS_A_MARK.search(before.text or b""))


SYNTAXES: tuple[Syntax, ...] = (Java(), C(), Cpp())
