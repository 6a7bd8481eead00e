"""The syntax of JavaScript and TypeScript, with or without JSX. Types have no meaning here, since they never run."""

import json
import re
from collections.abc import Sequence
from types import MappingProxyType

import tree_sitter_javascript
import tree_sitter_typescript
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

_ONLY_TYPES = frozenset(
    {
        *("type_annotation", "asserts_annotation", "type_predicate_annotation", "type_parameters", "type_arguments"),
        *("interface_declaration", "type_alias_declaration", "ambient_declaration", "implements_clause"),
        *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
        *("override_modifier", "abstract"),
    }
)
_PARAMETERS = ("required_parameter", "optional_parameter")
_MEMBERS = ("public_field_definition", "method_definition")
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_CLASSES = ("class", "class_declaration", "abstract_class_declaration", "internal_module")
_NAME_FIELDS = {  # by the type of a node that gives a name to its value
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}
_PLAIN_NAME = re.compile(r"[\w$#.-]+")
_ESCAPE = re.compile(rb"""\\(["'])|(\\.)""", re.DOTALL)
_FIELDS_THAT_RUN = ("name", "type", "main", "module", "browser", "bin", "exports", "imports", "sideEffects", "babel")

# The function is declared at the end of the file, and hoisted. It takes `fs` from the process and not from `require`,
# which a module may lack and a test may mock. Node before 20.16 has only `binding`, whose plain `open` takes
# other arguments from one version to the next.
_SUPPORT = (
    "\n// @ts-ignore\n"
    "function NAME(n) { var f = NAME; if (f[n]) return; f[n] = 1; try {"
    ' var p = globalThis["process"], line = "LINE_START" + n + "LINE_END", d;'
    ' if (p.getBuiltinModule) { var fs = p.getBuiltinModule("fs"); d = fs.openSync("CHANNEL", 1);'
    " fs.writeSync(d, line); fs.closeSync(d); }"
    ' else { var b = p.binding("fs"); d = b.openFileHandle("CHANNEL", 1, 0, undefined, {});'
    ' b.writeString(d.fd, line, null, "utf8", undefined, {}); d.close(); }'
    " } catch (e) {} }\n"
)


def _package_fields_that_run(content: bytes) -> object:
    """Return what of a `package.json` decides which code runs. The order of `exports` does."""
    package = json.loads(content)
    if not isinstance(package, dict):
        raise ValueError("a package.json holds an object")
    scripts = package.get("scripts")
    build = scripts.get("build") if isinstance(scripts, dict) else None
    return json.dumps([build, *(package.get(field) for field in _FIELDS_THAT_RUN)])


class JavaScript(Syntax):
    """JavaScript and JSX."""

    endings: tuple[str, ...] = (".js", ".mjs", ".cjs", ".jsx")
    comments = frozenset({"comment", "html_comment"})
    strings = frozenset({"string", "regex"})
    transparent = frozenset({"parenthesized_expression", "formal_parameters", "type_assertion", *_PARAMETERS, *_CASTS})
    with_semicolons = frozenset({"for_statement"})
    functions = frozenset(
        {
            *("function_declaration", "generator_function_declaration", "method_definition"),
            *("function_expression", "generator_function", "arrow_function"),
        }
    )
    manifests = MappingProxyType({"package.json": _package_fields_that_run})

    def grammar(self) -> object:
        return tree_sitter_javascript.language()

    def is_ignored(self, node: Node, parent: Node) -> bool:
        if node.type == "empty_statement":
            return parent.type in ("program", "statement_block")
        if node.type == "jsx_text":
            return not self.token(node, parent)
        if node.type == "jsx_expression":
            return all(child.type == "comment" for child in node.named_children)
        return node.type in self.comments

    def token(self, node: Node, parent: Node) -> bytes:
        text = super().token(node, parent)
        if node.type == "jsx_text":
            return _jsx_text(text)
        if node.type != "string":
            return text
        content = _ESCAPE.sub(lambda escape: escape[1] or escape[2], text[1:-1])
        is_key = parent.type == "pair" and parent.start_byte == node.start_byte
        return content if is_key else b'"%b"' % content

    def imported(self, node: Node) -> list[str] | None:
        if node.type != "import_statement" or not any(child.type == "import_clause" for child in node.children):
            return None
        source = field_text(node, "source")[1:-1]
        names = []
        for part in descendants(node):
            if part.type == "import_specifier" and not _has_keyword(part, "type"):
                names.append(f"{field_text(part, 'name')} as {field_text(part, 'alias')}")
            elif part.type in ("import_clause", "namespace_import"):
                names += [f"{part.type} {text_of(child)}" for child in part.children if child.type == "identifier"]
        return [f"{name} from {source}" for name in names]

    def scope_name(self, node: Node) -> str | None:
        if node.type in _CLASSES:
            return field_text(node, "name")
        if node.type in _NAME_FIELDS:
            value = node.child_by_field_name("value") or node.child_by_field_name("right")
            if value and value.type == "object":
                return _given_name(node)
        return None

    def function_name(self, function: Node, parent: Node) -> str:
        return field_text(function, "name").strip("\"'") or _given_name(parent) or ANONYMOUS

    def function_mark(self, function: Node, attributes: Sequence[Node], marker: Marker, number: int) -> list[Insertion]:
        call = _call(marker, number)
        body = function.child_by_field_name("body")
        if body and body.type != "statement_block":
            # What looks like an arrow function beside a syntax error may be a type, as in Flow.
            if function.has_error or _is_beside_an_error(function):
                return []
            return [Insertion(body.start_byte, f"({call}, "), Insertion(body.end_byte, ")")]
        block = sound_block(function)
        if not block:
            return []
        leading = _leading_statements(block)
        offset = leading[-1].end_byte if leading else block.children[0].end_byte
        return [Insertion(offset, f";{call};")]

    def load_mark(self, root: Node, marker: Marker, number: int) -> list[Insertion]:
        leading = _leading_statements(root)
        if leading:
            return [Insertion(leading[-1].end_byte, f";{_call(marker, number)};")]
        # Comments that instruct a compiler must stay before the first statement.
        code = [child for child in root.children if child.type not in (*self.comments, "hash_bang_line")]
        return [Insertion(code[0].start_byte, f"{_call(marker, number)};")] if code else []

    def mark_support(self, root: Node, marker: Marker) -> list[Insertion]:
        return [Insertion(root.end_byte, marker.fill(_SUPPORT))]


