"""A run gets the compiled packages only if its tests could start `go`."""

import pytest

from exhibit_format.rules.flip2.neighbours import Round
from tests.ecosystems.contract import needs
from tests.ecosystems.go.projects import GO_MOD, go_file, harness_of

pytestmark = [needs("go"), pytest.mark.slow]

ASKS_GO = """
func TestCache(t *testing.T) {
	answer, err := Go("list", "-f", "{{.Stale}}", "strings")
	if string(answer) != "false\\n" { t.Fatal(string(answer), err) }
}
"""
STARTS_GO = 'func Go(words ...string) ([]byte, error) { return exec.Command("go", words...).CombinedOutput() }'
LOOKS_AT_THE_CACHE = """
func TestCache(t *testing.T) {
	if entries, _ := filepath.Glob(os.Getenv("GOCACHE") + "/??/*"); len(entries) > 0 { t.Fatal(len(entries)) }
}
"""


def passed_tests(cache, files):
    harness = harness_of(cache, ["shop_test.go"], {"go.mod": GO_MOD, **files})
    return Round(harness.run("buggy", ["shop_test.go"], exact=False).record).passed


def test_a_go_that_the_product_starts_finds_the_library_compiled(cache):
    files = {"shop.go": go_file(STARTS_GO, "os/exec"), "shop_test.go": go_file(ASKS_GO, "testing")}
    assert passed_tests(cache, files) == {"shop_test.go::TestCache"}


def test_other_tests_start_with_an_empty_cache(cache):
    files = {"shop_test.go": go_file(LOOKS_AT_THE_CACHE, "os", "path/filepath", "testing")}
    assert passed_tests(cache, files) == {"shop_test.go::TestCache"}


def test_a_listing_is_kept_for_the_same_source_alone(cache):
    def listings_after(comment):
        body = f"func TestRing(*testing.T) {{ ring.New(1) }} // {comment}"
        assert passed_tests(cache, {"shop_test.go": go_file(body, "container/ring", "testing")})
        listings = (cache.folder / "answers").glob("?" * 64 + "/answer")  # other tests share the cache
        return {path for path in listings if b"container/ring" in path.read_bytes()}

    first = listings_after("one")
    assert listings_after("one") == first
    assert len(listings_after("two") - first) == 1
