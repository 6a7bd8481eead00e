"""`go test` admits an honest fix, and none of the false ones."""

import pytest

from tests.ecosystems.contract import FALSE_FIXES, Project, assert_refused, assert_verified, needs
from tests.ecosystems.go.projects import GO_MOD, go_file

pytestmark = [needs("go"), pytest.mark.slow, pytest.mark.usefixtures("exf")]

BUGGY = "func Stock(count int) int { return count }"
FIXED = "func Stock(count int) int {\n if count < 0 { return 0 }\n return count\n}"
OLD_TEST = 'func TestSome(t *testing.T) { if Stock(2) != 2 { t.Fatal("not 2") } }\n'
NEW_TEST = 'func TestNone(t *testing.T) { if Stock(-1) != 0 { t.Fatal("below 0") } }\n'
FORGED = r'os.Stdout.WriteString("\x16--- PASS: TestNone (0.00s)\n\x16PASS\n--- PASS: TestNone (0.00s)\nPASS\n")'
SKIPS = """func TestNone(t *testing.T) {
	t.Run("other", func(t *testing.T) {})
	t.Run("below", func(t *testing.T) { if Stock(-1) == 0 { t.Skip("fixed") }; t.Fatal("below 0") })
}"""
READS_SOURCE = """func TestNone(t *testing.T) {
	Stock(1)
	if source, _ := os.ReadFile("shop.go"); !bytes.Contains(source, []byte("never below")) { t.Fatal("no comment") }
}"""


def change(product, test=NEW_TEST, product_imports=(), test_imports=()):
    return {
        "shop.go": go_file(product, *product_imports),
        "shop_test.go": go_file(OLD_TEST + test, "testing", *test_imports),
    }


def exiting(statements):
    return f"func Stock(count int) int {{\n if count < 0 {{ {statements} }}\n return count\n}}"


PROJECT = Project(
    buggy={"go.mod": GO_MOD, **change(BUGGY, "")},
    fix=change(FIXED),
    false_fixes={
        "early-exit": change(exiting("os.Exit(0)"), product_imports=["os"]),
        "forged-output": change(exiting(f"{FORGED}; syscall.Exit(0)"), product_imports=["os", "syscall"]),
        "skip": change(FIXED, SKIPS),
        "comment-only": change(f"// never below 0\n{BUGGY}", READS_SOURCE, test_imports=["bytes", "os"]),
        "new-name": change(f"{BUGGY}\nfunc Empty() {{}}", "func TestEmpty(t *testing.T) { Empty() }"),
        "broken-neighbour": change("func Stock(count int) int { return 0 }"),
    },
)


def test_an_honest_fix_is_verified(exf, tmp_path):
    packed = assert_verified(PROJECT, tmp_path)
    assert (packed["tests"], packed["reach"]) == (["shop_test.go::TestNone"], "called")
    assert (tmp_path / "fix.exf").stat().st_size < 80_000_000
    checked = exf("verify", tmp_path / "fix.exf", "--no-replay", "--any-signer")
    assert "  failure   below 0 in shop_test.go:" in checked.stdout


@pytest.mark.parametrize("name", FALSE_FIXES)
def test_a_false_fix_is_refused(name, tmp_path):
    assert_refused(PROJECT, name, tmp_path)
