"""Pages, as Chromium shows them."""

import pytest

from exhibit_format.model.host import Host
from tests.helpers.chromium import chromium, open_page  # noqa: F401
from tests.helpers.exhibits import BUGGY_FILES, FIXED_FILES, cosign, key
from tests.publish.browser.vectors import vector_file
from tests.publish.reports.specimens import MARKUP, OUTCOMES, investigated, marked_up, mixed_collection, with_logs
from verifier.ecosystems.python.analysis.definitions import Definitions
from verifier.publish.reports.kinds.flip_page import lines_before_failure

VISIBLE_MARKUP = MARKUP.replace("\u202e\x1b", "\\u202e\\x1b")


@pytest.fixture
def view(show, open_page, tmp_path):  # noqa: F811
    def view_page(path, *args, **options):
        out = tmp_path / "out" if path.is_dir() else tmp_path / "out.html"
        assert show(path, "--html", "-o", out, "--force", *args).code == 0
        return open_page(out / "index.html" if path.is_dir() else out, **options)

    return view_page


def texts(tab, selector):
    return tab.page.locator(selector).all_text_contents()


def test_a_case_file_shows_a_real_exhibit_without_script_or_requests(view, packed):
    tab = view(packed.file, "--signer", packed.signer, javascript=False)
    assert tab.text("h1") == "An unknown SKU has no stock"
    assert all(words in tab.text("#verdict") for words in ("as VERIFIED", "Nothing was replayed", "was trusted"))
    assert (texts(tab, "#buggy b.failed"), texts(tab, "#fixed b.passed")) == (["✕"] * 2, ["✓"] * 2)
    assert "KeyError: 'x'" in tab.text("#buggy .log")
    assert texts(tab, "#fix .added td:last-child") == ["    return levels.get(sku, 0)"]
    assert texts(tab, "#fix .added .keyword") == ["return"]
    assert "def test_it" in tab.text("#test")
    assert "pytest" in tab.text("#environment")
    red, green = (tab.page.locator(side).bounding_box() for side in ("#buggy", "#fixed"))
    assert red["y"] == green["y"]
    assert (tab.requests, tab.errors) == ([tab.url], [])


def test_markup_stays_text(view, tmp_path):
    tab = view(marked_up(tmp_path), scheme="dark", width=360)
    assert not texts(tab, "img, script, hr, a, [onclick], [onerror]")
    for part in ("h1", "blockquote", ".grid", ".failure", ".log", "#fix", "#test", "#environment", "#signers"):
        assert VISIBLE_MARKUP in texts(tab, part)[0], part
    assert (VISIBLE_MARKUP in tab.text("#strength"), tab.text("#provenance").count(MARKUP[:60])) == (True, 2)
    assert tab.page.title() == VISIBLE_MARKUP
    assert not set("\u202e\x1b\r") & set(tab.page.content())
    assert "was not trusted" in tab.text("#verdict")
    assert (tab.requests, tab.errors, tab.dialogs, tab.scrolls_sideways()) == ([tab.url], [], [], False)


def test_scores_and_provenance_say_whose_word_they_are(view, tmp_path):
    path = investigated(tmp_path / "fix.exf")
    tab = view(path)
    assert texts(tab, "#strength .tag") == ["the author", "not trusted"]
    for words in ("never a gate", "says 3 of 5 judged mutants killed", "calc.py:2", "a + b", "1 survived: arithmetic"):
        assert words in tab.text("#strength")
    for words in ("scout, with the network", "refused: passes-on-buggy", "admitted", "unintended model-labelled"):
        assert words in tab.text("#provenance")
    assert "c" * 64 in tab.text("#signers")
    public = view(path, "--public").text("#strength")
    assert ("calc.py:2" in public, "a + b" in public) == (True, False)


def test_the_policy_would_stop_markup_that_got_through(show, make, open_page, tmp_path):  # noqa: F811
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    page = show(make(), "--html").stdout.replace("<main>", '<main><script>alert(1)</script><img src="dot.svg">')
    (tmp_path / "edited.html").write_text(page, encoding="utf-8")
    tab = open_page(tmp_path / "edited.html")
    assert (tab.dialogs, tab.evaluate("document.images[0].naturalWidth")) == ([], 0)


def test_the_chart_leads_to_a_list_and_the_list_to_a_case(view, tmp_path, author):
    mixed_collection(tmp_path / "fixes", author.key, odd={"text": MARKUP})
    tab = view(tmp_path / "fixes", width=360)
    bars = tab.evaluate("[...document.querySelectorAll('.bar')].map(bar => bar.getAttribute('width'))")
    assert bars[:3] == ["50.00%", "33.33%", "16.67%"]
    assert VISIBLE_MARKUP in tab.text("#members")
    assert not tab.scrolls_sideways()
    tab.page.click(".chart text:text-is('flaky')")
    tab.page.wait_for_url("**/reason-flaky.html*")
    assert texts(tab, "td a") == ["flaky", "add subtracts"]
    tab.page.click("td a:has-text('add subtracts')")
    tab.page.wait_for_url("**/cases/*")
    assert (tab.text("#verdict h2"), texts(tab, "#buggy .cells b")) == ("Recorded as UNCERTAIN (flaky)", ["✕", "✓"])
    assert (tab.errors, tab.dialogs) == ([], [])


