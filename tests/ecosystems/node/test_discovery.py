"""Finding JavaScript tests by reading files, and the rule for test files."""

import pytest

from tests.helpers.declared import tree_of
from verifier.ecosystems.node.plan.discovery import NodeDiscovery
from verifier.ecosystems.node.written_tests import written_tests

DISCOVERY = NodeDiscovery()
MODULE = "test/cart.ts"
SOURCE = """
describe('cart', () => {
  const rates = [1, 2];
  it('adds', () => { expect(add(1 as number)).toBe(1); });
  it.skip(`adds`, () => {});
  test('takes a[0]::b \\u00e9:', async (t) => { await t.test('inner', () => {}); });
  describe('rates', () => {
    for (const rate of [1, 2]) it('applies', () => {});
  });
});
"""


def test_written_names_are_spelled_and_numbered_as_the_probe_does():
    names = ["cart::adds", "cart::adds #2", "cart::takes a(0): :b é: "]
    assert list(written_tests(MODULE, SOURCE.encode())) == [f"{MODULE}::{name}" for name in names]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("toBe(1)", "toBe(2)", f"{MODULE}::cart::adds"),
        ("of [1, 2]", "of [1, 2, 3]", f"{MODULE}::cart::rates"),
        ("const rates = [1, 2];", "it('is new', () => {});", f"{MODULE}::cart::is new"),
        ("rates = [1, 2]", "rates = [3]", MODULE),
    ],
)
def test_the_changed_tests_are_found(old, new, changed):
    before, after = tree_of({MODULE: SOURCE}), tree_of({MODULE: SOURCE.replace(old, new)})
    assert DISCOVERY.changed_tests(MODULE, before, after) == [changed]


def test_a_comment_makes_no_test_new():
    before, after = tree_of({MODULE: SOURCE}), tree_of({MODULE: SOURCE.replace("{ expect", "{ /* why */ expect")})
    assert not DISCOVERY.is_new(f"{MODULE}::cart::adds", before, after)


def test_modules_are_told_from_helpers_fixtures_and_tests_of_types():
    test = "it('works', () => {});"
    modules = {"test/a.js": test, "src/a.spec.ts": "shared();", "src/__tests__/a.jsx": test, "test.js": test}
    others = {"test/helper.js": "exports.matches = (text) => /a/.test(text);", "test/fixtures/a.test.js": test}
    others |= {"test/a.test-d.ts": test, "src/a.js": test}
    tree = tree_of(modules | others)
    assert DISCOVERY.test_modules(tree, [*modules, *others]) == list(modules)


def test_related_modules_go_by_the_file_or_the_folder_of_an_index():
    tree = tree_of(dict.fromkeys(["test/tax.test.js", "test/cart_test.js", "test/other.js"], "it('x', () => {});"))
    assert set(DISCOVERY.related_modules(tree, ["src/tax/index.js", "src/cart.js"])) == set(tree.files) - {
        "test/other.js"
    }


def test_a_changed_helper_leads_to_the_modules_that_import_it():
    helper = "export function inBothModes(body) {\n  describe('web', body);\n}"
    user = "import { inBothModes } from './_setup';"
    tree = tree_of({"test/_setup.ts": helper, "test/a.test.ts": user, "test/b.test.ts": ""})
    assert DISCOVERY.test_modules(tree, ["test/_setup.ts"]) == []
    assert DISCOVERY.related_modules(tree, ["test/_setup.ts"]) == ["test/a.test.ts"]


def test_a_manifest_that_only_sets_the_module_type_is_no_project():
    tree = tree_of({"packages/a/package.json": "{}", "packages/a/test/package.json": '{"type": "module"}'})
    assert DISCOVERY.working_directory(tree, ["packages/a/test/x.js"]) == "packages/a"
