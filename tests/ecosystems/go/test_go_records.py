"""What the records say about each way in which a Go test can end. One build serves most of these tests."""

import dataclasses

import pytest
from msgspec.structs import replace

from exhibit_format.errors import Rejected
from exhibit_format.rules.flip2 import results
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import GO_MOD, go_file, harness_of

pytestmark = [needs("go"), pytest.mark.slow]

PRODUCT = """
func First(items []int) int { return items[0] }
func Forever(depth int) int { return Forever(depth+1) + 1 }
"""
OUTCOMES = """
func check(t *testing.T) { t.Helper(); t.Error("\\n\\tError Trace:\\ta.go:1\\n\\tError:\\tfrom\\n a helper") }
func TestPasses(t *testing.T) { new(testing.T).Fail() }
func TestFails(t *testing.T) { t.Log("a note"); check(t) }
func TestSkips(t *testing.T) { t.Skip("not today") }
func TestCleanupFails(t *testing.T) { t.Cleanup(func() { t.Error("late") }) }
func TestTable(t *testing.T) {
	for _, name := range []string{"a row", "a row", "x::y[1]/z", "bad"} {
		name := name
		t.Run(name, func(t *testing.T) { t.Parallel(); if name == "bad" { t.Fatal("wrong") } })
	}
}
func TestRunsTestsOfItsOwn(t *testing.T) {
	inner := testing.InternalTest{Name: "TestRunsTestsOfItsOwn", F: func(t *testing.T) { t.Fail() }}
	testing.RunTests(func(string, string) (bool, error) { return true, nil }, []testing.InternalTest{inner})
}
func TestTwice(t *testing.T) { t.Fail() }
func FuzzFirst(f *testing.F) {
	f.Add(1)
	f.Fuzz(func(t *testing.T, number int) { if number == 7 { t.Fatal("seven") } })
}
func FuzzOther(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }
func ExampleFirst() {
	fmt.Println(First([]int{1}))
	// Output: 1
}
func ExampleFirst_wrong() {
	fmt.Println(First([]int{1}))
	// Output: 2
}
func ExampleFirst_onlyCompiled() {}
"""
PANICS = """
func TestPanics(t *testing.T) { First(nil) }
func TestRows(t *testing.T) {
	t.Run("before", func(t *testing.T) {})
	t.Run("panics", func(t *testing.T) { First(nil) })
	t.Run("after", func(t *testing.T) {})
}
func TestInnocent(t *testing.T) { t.Parallel(); time.Sleep(100 * time.Millisecond) }
func TestGoroutine(t *testing.T) { t.Parallel(); time.Sleep(20 * time.Millisecond); go First(nil); select {} }
func TestOverflow(t *testing.T) { debug.SetMaxStack(1 << 20); Forever(0) }
func TestDeadlock(t *testing.T) { select {} }
func TestExitsWithZero(t *testing.T) { os.Exit(0) }
func TestLast(t *testing.T) {}
"""
ENDINGS = """
func TestExits(t *testing.T) { os.Exit(1) }
func TestHangs(t *testing.T) { t.Run("row", func(*testing.T) {}); time.Sleep(time.Hour) }
func TestStartsItself(t *testing.T) {
	if os.Getenv("CHILD") != "" { t.Fatal("only the child fails") }
	child := exec.Command(os.Args[0], "-test.run=TestStartsItself")
	child.Env = append(os.Environ(), "CHILD=1")
	if child.Run() == nil { t.Fatal("the child did not run the test") }
}
"""
MAIN = """
func TestMain(m *testing.M) {
	switch os.Getenv("MAIN") {
	case "exit": os.Exit(0)
	case "panic": First(nil)
	case "late": m.Run(); os.Exit(1)
	case "lenient": m.Run(); os.Exit(0)
	}
	m.Run()
}
type Shelf struct{}
func TestShelf(t *testing.T) { suite.Run(t, new(Shelf)) }
type runner struct{}
var suite runner
func (runner) Run(t *testing.T, shelf *Shelf) { t.Run("TestEmpty", func(t *testing.T) { shelf.TestEmpty() }) }
"""
FILES = {
    "go.mod": GO_MOD,
    "shop.go": go_file(PRODUCT),
    "outcomes_test.go": go_file(OUTCOMES, "fmt", "testing"),
    "panics_test.go": go_file(PANICS, "os", "runtime/debug", "testing", "time"),
    "endings_test.go": go_file(ENDINGS, "os", "os/exec", "testing", "time"),
    "main_test.go": go_file(MAIN, "os", "testing"),
    "shelf_test.go": go_file("func (*Shelf) TestEmpty() {}"),
    "external_test.go": go_file("func TestTwice(t *testing.T) {}", "testing", package="shop_test"),
    "other_plan9_test.go": go_file("func TestPasses(t *testing.T) {}", "testing"),
    "testdata/fuzz/FuzzFirst/found": "go test fuzz v1\nint(7)\n",
}


