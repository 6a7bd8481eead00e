"""A name that a side lacks costs only the tests that use it, and is never taken for the bug."""

import pytest

from exhibit_format.rules.flip2 import results
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import GO_MOD, go_file, harness_of

pytestmark = [needs("go"), pytest.mark.slow]

PRODUCT = {"go.mod": GO_MOD, "shop.go": go_file("type Item struct{}\nfunc Stock() int { return 1 }")}
USES_NEW_NAMES = """
var rows = []Item{
	{Price: 1},
}
func helper() string { return strings.ToUpper(NewName()) }
func typed(kind NewKind) {}
func TestOld(t *testing.T) { if Stock() != 0 { t.Fatal("the bug") } }
func TestFunction(t *testing.T) { NewName() }
func TestMethod(t *testing.T) { Item{}.Weigh() }
func TestTable(t *testing.T) { _ = rows }
func TestType(t *testing.T) { typed(0) }
func TestSignature(t *testing.T) { Stock(2) }
func TestPackage(t *testing.T) { tax.Rate() }
func TestRecovers(t *testing.T) {
	defer func() { recover(); t.Fatal("looks like a bug") }()
	helper()
}
func TestChild(t *testing.T) {
	if exec.Command(os.Args[0], "-test.run=TestFunction").Run() != nil { t.Fatal("looks like a bug") }
}
"""


def record_of(cache, test_source, **other_files):
    harness = harness_of(cache, ["shop_test.go"], {**PRODUCT, "shop_test.go": test_source, **other_files})
    return harness.run("buggy", ["shop_test.go"], exact=False).record


def test_a_missing_name_costs_only_the_tests_that_use_it(cache):
    record = record_of(cache, go_file(USES_NEW_NAMES, "os", "os/exec", "strings", "testing", "example.org/shop/tax"))
    found = {test.id.partition("::")[2]: results.result_of(test, record) for test in record.tests}
    assert {result.kind for result in found.values()} == {"failed"}
    assert {name: result.new_name for name, result in found.items()} == {
        "TestOld": None,
        "TestFunction": "NewName",
        "TestMethod": "Weigh",
        "TestTable": "Price",
        "TestType": "NewKind",
        "TestSignature": "Stock with that signature",
        "TestPackage": "tax",
        "TestRecovers": "NewName",
        "TestChild": "NewName",
    }
    assert results.load_failure(record) is None
    assert record.missing_imports  # on the fixed side, that is a failure to load


@pytest.mark.parametrize("set_up", ["func init() { Enable() }", "var enabled = Enable()"])
def test_a_missing_name_in_the_set_up_costs_every_test(cache, set_up):
    test = go_file('func TestOld(t *testing.T) { t.Fatal("not enabled") }', "testing")
    record = record_of(cache, test, **{"set_up_test.go": go_file(set_up)})
    result = results.results_in(record, ["shop_test.go::TestOld"], None)["shop_test.go::TestOld"]
    assert result.new_name == "Enable"


@pytest.mark.parametrize(
    ("test_body", "product", "file"),
    [("unused := 1", "", "shop_test.go"), ("", "var _ = missing", "more.go")],
)
def test_another_compile_error_is_a_failure_to_load(cache, test_body, product, file):
    test = go_file(f"func TestOld(t *testing.T) {{ {test_body} }}", "testing")
    _, cause = results.load_failure(record_of(cache, test, **{"more.go": go_file(product)}))
    assert (cause.exception, cause.file) == ("compile error", file)