class TypeScript(JavaScript):
    """TypeScript without JSX, where `<T>x` is a cast."""

    endings: tuple[str, ...] = (".ts", ".mts", ".cts")
    attributes = frozenset({"decorator"})

    def grammar(self) -> object:
        return tree_sitter_typescript.language_typescript()

    def is_ignored(self, node: Node, parent: Node) -> bool:
        if node.type in _ONLY_TYPES:
            return True
        if parent.type in _CASTS:
            return node.start_byte != parent.start_byte
        if node.type in ("accessibility_modifier", "readonly"):
            return parent.type in _MEMBERS  # on a parameter, either makes a property
        if node.type in ("?", "!"):
            return parent.type in (*_PARAMETERS, *_MEMBERS, "variable_declarator")
        if node.type in ("import_statement", "import_specifier", "export_specifier"):
            return _has_keyword(node, "type")
        if node.type == "export_statement":
            return _has_keyword(node, "type") or any(child.type in _ONLY_TYPES for child in node.children)
        if node.type == "class_heritage":
            return node.children[0].type == "implements_clause"
        if node.type == "public_field_definition":
            return _has_keyword(node, "declare") or _has_keyword(node, "abstract")
        return super().is_ignored(node, parent)


class TypeScriptWithJsx(TypeScript):
    """TypeScript with JSX."""

    endings = (".tsx",)

    def grammar(self) -> object:
        return tree_sitter_typescript.language_tsx()


def _call(marker: Marker, number: int) -> str:
    """Return the expression that runs a mark. A function that is sent elsewhere as text finds no support there."""
    return f'typeof {marker.name} === "function" && {marker.name}({number})'


def _jsx_text(text: bytes) -> bytes:
    """Return text as JSX reads it: space around a line's end counts as one space, and only between words."""
    first, *others = text.split(b"\n")
    if not others:
        return first
    lines = [first.rstrip(), *(line.strip() for line in others[:-1]), others[-1].lstrip()]
    return b" ".join(filter(None, lines))


def _has_keyword(node: Node, keyword: str) -> bool:
    return any(child.type == keyword for child in node.children)


def _given_name(node: Node) -> str:
    """Return the name that a declaration, an assignment or a property gives to its value, or "" if there is none."""
    if node.type not in _NAME_FIELDS:
        return ""
    name = field_text(node, _NAME_FIELDS[node.type]).strip("\"'")
    return name if _PLAIN_NAME.fullmatch(name) else ""


def _is_beside_an_error(function: Node) -> bool:
    """Return whether there is a syntax error in the statement that holds a function, or right next to that."""
    statement = function
    while statement.parent and statement.parent.type not in ("program", "statement_block"):
        statement = statement.parent
    return any(node and node.has_error for node in (statement.prev_sibling, statement, statement.next_sibling))


def _leading_statements(block: Node) -> list[Node]:
    """Return the statements that must stay first: directives such as "use strict", and a call of `super`."""
    leading = []
    for statement in block.named_children:
        if statement.type in ("comment", "hash_bang_line"):
            continue
        if statement.type != "expression_statement":
            break
        expression = statement.named_children[0]
        if expression.type != "string" and field_text(expression, "function") != "super":
            break
        leading.append(statement)
    return leading


SYNTAXES: tuple[Syntax, ...] = (JavaScript(), TypeScript(), TypeScriptWithJsx())