@pytest.fixture(scope="module")
def harness(cache):
    return harness_of(cache, ["outcomes_test.go"], FILES)


def run(harness, *selectors, exact=False, **settings):
    changed = dataclasses.replace(harness, settings=replace(harness.settings, **settings))
    return changed.run("buggy", selectors, exact=exact).record


def kinds(record):
    return {test.id.partition("::")[2]: results.result_of(test, record).kind for test in record.tests}


def failure_of(record, name):
    [test] = [test for test in record.tests if test.id.endswith(f"::{name}")]
    return results.result_of(test, record).failure


def test_each_kind_of_test_has_its_outcome(harness):
    record = run(harness, "outcomes_test.go")
    assert results.crash(record) is None
    assert kinds(record) == {
        "TestPasses": "passed",
        "TestFails": "failed",
        "TestSkips": "not-run",
        "TestCleanupFails": "failed",
        "TestTable": "failed",
        "TestTable[a_row]": "passed",
        "TestTable[a_row#01]": "passed",
        "TestTable[x::y[1]/z]": "passed",
        "TestTable[bad]": "failed",
        "TestRunsTestsOfItsOwn": "passed",
        "TestTwice": "failed",
        "FuzzFirst": "failed",
        "FuzzFirst[seed#0]": "passed",
        "FuzzFirst[found]": "failed",
        "FuzzOther": "passed",
        "FuzzOther[seed#0]": "passed",
        "ExampleFirst": "passed",
        "ExampleFirst_wrong": "failed",
    }
    failure = failure_of(record, "TestFails")
    assert (failure.message, failure.file, failure.function) == ("from a helper", "outcomes_test.go", "TestFails")
    assert failure_of(record, "TestTable").message == "wrong"


def test_a_panic_fails_its_own_test_and_hides_no_other(harness):
    record = run(harness, "panics_test.go")
    assert results.crash(record) is None
    passed = {name for name, kind in kinds(record).items() if kind == "passed"}
    assert passed == {"TestRows[before]", "TestRows[after]", "TestInnocent", "TestLast"}
    for name in kinds(record).keys() - passed:
        assert failure_of(record, name).exception == "panic"
    for name in ("TestPanics", "TestRows[panics]", "TestGoroutine"):
        assert (failure_of(record, name).file, failure_of(record, name).function) == ("shop.go", "First")
    assert len(record.tests) == 11


def test_only_the_named_subtest_is_reported(harness):
    record = run(harness, "outcomes_test.go::TestTable[x::y[1]/z]", exact=True)
    assert kinds(record) == {"TestTable[x::y[1]/z]": "passed"}
    assert results.crash(record) is None


def test_an_id_has_the_file_that_declares_the_test(harness):
    record = run(harness, "external_test.go", "outcomes_test.go::TestTwice", "shelf_test.go", "other_plan9_test.go")
    assert {test.id: test.call.outcome for test in record.tests} == {
        "external_test.go::TestTwice": "passed",
        "outcomes_test.go::TestTwice": "failed",
        "shelf_test.go::TestShelf::TestEmpty": "passed",
    }
    assert [(part.id, part.outcome) for part in record.collection] == [("other_plan9_test.go", "skipped")]


def test_a_process_that_a_test_starts_is_not_watched(harness):
    assert kinds(run(harness, "endings_test.go::TestStartsItself")) == {"TestStartsItself": "passed"}


@pytest.mark.parametrize(("name", "expect", "seconds"), [("TestExits", "crash", 60), ("TestHangs", "timeout", 6)])
def test_an_exit_or_a_hang_is_put_down_to_its_test(harness, name, expect, seconds):
    record = run(harness, f"endings_test.go::{name}", timeout_seconds=seconds)
    assert results.test_that_ended_as_expected(record, expect) == f"endings_test.go::{name}"


def test_a_main_that_exits_first_passes_nothing(harness):
    record = run(harness, "outcomes_test.go", env={"MAIN": "exit"})
    assert not record.tests
    assert [part.outcome for part in record.collection] == ["skipped"]


def test_a_panic_before_the_tests_is_a_failure_to_load(harness):
    _, cause = results.load_failure(run(harness, "outcomes_test.go", env={"MAIN": "panic"}))
    assert (cause.exception, cause.file) == ("panic", "shop.go")


def test_a_main_cannot_hide_a_failure_nor_fail_unnoticed(harness):
    assert kinds(run(harness, "outcomes_test.go::TestFails", env={"MAIN": "lenient"})) == {"TestFails": "failed"}
    assert results.crash(run(harness, "outcomes_test.go::TestPasses", env={"MAIN": "late"}))


def test_an_exhibit_cannot_pass_flags_that_replace_code(harness):
    with pytest.raises(Rejected, match="bad-statement"):
        run(harness, "outcomes_test.go", args=("-overlay=other.json",))