def test_a_failed_mission_is_red_whoever_signed_it(show, tmp_path):
    path, author = vector_file("mission2/fails-without-the-answer", tmp_path)
    assert '<section class="banner bad" id="verdict">' in show(path, "--html", "--signer", author).stdout


def test_a_log_can_be_read_on_a_phone(view, tmp_path, author):
    log = f"{'=' * 30} 1 failed {'=' * 30}\nE   {'a long message ' * 9}\n"
    tab = view(with_logs(tmp_path / "a.exf", author.key, log), width=360)
    measure = "(log) => [parseFloat(getComputedStyle(log).fontSize), log.scrollWidth - log.clientWidth]"
    size, hidden_width = tab.page.locator("#buggy .log").evaluate(measure)
    assert (size >= 12, hidden_width) == (True, 0)
    heading, message = (line.bounding_box()["height"] for line in tab.page.locator("#buggy .log > span").all())
    assert heading < 2 * size < message
    assert texts(tab, "#buggy .log") == [log]


def test_the_index_says_which_witnesses_it_counts(show, tmp_path, author):
    member = mixed_collection(tmp_path / "fixes", author.key)["fixed"]
    cosign(member.path, key("witness"))
    cosign(member.path, key("stranger"))
    show(tmp_path / "fixes", "--html", "-o", tmp_path / "site", "--witness", key("witness").public_key.fingerprint)
    assert "1 trusted witness, 1 not counted" in (tmp_path / "site/index.html").read_text(encoding="utf-8")


def test_a_failure_with_no_fix_still_shows_its_test(show, make):
    page = show(make(**OUTCOMES["open"]), "--html").stdout
    assert all(words in page for words in ("Recorded as PARTIAL", "No fix", '<tr class="marked"><th>5<'))


def test_a_change_of_line_endings_can_be_seen(show, make):
    fixed = FIXED_FILES | {"calc.py": BUGGY_FILES["calc.py"].replace(b"\n", b"\r\n")}
    assert show(make(fixed=fixed), "--html").stdout.count('<span class="unseen">\\r</span>') == 2


def test_a_huge_diff_and_log_make_a_small_page_that_says_so(show, tmp_path, author):
    files = {f"data/{number}.txt": b"x\n" for number in range(150)} | {"big.txt": (b"a\x01" * 300 + b"\n") * 1000}
    log = "first line\n" + "noise\n" * 50_000 + "last line\n"
    page = show(with_logs(tmp_path / "a.exf", author.key, log, fixed=FIXED_FILES | files), "--html").stdout
    assert len(page) < 700_000
    assert all(words in page for words in ("first line", "last line", "more lines left out", "52 more files left out"))


def test_full_shows_what_the_usual_page_shortens(show, make):
    path = make(fixed=FIXED_FILES | {"big.txt": b"x\n" * 700 + b"y" * 600 + b"END\n"})
    assert ("END" in show(path, "--html").stdout, "END" in show(path, "--html", "--full").stdout) == (False, True)


@pytest.mark.parametrize(
    ("name", "last_line", "expected"),
    [("A::test_x[a::b]", "", (2, 4)), ("test_x", "", (5, 5)), ("B::test_x", "", (1, 6)), ("test_x", "(", (1, 6))],
)
def test_a_test_is_found_in_its_module(name, last_line, expected):
    lines = ["class A:", "  @mark", "  def test_x(self):", "    pass", "def test_x(): '\\d'", last_line]
    span = Definitions().find(lines, f"test_a.py::{name}")
    assert (span or lines_before_failure(len(lines), None)) == expected


def test_a_hunk_that_begins_in_a_docstring_keeps_its_colours(show, make):
    code = b'def add(a, b):\n    """Add.\n\n    One.\n    Two.\n    """\n    return a %b b\n'
    page = show(make(buggy={"calc.py": code % b"-"}, fixed=FIXED_FILES | {"calc.py": code % b"+"}), "--html").stdout
    assert '<i class="string">    Two.</i>' in page
    assert '<i class="keyword">return</i> a + b' in page


def test_what_speaks_against_a_witness_or_the_author_is_on_the_page(show, make, author):
    host = Host(platform="linux-x86_64", machine="0" * 64)
    cosign(path := make(host=host), key("witness"), host=host, outcome="diverged", detail="it passed")
    page = show(path, "--html", *author.trusted, "--witness", key("witness").public_key.fingerprint).stdout
    assert all(words in page for words in ("not accepted", "could not reproduce it: it passed", "own machine"))
