"""Which language a fix is taken to be in."""

import subprocess
import sys

import pytest

from exhibit_format.errors import UsageError
from verifier.ecosystems.languages import choose_language
from verifier.ecosystems.registry import LANGUAGES, planner_of

MIXED = [
    "pyproject.toml",
    "app/views.py",
    "tests/test_views.py",
    "tests/samples/page.js",
    "tests/fixtures/a.test.js",
    "package.json",
    "web/cart.js",
    "web/cart.test.ts",
    "test/router.js",
    "Cargo.toml",
    "src/lib.rs",
    "tests/parse.rs",
    "tool/go.mod",
    "tool/main.go",
    "tool/main_test.go",
    "java/pom.xml",
    "java/src/test/java/ShopTest.java",
    "README.md",
]


def language(files, changed="", named="", runner=None):
    return choose_language(LANGUAGES, files, changed.split(), named.split(), runner).name


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ("web/cart.js tests/test_views.py", "python"),
        ("app/views.py web/cart.test.ts", "node"),
        ("app/views.py web/cart.js test/router.js", "node"),
        ("app/views.py tests/fixtures/a.test.js", "python"),
        ("app/views.py tests/samples/page.js", "python"),
        ("src/lib.rs tests/test_views.py", "python"),
        ("src/lib.rs tests/parse.rs", "rust"),
        ("src/lib.rs", "rust"),
        ("tool/main.go tool/main_test.go app/views.py", "go"),
        ("java/src/test/java/ShopTest.java", "maven"),
        ("tool/go.mod", "go"),
        ("README.md", "python"),
    ],
)
def test_the_changed_tests_decide_and_then_the_changed_sources(changed, expected):
    assert language(MIXED, changed) == expected


def test_named_tests_outrank_changed_ones_and_a_runner_outranks_both():
    assert language(MIXED, "tests/test_views.py", "tool") == "go"
    assert language(MIXED, "tests/test_views.py", "tool", "mocha") == "node"
    assert language(MIXED, "tests/test_views.py", runner="junit") == "command"


def test_a_script_of_another_language_does_not_claim_a_project():
    assert language(["go.mod", "a.go", "tools/release.py"]) == "go"
    assert language(["Cargo.toml", "src/lib.rs", "tables.py"], "src/lib.rs tables.py") == "rust"
    assert language(["shop.py", "static/a.js", "static/a.test.js"], "shop.py static/a.test.js") == "python"


def test_an_extension_in_c_leaves_a_project_to_python():
    assert language(["setup.py", "speed.c", "tests/test_speed.py"], "speed.c") == "python"


@pytest.mark.parametrize(
    ("files", "changed", "title"),
    [
        ("lib/a.rb spec/a_spec.rb", "lib/a.rb spec/a_spec.rb", "Ruby"),
        ("setup.py src/a.c tests/test_a.c", "src/a.c tests/test_a.c", "C or C++"),
        ("build.gradle src/main/A.java src/test/ATest.java", "src/main/A.java", "Java without Maven"),
        ("a.php", "", "PHP"),
    ],
)
def test_another_language_is_shown_the_way_through_junit_xml(files, changed, title):
    with pytest.raises(UsageError) as raised:
        language(files.split(), changed)
    assert raised.value.reason == "unknown-language"
    assert title in raised.value.message
    assert "--junit-xml" in raised.value.hint


@pytest.mark.parametrize("entry", LANGUAGES, ids=lambda entry: entry.name)
def test_each_runner_of_an_entry_is_one_of_its_planner(entry):
    setups = planner_of(entry).runners
    assert [name for name in entry.runners if not any(setup.answers_to(name) for setup in setups)] == []
    assert {setup.name for setup in setups} <= set(entry.runners)


def test_the_planner_of_python_imports_no_other_language():
    code = (
        "from verifier.ecosystems import registry as r; r.planner_of(r.LANGUAGES[0]); import sys; print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    others = {f"verifier.ecosystems.{entry.planner.partition('.')[0]}" for entry in LANGUAGES[1:]}
    assert "verifier.ecosystems.python" in modules
    assert others.isdisjoint(modules)
