"""What the complete page shows of an exhibit's contents, in Chromium and in Firefox."""

import pytest

from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, key, small_exhibit
from tests.helpers.firefox import firefox, open_in_firefox  # noqa: F401
from tests.publish.browser.vectors import vector_file
from tests.publish.reports.specimens import MARKUP, OUTCOMES, marked_up, with_logs
from verifier.publish.browser.complete_page import complete_page
from verifier.support.progress import SILENT

pytestmark = pytest.mark.slow

AUTHOR = key("author").public_key.openssh
TEXTS = "(selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent)"


@pytest.fixture(scope="module")
def page_file(cache, tmp_path_factory):
    """The page without its interpreter, which loads much faster."""
    path = tmp_path_factory.mktemp("page") / "verify.html"
    path.write_bytes(complete_page(cache, SILENT, replay=False))
    return path


@pytest.fixture
def tab(open_page, page_file):  # noqa: F811
    tab = open_page(page_file)
    yield tab
    assert (tab.requests, tab.errors, tab.dialogs) == ([tab.url], [], [])


def view(tab, path, author=AUTHOR):
    """Open an exhibit whose author is trusted, and return the banner's title."""
    tab.fill("#authors", author)
    tab.set_files("#file", path)
    return tab.text(".banner:not(.busy) h2")


def texts(tab, selector):
    return tab.evaluate(TEXTS, selector)


@pytest.mark.parametrize("browser", ["open_page", "open_in_firefox"])
def test_a_real_exhibit_reads_as_a_case_file_does(request, browser, page_file, packed):
    tab = request.getfixturevalue(browser)(page_file)
    tab.set_files("#file", packed.file)
    tab.wait_for("#open")
    tab.set_files("#authors-file", packed.signer)
    tab.wait_for("#runs")
    assert tab.text("#claim h1") == "An unknown SKU has no stock"
    assert tab.text("#status h2") == "Recorded as VERIFIED"
    assert (texts(tab, "#buggy b.failed"), texts(tab, "#fixed b.passed")) == (["✕"] * 2, ["✓"] * 2)
    assert ("KeyError: 'x'" in tab.text("#buggy .log"), "1 passed" in tab.text("#fixed .log")) == (True, True)
    assert texts(tab, "#fix .added td:last-child") == ["    return levels.get(sku, 0)"]
    assert "def test_it" in tab.text("#test")
    assert all(words in tab.text("#basis") for words in ("flip/2", "phases:", "called:", "Only exf\u2019s own command"))
    tops = tab.evaluate("['claim', 'status', 'runs', 'fix', 'test'].map((id) => document.getElementById(id).offsetTop)")
    assert tops == sorted(set(tops))
    tab.emulate(width=360)
    assert not tab.scrolls_sideways()
    assert tab.evaluate("[...document.querySelectorAll('.log')].every((log) => log.scrollWidth <= log.clientWidth)")
    assert tab.evaluate("parseFloat(getComputedStyle(document.querySelector('.log')).fontSize)") >= 12
    assert tab.errors == []


def test_nothing_is_decompressed_until_the_reader_asks(tab, tmp_path):
    small_exhibit(tmp_path / "a.exf", key("author"))
    # After level 1, a pack can only come from reading the file again.
    tab.evaluate("""() => {
        const slice = File.prototype.slice;
        window.reads = [];
        File.prototype.slice = function (start, end) {
            reads.push(`${start}-${end}`);
            return slice.call(this, start, end);
        };
    }""")
    assert view(tab, tmp_path / "a.exf", key("stranger").public_key.openssh) == "Intact, but not trusted"
    tab.fill("#witnesses", AUTHOR)
    has_read_twice = "new Set(reads).size < reads.length"
    assert (tab.evaluate(has_read_twice), tab.text("#case")) == (False, "")
    tab.click("#open")
    tab.wait_for("#fix")
    assert (tab.evaluate(has_read_twice), tab.text("#status h2")) == (True, "Intact, but not trusted")
    assert "You do not trust this signer" in tab.text("#replay")


def test_a_verdict_that_the_records_do_not_give_is_rejected(tab, tmp_path):
    assert view(tab, *vector_file("judge/claims-more", tmp_path)) == "Rejected"
    assert "verdict-mismatch" in tab.text("#status")
    assert texts(tab, "#claim, #case, #report") == ["", "", ""]


