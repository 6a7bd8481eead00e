"""Find the tests that a module spells out, in the styles of node:test, vitest, jest and mocha."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from exhibit_format.model.test_ids import SEPARATOR
from verifier.ecosystems.layered.syntax import MAX_SOURCE_BYTES, field_text, syntax_for, text_of
from verifier.ecosystems.node.syntax import SYNTAXES

_MODIFIERS = r"(\.(only|skip|todo|concurrent|sequential|failing|fails|(skipIf|runIf)\(.*\)))*"
_GROUP = re.compile(rf"([fx]?describe|x?context|suite|test\.describe){_MODIFIERS}", re.DOTALL)
_TEST = re.compile(rf"([fx]?it|x?test|x?specify){_MODIFIERS}", re.DOTALL)
_TABLE = re.compile(r"(describe|suite|it|test)(\.\w+)*\.(each|for)\b")
_FUNCTIONS = ("arrow_function", "function_expression")
_STRAIGHT_THROUGH = ("program", "statement_block", "expression_statement", "await_expression", "unary_expression")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_ESCAPE = re.compile(r"\\(?:u\{([\da-f]{1,5})\}|u([\da-f]{4})|x([\da-f]{2})|(.))", re.IGNORECASE | re.DOTALL)
_MAX_NAME_CHARACTERS = 300


@dataclass
class Outline:
    """A module's tests and groups, by selector. `computed` has the groups that also hold tests with no written name."""

    tests: dict[str, Node] = field(default_factory=dict)
    groups: list[Node] = field(default_factory=list)
    computed: dict[str, list[Node]] = field(default_factory=dict)


def written_tests(path: str, source: bytes) -> Mapping[str, Node]:
    """Return the call that declares each test whose name is written out, by the test's id."""
    return outline(path, source).tests


def outline(path: str, source: bytes) -> Outline:
    """Return what a module declares. A test in a loop, a condition or a helper counts as computed."""
    found = Outline()
    syntax = syntax_for(path, SYNTAXES)
    if syntax is None or len(source) > MAX_SOURCE_BYTES:
        return found
    root = syntax.parse(source)
    counts: Counter[str] = Counter()
    waiting = [(root, path, root, True)]  # a node, the selector and the body of its group, and whether it runs once
    while waiting:
        node, selector, group, runs_once = waiting.pop()
        callee = field_text(node, "function") if node.type == "call_expression" else ""
        is_test, is_group = _TEST.fullmatch(callee), _GROUP.fullmatch(callee)
        if not (is_test or is_group or _TABLE.match(callee)):
            stays_once = runs_once and node.type in _STRAIGHT_THROUGH
            waiting += [(child, selector, group, stays_once) for child in reversed(node.named_children)]
            continue
        name, body = _name_and_body(node)
        if name is None or not runs_once or not (is_test or is_group):
            bodies = found.computed.setdefault(selector, [])
            if group not in bodies:
                bodies.append(group)
        elif is_test:
            test = f"{selector}{SEPARATOR}{spelled(name)}"
            counts[test] += 1
            found.tests[test if counts[test] == 1 else f"{test} #{counts[test]}"] = node
        elif body:
            found.groups.append(node)
            waiting.append((body, f"{selector}{SEPARATOR}{spelled(name)}", body, True))
    return found


def spelled(name: str) -> str:
    """Return a name as it stands in an id. `guest/probe.cjs` does the same."""
    name = re.sub("[\x00-\x1f\x7f\ud800-\udfff]", " ", name[:_MAX_NAME_CHARACTERS])
    return re.sub(r":(?=:|\Z)", ": ", name.replace("[", "(").replace("]", ")"))


def _name_and_body(call: Node) -> tuple[str | None, Node | None]:
    """Return a call's first argument if that is plain text, and the body of the function that it is given."""
    arguments = call.child_by_field_name("arguments")
    values = [child for child in arguments.named_children if child.type != "comment"] if arguments else []
    function = next((value for value in values if value.type in _FUNCTIONS), None)
    body = function.child_by_field_name("body") if function else None
    if not values or values[0].type not in ("string", "template_string"):
        return None, body
    if any(part.type == "template_substitution" for part in values[0].children):
        return None, body
    text = _ESCAPE.sub(_unescaped, text_of(values[0])[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"), body  # joins surrogate pairs


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if digits else _ESCAPES.get(escape[4], escape[4])
