"""The syntax of Rust. What a macro is given is not parsed, so a function in it is part of what holds the macro."""

import re
import tomllib
from collections.abc import Sequence
from types import MappingProxyType

import tree_sitter_rust
from tree_sitter import Node

from verifier.ecosystems.layered.syntax import Insertion, Marker, Syntax, field_text, sound_block, text_of

_ATTRIBUTES = ("attribute_item", "inner_attribute_item")
# Documentation, and instructions to lints and formatters.
_WITHOUT_EFFECT = re.compile(r"#!?\[\s*(doc|allow|warn|expect|deny|forbid|must_use|rustfmt|cfg_attr\(\s*docsrs)\b")
_FOR_TESTS = re.compile(r"#\[(cfg\(test\)|cfg\(all\(test,.*|(\w+::)*test(\(.*)?)\]")
_FORBIDS_A_MARK = re.compile(r"\b(const|const_fn|naked|no_panic)\b")
_PACKAGE_FIELDS_THAT_RUN = ("name", "edition", "build", "links", "resolver")

# `extern crate` gives `std` to a crate without it. The attribute keeps the lint about such items quiet.
_MARK = (
    " { #[doc(hidden)] extern crate std as exf_std;"
    " static EXF_SEEN: exf_std::sync::atomic::AtomicBool = exf_std::sync::atomic::AtomicBool::new(false);"
    " if !EXF_SEEN.load(exf_std::sync::atomic::Ordering::Relaxed) {"
    " EXF_SEEN.store(true, exf_std::sync::atomic::Ordering::Relaxed);"
    ' if exf_std::fs::write("CHANNEL", "LINE_STARTNUMBERLINE_END").is_err() {} } };'
)


def _manifest_without_description(content: bytes) -> object:
    """Return what a `Cargo.toml` says, without what only describes the package."""
    manifest = tomllib.loads(content.decode())
    for table in (manifest, manifest.get("workspace")):
        if not isinstance(table, dict):
            continue
        for key in ("badges", "lints", "metadata", "profile", "dev-dependencies"):
            table.pop(key, None)
        if isinstance(table.get("package"), dict):
            table["package"] = [table["package"].get(field) for field in _PACKAGE_FIELDS_THAT_RUN]
    return manifest


class Rust(Syntax):
    """Rust. A closure is part of the function that holds it."""

    endings = (".rs",)
    comments = frozenset({"line_comment", "block_comment"})
    strings = frozenset({"string_literal", "raw_string_literal", "char_literal"})
    transparent = frozenset({"parenthesized_expression"})
    with_semicolons = frozenset({"token_tree", "token_tree_pattern", "token_repetition", "array_expression"})
    functions = frozenset({"function_item"})
    attributes = frozenset({"attribute_item"})
    manifests = MappingProxyType({"Cargo.toml": _manifest_without_description, "Cargo.lock": lambda content: None})

    def grammar(self) -> object:
        return tree_sitter_rust.language()

    def is_ignored(self, node: Node, parent: Node) -> bool:
        if node.type in _ATTRIBUTES:
            return bool(_WITHOUT_EFFECT.match(text_of(node)))
        if node.type == ",":
            return parent.type == "match_arm"
        return node.type in self.comments

    def token(self, node: Node, parent: Node) -> bytes:
        text = super().token(node, parent)
        if node.type == "string_literal":  # a backslash at a line's end takes the next line's indentation with it
            return re.sub(rb"\\\n\s*|(\\.)", lambda escape: escape[1] or b"", text)
        return text

    def hidden_text(self, node: Node) -> bytes:
        if node.type not in ("token_repetition", "token_repetition_pattern"):
            return b""
        return b"".join((node.text or b"").rpartition(b")")[2].split())  # the separator, as in `$(...),*`

    def is_test_code(self, node: Node, attributes: Sequence[Node]) -> bool:
        if not node.type.endswith(("_item", "use_declaration")):  # a statement is part of the product's function
            return False
        return any(_FOR_TESTS.fullmatch("".join(text_of(attribute).split())) for attribute in attributes)

    def imported(self, node: Node) -> list[str] | None:
        argument = node.child_by_field_name("argument") if node.type == "use_declaration" else None
        if argument is None or node.children[0].type == "visibility_modifier":
            return None
        names = []
        waiting = [("", argument)]
        while waiting:
            prefix, tree = waiting.pop()
            if tree.type == "scoped_use_list":
                waiting.append((f"{prefix}{field_text(tree, 'path')}::", tree.named_children[-1]))
            elif tree.type == "use_list":
                waiting += [(prefix, item) for item in tree.named_children if item.type not in self.comments]
            else:
                names.append("".join(f"{prefix}{text_of(tree)}".split()).removesuffix("::self"))
        return names

    def scope_name(self, node: Node) -> str | None:
        if node.type == "impl_item":
            implementer, trait = field_text(node, "type"), field_text(node, "trait")
            return f"{implementer}.{trait}" if trait else implementer
        return field_text(node, "name") if node.type in ("mod_item", "trait_item") else None

    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        block = sound_block(function)
        modifiers = [child for child in function.children if child.type == "function_modifiers"]
        if not block or any(_FORBIDS_A_MARK.search(text_of(node)) for node in (*attributes, *modifiers)):
            return []
        offset = block.children[0].end_byte
        for child in block.named_children:  # inner attributes and inner documentation must stay first
            if child.type == "inner_attribute_item" or child.child_by_field_name("inner"):
                offset = child.end_byte
            elif child.type not in self.comments:
                break
        return [Insertion(offset, marker.fill(_MARK, number))]


SYNTAXES: tuple[Syntax, ...] = (Rust(),)
