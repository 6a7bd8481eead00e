"""From the names that benchmarks read in the logs of other languages' runners to exf's ids."""

import pytest

from exhibit_format.errors import UsageError
from tests.helpers.declared import tree_of
from verifier.batch.row_tests import RowTests
from verifier.ecosystems.go.plan.discovery import GoDiscovery
from verifier.ecosystems.junit.plan.discovery import MavenDiscovery
from verifier.ecosystems.node.plan.discovery import NodeDiscovery
from verifier.ecosystems.rust.plan.discovery import RustDiscovery

JS = "pkg/test/tax.test.js"
OTHER_JS = "pkg/test/other.test.js"
JAVA = "src/test/java/org/shop/TaxTest.java"
TREE = tree_of(
    {
        JS: "describe('tax', () => { it('rounds [up]', () => {}); it('waits 5s', () => {}) })",
        OTHER_JS: "it('rounds [up]', () => {}); it('twice', () => {}); it('twice', () => {})",
        "tax/tax_test.go": 'package tax\nimport "testing"\nfunc TestRate(t *testing.T) {}\n',
        "src/tax/mod.rs": "#[cfg(test)]\nmod tests {\n#[test]\nfn rate() {}\n}\n",
        "src/fee.rs": "#[cfg(test)]\nmod tests {\n#[test]\nfn rate() {}\n}\n",
        JAVA: "package org.shop;\nclass TaxTest { @Test void rate() {} }\n",
    }
)
ROUNDS = f"{JS}::tax::rounds (up)"


@pytest.mark.parametrize(
    ("discovery", "names", "tests"),
    [
        (NodeDiscovery, ["rounds [up]"], [ROUNDS]),
        (NodeDiscovery, ["tax - rounds [up]"], [ROUNDS]),
        (NodeDiscovery, ["tax rounds [up] (12 ms)"], [ROUNDS]),
        (NodeDiscovery, ["|unit| test/tax.test.js > tax > rounds [up] 3ms"], [ROUNDS]),
        (NodeDiscovery, [JS, f"{JS}:rounds [up]"], [ROUNDS]),
        (NodeDiscovery, ["test/other.test.js:rounds [up]"], [f"{OTHER_JS}::rounds (up)"]),
        (NodeDiscovery, ["test/tax.test.js"], [JS]),
        (NodeDiscovery, ["waits 5s"], [f"{JS}::tax::waits 5s"]),
        (NodeDiscovery, ["twice"], [f"{OTHER_JS}::twice", f"{OTHER_JS}::twice #2"]),
        (GoDiscovery, ["TestRate/zero"], ["tax/tax_test.go::TestRate[zero]"]),
        (RustDiscovery, ["tax::tests::rate"], ["src/tax/mod.rs::tests::rate"]),
        (RustDiscovery, ["fee::tests::rate"], ["src/fee.rs::tests::rate"]),
        (MavenDiscovery, ["org.shop.TaxTest"], [JAVA]),
        (MavenDiscovery, ["org.shop.TaxTest#rate"], [f"{JAVA}::TaxTest::rate"]),
    ],
)
def test_a_logged_name_finds_its_test_in_the_changed_files_or_else_in_any(discovery, names, tests):
    assert list(RowTests(discovery(), TREE, [JS]).fail_to_pass(names)) == tests


@pytest.mark.parametrize(
    ("discovery", "name"),
    [
        (NodeDiscovery, f"{JS}:twice"),
        (NodeDiscovery, "rounds"),
        (GoDiscovery, "TestRat"),
        (RustDiscovery, "duty::tests::rate"),
        (MavenDiscovery, "org.other.TaxTest"),
    ],
)
def test_a_name_that_only_resembles_a_test_refuses_the_row(discovery, name):
    with pytest.raises(UsageError, match="missing-test"):
        RowTests(discovery(), TREE, [JS]).fail_to_pass([name])
