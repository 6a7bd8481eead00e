"""Find the tests that are written in a Java file, for JUnit 3, 4 and 5."""

from collections.abc import Iterator

from tree_sitter import Node

from exhibit_format.model.test_ids import TestId
from verifier.ecosystems.junit.syntax import Java
from verifier.ecosystems.layered.syntax import field_text, text_of

JAVA = Java()

_TEST_ANNOTATIONS = ("Test", "TestFactory", "TestTemplate", "Theory")  # or a name that ends so, as ParameterizedTest
_HOOK_PREFIXES = ("Before", "After")


def written_tests(path: str, source: bytes) -> dict[str, Node]:
    """Return the method of each test, by its selector. A file in another language has none."""
    tests = {}
    for class_name, declaration in _classes_in(JAVA.parse(source), "") if path.endswith(".java") else ():
        for member in _members(declaration):
            if member.type == "method_declaration" and _is_test(member, declaration):
                tests[str(TestId.of(path, class_name, field_text(member, "name")))] = member
    return tests


def top_class(source: bytes, name: str) -> Node | None:
    """Return the declaration of the class that a file is named for, if it has one."""
    return next((node for class_name, node in _classes_in(JAVA.parse(source), "") if class_name == name), None)


def modifiers_of(declaration: Node) -> list[Node]:
    """Return the keywords and annotations before a class or a method."""
    return [each for child in declaration.children if child.type == "modifiers" for each in child.children]


def _classes_in(node: Node, outer: str) -> Iterator[tuple[str, Node]]:
    """Yield each class in a file or in a class, at any depth, with a name such as `Outer.Inner`."""
    for child in _members(node) if outer else node.named_children:
        if child.type == "class_declaration":
            name = outer + field_text(child, "name")
            yield name, child
            yield from _classes_in(child, f"{name}.")


def _members(declaration: Node) -> list[Node]:
    body = declaration.child_by_field_name("body")
    return body.named_children if body else []


def _is_test(method: Node, declaration: Node) -> bool:
    modifiers = modifiers_of(method)
    annotations = [field_text(each, "name").rpartition(".")[2] for each in modifiers]
    if any(name.endswith(_TEST_ANNOTATIONS) and not name.startswith(_HOOK_PREFIXES) for name in annotations):
        return True
    # JUnit 3 goes by the name, in a subclass of its TestCase.
    is_public = any(text_of(each) == "public" for each in modifiers)
    has_test_signature = field_text(method, "name").startswith("test") and field_text(method, "parameters") == "()"
    return is_public and has_test_signature and bool(field_text(declaration, "superclass"))
