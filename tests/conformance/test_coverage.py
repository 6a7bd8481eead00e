"""Every MUST of the specification has a tag, and every tag, limit and reason code has a vector or a named test."""

import ast
import re
import tomllib

from conformance.generator.tables import LIMIT, SPEC, STATUS
from conformance.suite import load_vectors

ROOT = SPEC.parent
PAGES = {path.name: path.read_text(encoding="utf-8") for path in SPEC.glob("*.md")}
TAG = re.compile(r"\*\*\[([A-Z]+\d+)\]\*\*")
TAGS = set(TAG.findall("".join(PAGES.values())))
ELSEWHERE = tomllib.loads((ROOT / "conformance" / "tested_elsewhere.toml").read_text(encoding="utf-8"))
COVERED = {rule for vector in load_vectors() for rule in vector.rules}


def untagged_musts(page):
    """Paragraphs, list items and table rows that say MUST, have no tag, and do not lead into a tagged list."""
    blocks = re.split(r"\n\n+|\n(?=- |\d+\. |\|)", page)
    return [
        block
        for block, following in zip(blocks, [*blocks[1:], ""], strict=True)
        if "MUST" in block
        and "RFC 2119" not in block
        and not TAG.search(block)
        and not (block.endswith(":") and TAG.match(following.removeprefix("- ")))
    ]


def test_a_must_without_a_tag_is_found():
    page = "It MUST be:\n\n- **[Z1]** A MUST\n  or MUST NOT.\n- B MUST.\n\nC MUST:\n\n| **[Z2]** | MUST |\n| D MUST |"
    assert untagged_musts(page) == ["- B MUST.", "C MUST:", "| D MUST |"]


def test_every_must_has_a_tag():
    assert [(name, block) for name, page in PAGES.items() for block in untagged_musts(page)] == []


def test_every_tag_has_a_vector_or_a_named_test():
    assert TAGS - COVERED - ELSEWHERE.keys() == set(), "add a vector, or a line in conformance/tested_elsewhere.toml"


def test_only_rules_of_the_specification_are_cited():
    assert (COVERED | ELSEWHERE.keys()) - TAGS - LIMIT.keys() == set()


def test_every_limit_has_a_vector_at_it_and_one_past_it():
    for limit in LIMIT.keys() - ELSEWHERE.keys():
        assert len({each.expect["reason"] for each in load_vectors() if limit in each.rules}) > 1, limit


def test_every_reason_code_of_steps_1_to_15_is_the_answer_to_a_vector():
    answers = {vector.expect["reason"] or "ok" for vector in load_vectors()}
    steps = PAGES["verification.md"].partition("## 9.")[2] + PAGES["flip.md"]
    assert {code for code in STATUS if f"`{code}`" in steps} - answers == set()


def test_the_named_tests_exist():
    for rule, tests in ELSEWHERE.items():
        assert tests, rule
        for test in tests:
            path, _, name = test.partition("::")
            module = ast.parse((ROOT / path).read_bytes())
            assert name in {node.name for node in module.body if isinstance(node, ast.FunctionDef)}, f"{rule}: {test}"
