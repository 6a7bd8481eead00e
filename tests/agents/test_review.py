"""`exf investigate --review`, with scripted agents."""

import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.agents import IDLE_TEST, VACUOUS_TEST, learning, proposing, scripted
from tests.helpers.cli import TEST, call
from tests.helpers.exhibits import validate_against_schemas
from tests.helpers.repos import git, make_repo
from verifier.collection.ledger import read_ledger

BASE = {
    "shop.py": "def stock(levels, sku):\n    return levels.get(sku, 0)\n\n\n"
    "def price(net, tax=0):\n    return net + tax\n\n\n"
    "def count(levels):\n    return len(levels)\n"
}
# It breaks `stock`, and renames a parameter of `price` and the function `count`.
BRANCH = {
    "shop.py": "def stock(levels, sku):\n    return levels[sku]\n\n\n"
    "def price(net, vat=0):\n    return net + vat\n\n\n"
    "def size(levels):\n    return len(levels)\n"
}
# On the branch it fails whichever settings it gets, and each time only for lack of a variable.
TEST_OF_OLD_SETTING = """\
import os

from shop import stock

def test_it():
    assert stock({}, "x") == int(os.environ.get("OLD", 1))
"""


@pytest.fixture
def branch(exf, tmp_path):
    """Makes a branch that is checked out, while `main` has moved on."""

    def make(base=BASE, changed=BRANCH):
        repo = tmp_path / "repo"
        start, later = make_repo(repo, base, base | {"NEWS": "only on main"})
        git(repo, "checkout", "--quiet", "-b", "topic", start)
        git(repo, "branch", "--force", "main", later)
        _, tip = make_repo(repo, changed, changed | {"README": "tidied"})

        def review(script, *args):
            agent = scripted(tmp_path / "agent", script)
            return exf("investigate", "--review", "--base", "main", "--agent", agent, "--reruns", 1, *args, cwd=repo)

        return SimpleNamespace(review=review, repo=repo, start=start, tip=tip)

    return make


def in_turn(*tests):
    """Return an agent that proposes each of these tests in one attempt."""
    script = f"brief=$(cat); {proposing(tests[0])}"
    for number, test in enumerate(tests[1:], 1):
        script += f'\ncase "$brief" in *"Attempt {number} was refused"*) {proposing(test)};; esac'
    return script


def test_a_regression_is_an_exhibit_that_says_which_side_is_the_branch(branch, exf, tmp_path):
    topic = branch()
    script = "grep -qF 'levels[sku]' shop.py && " + learning(IDLE_TEST, TEST, "| +    return levels[sku]")
    done = topic.review(script, "--json", "--attempts", 1)
    assert (done.code, done.data["verdict"]) == (0, "VERIFIED"), done
    file = topic.repo / f"branch-{topic.tip[:7]}-regression.exf"
    validate_against_schemas(file)
    assert done.data["states"]["buggy"]["commit"] == topic.tip
    assert done.data["provenance"]["review_base"] == topic.start
    headline = f"Regression, not a fix: the test passes on the base {topic.start[:12]} and fails on the branch"

    checked = exf("verify", file)
    assert checked.stdout.startswith(f"VERIFIED  {headline} {topic.tip[:12]}")
    assert "it fails on the branch and passes on its base" in checked.stdout
    shown = call("show", file).stdout
    assert "Undoing the branch" in shown and "The fix:" not in shown and "NEWS" not in shown
    assert call("show", file, "--html", "-o", tmp_path / "case.html").code == 0
    page = (tmp_path / "case.html").read_text()
    assert page.index("On the branch") < page.index("On its base") and "After the fix" not in page


def test_what_was_renamed_or_only_read_is_no_finding(branch):
    tests = [
        "from shop import count\n\ndef test_it():\n    assert count({}) == 0\n",
        VACUOUS_TEST,
        "from shop import price\n\ndef test_it():\n    assert price(1, tax=1) == 2\n",
        "import inspect, shop\n\ndef test_it():\n    shop.price(1)\n    assert '.get' in inspect.getsource(shop)\n",
    ]
    topic = branch()
    done = topic.review(in_turn(*tests), "--json", "--attempts", len(tests))
    reasons = [attempt["reason"] for attempt in done.data["provenance"]["attempts"]]
    assert reasons == ["new-name", "vacuous", "new-name", "reads-source"]
    assert done.result == (1, "not-proven", "reads-source") and done.data["verdict"] == "UNCERTAIN"
    assert not list(topic.repo.glob("*.exf"))
    assert [(entry.kind, entry.record) for entry in read_ledger()[0]] == [("failure", None)]


@pytest.mark.parametrize(
    ("test", "reason"),
    [(TEST, "passes-on-buggy"), (TEST_OF_OLD_SETTING, "wrong-failure")],
    ids=["plain", "needing-the-old-setting"],
)
def test_a_branch_that_only_needs_its_own_settings_has_broken_nothing(branch, test, reason):
    def reading(variable):
        code = f"import os\n\ndef stock(levels, sku):\n    return int(os.environ['{variable}'])\n"
        return {"shop.py": code, "pyproject.toml": f'[tool.exf]\nenv = {{ {variable} = "0" }}\n'}

    done = branch(reading("OLD"), reading("NEW")).review(proposing(test), "--json", "--attempts", 1)
    assert done.result == (1, "not-proven", reason) and "the branch's own" in done.data["message"]


def test_an_agent_that_finds_nothing_is_asked_once(branch):
    topic = branch()
    (topic.repo / "README").write_text("not committed")
    done = topic.review("cat", "--json")
    assert done.result == (1, "not-proven", "no-test") and len(done.data["provenance"]["attempts"]) == 1
    assert "does not show that the branch is sound" in done.data["hint"]
    assert "uncommitted changes are not reviewed: README" in done.stderr
    brief = Path(done.data["agent_log"]).read_text()
    assert "| +tidied" in brief and "NEWS" not in brief


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_in_javascript_a_removed_export_is_no_finding_and_a_regression_is(branch):
    project = {"package.json": '{"name": "shop", "scripts": {"test": "node --test"}}'}
    stock = "exports.stock = function (levels, sku) {{\n  return levels[sku]{};\n}};\n"
    topic = branch(
        project | {"shop.js": stock.format(" ?? 0") + "exports.LIMIT = 10;\n"}, project | {"shop.js": stock.format("")}
    )
    test = (
        'const shop = require("../shop.js");\nconst assert = require("node:assert");\n'
        'require("node:test")("it", () => {{\n  shop.stock({{}}, "x");\n  assert.strictEqual({});\n}});\n'
    )
    script = in_turn(test.format("shop.LIMIT, 10"), test.format('shop.stock({}, "x"), 0'))
    done = topic.review(script.replace("test.py", "test.js"), "--json")
    assert done.data["provenance"]["attempts"] == [{"reason": "new-name"}, {"reason": None}], done
    assert (done.code, done.data["verdict"]) == (0, "VERIFIED")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("--review", "needs --base"),
        ("--review --base main --claim x", "no --claim"),
        ("--review --base main --fixed topic", "no --fixed"),
        ("--review --base main --waive new-name", "--waive"),
        ("--review --base main --rules flip/1", "--rules"),
        ("--review --base topic", "name it with --buggy"),
        ("--base main", "goes with --review"),
        ("--claim x", "--buggy is missing"),
        ("", "--claim is missing"),
    ],
)
def test_options_that_make_no_review_are_refused(branch, args, said):
    done = call("investigate", "--repo", branch().repo, "--agent", "none=true", *shlex.split(args))
    assert done.code == 2 and said in done.stderr