def test_a_verdict_short_of_verified_says_why(tab, tmp_path):
    small_exhibit(tmp_path / "flaky.exf", key("author"), **OUTCOMES["flaky"])
    assert view(tab, tmp_path / "flaky.exf") == "Recorded as UNCERTAIN (flaky)"
    assert texts(tab, "#buggy .cells b") == ["✕", "✓"]

    small_exhibit(tmp_path / "open.exf", key("author"), **OUTCOMES["open"])
    assert view(tab, tmp_path / "open.exf") == "Recorded as PARTIAL"
    assert ("No fix" in tab.text("#runs"), texts(tab, "#test .marked th")) == (True, ["5"])
    assert tab.text("#verify pre").endswith("--accept partial")

    assert view(tab, *vector_file("flip2-judge/broken-neighbour-waived", tmp_path)) == "Recorded as QUALIFIED"
    assert "The author waived 1 rule" in tab.text(".banner.doubt")
    assert "Without it, the judge objects: The fix breaks" in tab.text("#waivers")
    assert "the fix breaks 1" in tab.text("#basis")

    assert view(tab, *vector_file("flip2-judge/neighbour-fails-on-both", tmp_path)) == "Recorded as VERIFIED"
    assert "passed after the fix; the fix was not seen to break the others" in tab.text("#basis")


def test_a_failed_mission_is_red_and_shows_its_check(tab, tmp_path):
    assert view(tab, *vector_file("mission2/test-returns-false", tmp_path)) == "Recorded as FAILED (check-failed)"
    assert tab.page.locator("#status .banner.bad").count() == 1
    assert texts(tab, "#checks .cells b") == ["✕", "✕"]
    assert view(tab, *vector_file("mission2/neighbours-hold", tmp_path)) == "Recorded as VERIFIED"
    assert texts(tab, "#checks .cells b") == ["✕", "✓"]
    assert texts(tab, "#work .added")


@pytest.mark.parametrize("name", ["go-sides/names", "node-sides/modules", "junit-sides/maven"])
def test_other_languages_show_their_fix_and_their_tests(tab, tmp_path, name):
    assert view(tab, *vector_file(name, tmp_path)) == "Recorded as VERIFIED"
    assert texts(tab, "#fix .added")
    assert texts(tab, "#test .listing")


def test_a_rust_file_is_split_into_its_fix_and_its_tests(tab, tmp_path):
    view(tab, *vector_file("rust-sides/module-at-the-end", tmp_path))
    assert set(texts(tab, "#fix figcaption .code")) & set(texts(tab, "#test figcaption .code"))
    assert "fn add() { 2 }" in texts(tab, "#fix .added td:last-child")
    assert "fn add() { 2 }" not in texts(tab, "#test .added td:last-child")
    assert "mod tests { fn new() {} }" in texts(tab, "#test .added td:last-child")


def test_markup_stays_text(tab, tmp_path):
    view(tab, marked_up(tmp_path))
    for part in ("#claim h1", "blockquote", ".grid", ".failure", ".log", "#fix", "#test", "#environment"):
        assert MARKUP.replace("\u202e\x1b", "U+202EU+001B") in texts(tab, part)[0], part
    assert not texts(tab, "main :is(img, script, hr, a, [onerror])")
    assert not set("\u202e\x1b\r") & set(texts(tab, "main")[0])


def test_changes_that_are_not_in_the_letters_can_be_seen(tab, tmp_path):
    buggy = BUGGY_FILES | {"latin.txt": b"caf\xe9\n"}
    changed = {"calc.py": BUGGY_FILES["calc.py"].replace(b"\n", b"\r\n"), "latin.txt": b"caf\xe8\n", "a.png": b"\0"}
    small_exhibit(tmp_path / "a.exf", key("author"), buggy=buggy, fixed=FIXED_FILES | changed)
    view(tab, tmp_path / "a.exf")
    assert texts(tab, "#fix .unseen") == ["U+000D"] * 2
    assert all(words in tab.text("#fix") for words in ("not UTF-8", "added, binary or very large"))


def test_a_huge_diff_and_log_are_cut_with_a_note(tab, tmp_path):
    def numbered(word):
        return "".join(f"{word} {number}\n" for number in range(60_000)).encode()

    files = {f"data/{number}.txt": b"x\n" for number in range(150)} | {"big.txt": (b"a\x01" * 300 + b"\n") * 1000}
    buggy = BUGGY_FILES | {"all.txt": numbered("old")}
    fixed = FIXED_FILES | files | {"all.txt": numbered("new")}
    log = "first line\n" + "noise\n" * 500_000 + "last line\n"
    view(tab, with_logs(tmp_path / "a.exf", key("author"), log, buggy=buggy, fixed=fixed))
    assert all(words in tab.text("#buggy .log") for words in ("first line", "left out", "last line"))
    for words in ("too many changes", "more lines left out", "no room for its lines", "more files left out"):
        assert words in texts(tab, "#fix")[0]
    assert tab.evaluate("document.querySelectorAll('*').length") < 20_000
