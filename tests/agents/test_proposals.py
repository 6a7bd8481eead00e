"""Finding the test in an agent's answer, and choosing its place."""

import pytest

from exhibit_format.git.objects import ObjectStore
from exhibit_format.git.trees import FILE, SYMLINK, Entry, Tree
from verifier.agents.investigation.answers import labelled_intent, proposed_test
from verifier.agents.investigation.briefing import Refusal, task, with_feedback
from verifier.agents.investigation.placing import choose_path
from verifier.ecosystems.python.plan.author import PythonPlanner
from verifier.ecosystems.registry import planner_for

WRITING = PythonPlanner().test_writing

TEST = "def test_it():\n    assert False\n"
OTHER = "def test_other():\n    pass\n"
WITH_FENCE = f'TEXT = """\n```python\n{OTHER}```\n"""\n{TEST}'


def tree_of(files, mode=FILE):
    objects = ObjectStore()
    return Tree(objects, {path: Entry(mode, objects.add("blob", text.encode())) for path, text in files.items()})


@pytest.mark.parametrize(
    ("outputs", "stdout", "found"),
    [
        ({"test.py": TEST, "conftest.py": OTHER}, OTHER, TEST),
        ({"deep/any_name.py": TEST}, "", TEST),
        ({"a.py": OTHER, "b.py": OTHER}, "", None),
        ({"test.py": ""}, TEST, TEST),
        ({}, f"First:\n```python\n{OTHER}```\nBetter:\n```py\n{TEST}```\nRun:\n```sh\npytest\n```\n", TEST),
        ({}, WITH_FENCE, WITH_FENCE),
        ({}, "The bug is real. VERIFIED.", None),
    ],
)
def test_the_proposed_test(outputs, stdout, found):
    assert proposed_test(tree_of(outputs), stdout.encode(), WRITING) == (found and found.encode())


def test_a_link_is_no_proposal():
    assert proposed_test(tree_of({"test.py": "/etc/passwd"}, SYMLINK), b"", WRITING) is None


def test_the_intent_is_one_of_three_words():
    assert [labelled_intent(tree_of({"intent": text})) for text in ("Intended\n", "VERIFIED")] == ["intended", None]


def test_a_brief_stays_fit_for_an_argument_and_is_no_proposal_itself():
    states = {"buggy": tree_of({"a.py": OTHER}), "fixed": tree_of({"a.py": TEST, "lock": "line\n" * 100_000})}
    refusals = [Refusal("flaky", "why " * 9999, TEST.encode() * 999, b"\0\xff" * 99_999)] * 99
    brief = with_feedback(task("é" * 16_000, None, "test_x.py", states, WRITING), refusals)
    assert "+    assert False" in brief and "\0" not in brief and len(brief.encode()) < 128 * 1024
    assert proposed_test(tree_of({}), brief.encode(), WRITING) is None


@pytest.mark.parametrize(
    ("others", "changed", "path"),
    [
        ([], "shop.py", "test_investigation.py"),
        (["tests/helper.py"], "tests/product.py", "test_investigation.py"),
        (["tests/unit/test_a.py", "docs/tests/test_b.py"], "shop.py", "tests/unit/test_investigation.py"),
        (["tests/test_a.py", "test_investigation/data"], "shop.py", "tests/test_investigation_2.py"),
        (["pkg/a/tests/test_a.py", "pkg/b/tests/test_b.py"], "pkg/b/core.py", "pkg/b/tests/test_investigation.py"),
        (["tests/test_a.py", "libs/one/pyproject.toml"], "libs/one/src/one.py", "libs/one/test_investigation.py"),
    ],
)
def test_the_place_of_the_test(others, changed, path):
    states = {side: tree_of(dict.fromkeys(others, "") | {changed: side}) for side in ("buggy", "fixed")}
    assert choose_path(states, PythonPlanner()) == path


@pytest.mark.parametrize(
    ("others", "changed", "path"),
    [
        ({"package.json": "{}"}, "a.js", "test/investigation.test.js"),
        ({"package.json": "{}", "src/b.spec.ts": "it('a', () => {})"}, "src/a.ts", "src/investigation.spec.ts"),
        ({"go.mod": "", "a_test.go": ""}, "cart/cart.go", "cart/investigation_test.go"),
        ({"cart/Cargo.toml": "[package]\nname = 'cart'"}, "cart/src/lib.rs", "cart/tests/investigation.rs"),
        ({"pom.xml": "<project/>"}, "src/main/java/Cart.java", "src/test/java/InvestigationTest.java"),
    ],
)
def test_the_place_of_the_test_in_other_languages(others, changed, path):
    states = {side: tree_of(others | {changed: side}) for side in ("buggy", "fixed")}
    assert choose_path(states, planner_for(states["fixed"], [changed])) == path
