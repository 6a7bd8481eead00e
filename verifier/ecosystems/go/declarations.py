"""Describe where a test file's declarations lie, so that a build can do without those that need a missing name."""

from collections.abc import Iterator

from tree_sitter import Node

from verifier.ecosystems.go.written_tests import parsed
from verifier.ecosystems.layered.syntax import descendants, field_text, text_of

_FUNCTIONS = ("function_declaration", "method_declaration")
_GROUPS = ("var_declaration", "const_declaration", "type_declaration")
_SPECIFICATIONS = ("var_spec", "const_spec", "type_spec", "type_alias")
_CALLS_WITHOUT_EFFECT = frozenset(
    {"append", "len", "make", "new", "string", "byte", "rune", "int", "int64", "uint", "uint64", "float64"}
    | {"errors.New", "fmt.Errorf", "fmt.Sprintf", "regexp.MustCompile", "strings.Repeat", "time.Date"}
)


def describe_test_file(source: bytes) -> dict[str, object]:
    """Return what `guest/missing_names.py` needs to know about a file. Offsets count bytes, and lines start at 1."""
    package_end = 0
    imports = []
    declarations = []
    for node in parsed(source).named_children:
        if node.type == "package_clause":
            package_end = node.end_byte
        elif node.type == "import_declaration":
            imports += [_import(each) for each in descendants(node) if each.type == "import_spec"]
        elif node.type in (*_FUNCTIONS, *_GROUPS):
            declarations.append(_declaration(node))
    return {"package_end": package_end, "imports": imports, "declarations": declarations}


def _import(node: Node) -> dict[str, object]:
    return {"path": field_text(node, "path")[1:-1], "name": field_text(node, "name"), "span": node.byte_range}


def _declaration(node: Node) -> dict[str, object]:
    body = node.child_by_field_name("body") if node.type in _FUNCTIONS else None
    return {
        "span": node.byte_range,
        "first_line": node.start_point.row + 1,
        "last_line": node.end_point.row + 1,
        "body": body.byte_range if body else None,
        "body_line": body.start_point.row + 1 if body else None,
        "names": _declared_names(node),
        "is_removable": node.type != "var_declaration" or not any(_calls_with_effect(node)),
    }


def _declared_names(node: Node) -> list[str]:
    if node.type in _FUNCTIONS:
        return [field_text(node, "name")]
    specifications = [each for each in _outside_functions(node) if each.type in _SPECIFICATIONS]
    return [text_of(name) for each in specifications for name in each.children_by_field_name("name")]


def _calls_with_effect(node: Node) -> Iterator[Node]:
    """Yield the calls that run when the package is loaded, and that other tests might depend on."""
    for each in _outside_functions(node):
        if each.type != "call_expression":
            continue
        function = field_text(each, "function")
        is_conversion_to_pointer = function.startswith("(*")
        if function not in _CALLS_WITHOUT_EFFECT and not is_conversion_to_pointer:
            yield each


def _outside_functions(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        if current.type != "func_literal":
            waiting.extend(current.named_children)
